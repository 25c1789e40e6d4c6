import argparse
from collections.abc import Callable, Iterator, Sequence

from driveprint.api.journal import scorecard
from driveprint.apps.base import Column
from driveprint.parallel import workers
from driveprint.reports.scorecard import SCORECARD_TABLE
from driveprint.store.entries import Card, Scorecards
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
    elif any(filters.values()):
        print("No stored trip matches.")
    else:
        print("No trip is stored yet: driveprint trips add RECORDING...")


def _print_cards(cards: Scorecards) -> None:
    for title, own in (("Drivers", cards.drivers), ("Vehicles", cards.vehicles)):
        print_table((title, *(card.name or _NOBODY for card in own)), _rows(own, cards.columns))
        print()
    for card in (*cards.drivers, *cards.vehicles) if cards.by else ():
        columns = [column for column in cards.columns if card.values[column.total_key] is not None]
        shown = [c for c in columns if c.total != "sum" or card.values[c.total_key]]
        print_table(
            (
                f"{card.name or _NOBODY}, {cards.by} of",
                "trips",
                "km",
                "driving",
                *(c.total_key for c in shown),
            ),
            (
                (
                    *(each.period or "undated", each.trips, _shown(each.distance_km, "")),
                    _shown(each.driving_s, "s"),
                    *(_shown(each.values[c.total_key], c.unit) for c in shown),
                )
                for each in card.periods
            ),
        )
        print()
    print(
        f"In brackets: the latest {cards.by or 'week'} less the earlier ones. A dash: not measured."
    )


def _rows(cards: Sequence[Card], columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    def row(title: str, cell: Callable[[Card], object]) -> tuple[str, ...]:
        return f"  {title}", *(str(cell(card)) for card in cards)

    def with_trend(card: Card, key: str, value: float | None, unit: str) -> str:
        change = card.trend[key]
        trend = f" ({'-' if change < 0 else '+'}{_shown(abs(change), unit)})" if change else ""
        return _shown(value, unit) + trend

    yield row("Trips", lambda card: card.trips)
    yield row("  confirmed", lambda c: f"{c.confirmed_trips}, {_shown(c.confirmed_km, 'km')}")
    yield row("  inferred", lambda c: f"{c.inferred_trips}, {_shown(c.inferred_km, 'km')}")
    yield row("  with an alarm", lambda card: card.alarms)
    yield row("Distance", lambda c: with_trend(c, "distance_km", c.distance_km, "km"))
    yield row("Time", lambda card: _shown(card.duration_s, "s"))
    yield row("  on the move", lambda card: _shown(card.driving_s, "s"))
    for column in columns:
        key, rate = column.total_key, " per 100 km" if column.total == "per_100km" else ""
        cells = (with_trend(card, key, card.values[key], column.unit) for card in cards)
        yield f"  {column.title}{rate}", *cells


def _shown(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "s":
        minutes = round(value / 60)
        return f"{minutes // 60} h {minutes % 60:02} min" if minutes >= 60 else f"{minutes} min"
    return f"{value:,.{1 if unit == 'km' or value >= 1 else 2}f} {unit}".rstrip()
