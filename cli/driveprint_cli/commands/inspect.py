import argparse
import re
from pathlib import Path

from driveprint.errors import DriveprintError, RecordingError
from driveprint.outputs import OutputKind, page_kind
from driveprint.recordings.questions import MappingNeededError
from driveprint.recordings.reading import recordings_in
from driveprint.recordings.recording import Traffic
from driveprint.reports.inspection import Inspection, describe, read_even_undecoded
from driveprint.words import counted
from driveprint_cli.options import RECORDINGS_HELP, add_json_option, add_recording_options
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_output
from driveprint_cli.parsing import BAD_INPUT

_PLOT = page_kind("a plot of signals")
# It is written to be edited, so only --force replaces one.
_MAPPING = OutputKind("a mapping", private=False)
_MOST_LISTED = 10
_FRACTION = re.compile(r"\.\d+")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", metavar="RECORDING", help=RECORDINGS_HELP)
    add_json_option(parser)
    add_recording_options(parser)
    add_output(
        parser,
        "--plot",
        _PLOT,
        metavar="FILE.html",
        help="write a page with a chart of each signal",
    )
    add_output(
        parser,
        "--write-mapping",
        _MAPPING,
        metavar="FILE.toml",
        help="write the mapping that is proposed for a DBC or an unclear table, to edit",
    )


def run(args: argparse.Namespace) -> int:
    paths, status = recordings_in(args.recordings), 0
    _check_outputs(args, paths)
    for number, path in enumerate(paths):
        if number and not args.json:
            print()
        try:
            _inspect(path, args)
        except RecordingError as error:
            say(f"driveprint: {error}")
            status = BAD_INPUT
    return status


def _inspect(path: str | Path, args: argparse.Namespace) -> None:
    try:
        recording = read_even_undecoded(path, args.dbc, args.mapping)
    except MappingNeededError as error:
        if args.write_mapping:
            args.write_mapping.write(error.mapping)
            say(f"Wrote {args.write_mapping}; check it, and give it with --mapping")
        raise
    found = describe(recording)
    if args.write_mapping and not found.can:
        raise DriveprintError(f"{found.recording}: needs no mapping; leave out --write-mapping")
    if args.write_mapping and not args.dbc:
        raise DriveprintError("a mapping for a CAN log is proposed from a DBC; give one with --dbc")
    if args.json:
        print_json(found)
    else:
        _print_in_words(found)
    for warning in found.warnings:
        say(f"warning: {found.recording}: {warning}")
    if args.write_mapping and found.can:
        args.write_mapping.write(found.can.mapping)
        say(f"Wrote {args.write_mapping}")
    if args.plot:
        from driveprint.reports.signal_plot import recording_page

        recording_page(recording, found).write(args.plot)
        say(f"Wrote {args.plot}")


def _check_outputs(args: argparse.Namespace, paths: list[str | Path]) -> None:
    for output in filter(None, (args.plot, args.write_mapping)):
        if len(paths) > 1:
            raise DriveprintError(f"{output}: is written for one recording; name only one")
    if args.plot and not (
        args.plot.is_stream or args.plot.path.suffix.lower() in (".html", ".htm")
    ):
        raise DriveprintError(f"{args.plot}: the plot is a web page; end its name in .html")


def _print_in_words(found: Inspection) -> None:
    start = f", from {_FRACTION.sub('', found.started_at)}" if found.started_at else ""
    print(f"{found.recording}: {found.format}, {found.duration_s:.1f} s{start}\n")
    if found.signals:
        _print_signals(found)
    if found.can:
        _print_traffic(found.can, has_signals=bool(found.signals))
    for trip in found.trips:
        kind = f"; it looks like {trip.not_a_car}" if trip.not_a_car else ""
        print(
            f"trip {trip.id}: from {trip.offset_s:.0f} s, {trip.duration_s:.0f} s long, "
            f"{trip.driving_s:.0f} s in motion{kind}"
        )
    for gap in found.gaps[:_MOST_LISTED]:
        print(f"gap: from {gap.start_s:.0f} s, {gap.duration_s:.0f} s long")
    if len(found.gaps) > _MOST_LISTED:
        print(f"and {counted(len(found.gaps) - _MOST_LISTED, 'more gap')}")
    for reason, count in found.skipped.items():
        print(f"skipped {count}: {reason}")
    for name, fit in found.apps.items():
        print(f"{name} app: " + ("can be fed" if fit.usable else f"lacks {', '.join(fit.lacks)}"))


def _print_signals(found: Inspection) -> None:
    print_table(
        ("signal", "unit", "samples", "Hz", "min", "mean", "max", "max step s", "source"),
        (
            (
                *(name, s.unit, s.samples, f"{s.rate_hz:.3g}"),
                *(f"{round(value, 4):z.4g}" for value in (s.min, s.mean, s.max)),
                *(f"{s.longest_gap_s:.1f}", s.source),
            )
            for name, s in found.signals.items()
        ),
    )
    print()


def _print_traffic(traffic: Traffic, *, has_signals: bool) -> None:
    buses = f" on bus {', '.join(traffic.buses)}" if traffic.buses else ""
    print(
        f"{counted(traffic.frames, 'frame')}{buses}: {counted(len(traffic.ids_seen), 'id')} seen, "
        f"{len(traffic.ids_in_dbc)} in the DBC, {len(traffic.ids_decoded)} decoded"
    )
    print(
        "decoded:" if has_signals else "seen:",
        *(traffic.ids_decoded if has_signals else traffic.ids_seen[:200]),
    )
    if traffic.is_proposed:
        print(f"\n{traffic.mapping}")
