import argparse
from pathlib import Path

from driveprint.evaluation.state import report
from driveprint.evaluation.state.evaluation import BASELINE_TREES, evaluate_state
from driveprint.evaluation.state.protocols import PROTOCOLS
from driveprint.recordings.reading import read_trips, recordings_in
from driveprint.training.labelled_trips import load_labelled
from driveprint_cli.commands.settings import add_set_option
from driveprint_cli.options import add_recording_options, count
from driveprint_cli.output import print_json, print_table, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="as for `train state`")
    parser.add_argument(
        "--protocol", action="append", choices=list(PROTOCOLS), help="default: all of them"
    )
    add_set_option(parser, "model=forest")
    parser.add_argument(
        "--trees",
        type=count,
        default=BASELINE_TREES,
        metavar="N",
        help="in the baseline forests (default: %(default)s)",
    )
    parser.add_argument(
        "--quick", action="store_true", help="leave out the baseline forests, which take longest"
    )
    parser.add_argument(
        "--ordinary",
        type=Path,
        nargs="+",
        default=[],
        metavar="FOLDER",
        help="also count the built-in rule's alerts in these recordings of ordinary driving",
    )
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    labelled = load_labelled(
        args.dataset, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping, output=args.report
    )
    for warning in labelled.warnings:
        say(warning)
    protocols = [name for name in PROTOCOLS if name in (args.protocol or PROTOCOLS)]
    # A folder may hold recordings, or a folder of them for each driver.
    files = {str(path): recordings_in(recordings_in([path])) for path in args.ordinary}
    if args.report:
        args.report.protect(Path(file) for own in files.values() for file in own)
    ordinary = {
        name: read_trips(own, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping)
        for name, own in files.items()
    }
    trees = 0 if args.quick else args.trees
    found = evaluate_state(labelled, protocols, dict(args.set), trees, ordinary)
    if args.report:
        report.page(found).write(args.report)
    if args.json:
        print_json(found)
        return
    print_table(*report.accuracy_table(found))
    if found.alerts:
        print()
        print_table(*report.alert_table(found))
    if found.ordinary:
        print()
        print_table(*report.ordinary_table(found))
    print("", *found.notes, sep="\n")
