import argparse
from collections.abc import Callable, Iterator, Sequence

from driveprint.api.journal import scorecard
from driveprint.apps.base import Column
from driveprint.parallel import workers
from driveprint.reports.scorecard import SCORECARD_TABLE
from driveprint.store.entries import Card, Scorecards
from driveprint.words import counted
from driveprint_cli.options import add_json_option, add_trip_filters
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_output, add_report_option

_NOBODY = "(nobody)"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", choices=("week", "month"), help="give each week or month too")
    add_trip_filters(parser)
    add_json_option(parser)
    explanation = "write a row for each card, as .csv or .parquet"
    add_output(parser, "--table", SCORECARD_TABLE, metavar="FILE", help=explanation)
    add_report_option(parser)


def run(args: argparse.Namespace) -> None:
    filters = {name: getattr(args, name) for name in ("vehicle", "driver", "since", "until")}
    with workers():
        cards = scorecard(by=args.by, **filters)
    if cards.left_out:
        say(
            f"left out {counted(cards.left_out, 'stored trip')} whose result could not be made; "
            "check that the store's disk has room and is not read-only"
        )
    if args.table:
        from driveprint.table_files import write_table

        write_table([cards.to_frame()], args.table)
        say(f"Wrote {args.table}")
    if args.report:
        from driveprint.reports.scorecard_page import scorecard_report

        # The page always draws the distance by period.
        scorecard_report(cards if args.by else scorecard(by="month", **filters)).write(args.report)
        say(f"Wrote {args.report}")
    if args.json:
        print_json(cards.to_json())
    elif cards.drivers:
        _print_cards(cards)
    elif cards.left_out or any(filters.values()):
        print("No stored trip matches.")
    else:
        print("No trip is stored yet: driveprint trips add RECORDING...")


def _print_cards(cards: Scorecards) -> None:
    for title, own in (("Drivers", cards.drivers), ("Vehicles", cards.vehicles)):
        header = title, *(card.name or _NOBODY for card in own)
        print_table(header, _rows(own, cards.columns, cards.by or "week"))
        print()
    for card in (*cards.drivers, *cards.vehicles) if cards.by else ():
        _print_periods(card, cards.columns, f"{card.name or _NOBODY}, {cards.by} of")
        print()
    print("A dash means that no trip could measure it.")


def _rows(cards: Sequence[Card], columns: Sequence[Column], by: str) -> Iterator[Sequence[object]]:
    def row(title: str, cell: Callable[[Card], object]) -> Sequence[object]:
        return f"  {title}", *map(cell, cards)

    yield row("Trips", lambda card: card.trips)
    yield row("  confirmed", lambda c: f"{c.confirmed_trips}, {_shown(c.confirmed_km, 'km')}")
    yield row("  inferred", lambda c: f"{c.inferred_trips}, {_shown(c.inferred_km, 'km')}")
    yield row("  with an alarm", lambda card: card.alarms)
    yield row("Distance", lambda card: _shown(card.distance_km, "km"))
    yield row("Time", lambda card: _shown(card.duration_s, "s"))
    yield row("  on the move", _on_the_move)
    for column in columns:
        yield (
            f"  {_title(column)}",
            *(_shown(c.values[column.total_key], column.unit) for c in cards),
        )
    if any(card.latest for card in cards):
        yield row(f"Latest {by}", _latest)
        for column in (column for column in columns if column.total != "sum"):
            changes = [card.trend[column.total_key] for card in cards]
            if any(change is not None for change in changes):
                yield f"    {_title(column)}", *(_change(each, column.unit) for each in changes)


def _print_periods(card: Card, columns: Sequence[Column], heading: str) -> None:
    """Without the columns in which the card has nothing to show."""
    shown = [column for column in columns if card.values[column.total_key]]
    print_table(
        (heading, "Trips", "Distance", "On the move", *map(_title, shown)),
        (
            (
                *(each.period or "undated", each.trips, _shown(each.distance_km, "km")),
                _on_the_move(each),
                *(_shown(each.values[column.total_key], column.unit) for column in shown),
            )
            for each in card.periods
        ),
    )


def _on_the_move(card: Card) -> str:
    """Without a speed, it is as unknown as the distance."""
    return _shown(None if card.distance_km is None else card.driving_s, "s")


def _title(column: Column) -> str:
    return column.title + (" per 100 km" if column.total == "per_100km" else "")


def _latest(card: Card) -> str:
    latest = card.latest
    return f"{latest['period']}, {_shown(latest['distance_km'], 'km')}" if latest else "-"


def _change(change: float | None, unit: str) -> str:
    if not change:
        return "-" if change is None else "as before"
    return f"{_shown(abs(change), unit)} {'less' if change < 0 else 'more'} than before"


def _shown(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "s":
        minutes = round(value / 60)
        return f"{minutes // 60} h {minutes % 60:02} min" if minutes >= 60 else f"{minutes} min"
    return f"{value:,.{1 if unit == 'km' or value >= 1 else 2}f} {unit}".rstrip()
