import argparse
from collections.abc import Sequence
from pathlib import Path

from driveprint.evaluation.identity import tables
from driveprint.evaluation.identity.experiment import Conditions
from driveprint.evaluation.identity.history import HistoryEvaluation
from driveprint.evaluation.identity.naming import HOUSEHOLD_SIZES, evaluate_identity
from driveprint.evaluation.splits import with_shuffled_drivers
from driveprint.recordings.datasets import Dataset, load_dataset
from driveprint_cli.commands.settings import add_set_option
from driveprint_cli.options import add_recording_options, count
from driveprint_cli.output import print_json, print_table, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_experiment_options(parser, HOUSEHOLD_SIZES)


def run(args: argparse.Namespace) -> None:
    sizes = [size for size in args.household or HOUSEHOLD_SIZES if size > 1]
    found = evaluate_identity(
        chosen_dataset(args), dict(args.set), sizes=sizes, with_baselines=not args.quick
    )
    if args.report:
        from driveprint.evaluation.identity.report import naming_page

        naming_page(found).write(args.report)
    shown = (
        tables.accuracy_table,
        tables.naming_table,
        tables.likely_table,
        tables.calibration_table,
    )
    show(found, [table(found) for table in shown], as_json=args.json)


def add_experiment_options(parser: argparse.ArgumentParser, sizes: Sequence[int]) -> None:
    parser.add_argument(
        "dataset",
        type=Path,
        metavar="DATASET",
        help="a folder with a folder of recordings for each driver, or the published KIA table",
    )
    parser.add_argument(
        "--household",
        action="append",
        type=count,
        metavar="N",
        help=f"a size of household to test (default: {', '.join(map(str, sizes))})",
    )
    add_set_option(parser, "neurons=256")
    parser.add_argument("--quick", action="store_true", help="leave out the baselines")
    parser.add_argument(
        "--shuffle", action="store_true", help="a control: shuffle the drivers between the trips"
    )
    add_recording_options(parser)


def chosen_dataset(args: argparse.Namespace, sole_driver: str | None = None) -> Dataset:
    dataset = load_dataset(
        args.dataset,
        vehicle=args.vehicle,
        dbc=args.dbc,
        mapping=args.mapping,
        sole_driver=sole_driver,
    )
    return with_shuffled_drivers(dataset) if args.shuffle else dataset


def show(
    found: Conditions | HistoryEvaluation, shown: Sequence[tables.Table], *, as_json: bool
) -> None:
    for note in found.notes:
        say(note)
    if as_json:
        print_json(found)
        return
    for table in (table for table in shown if table[1]):
        print_table(*table)
        print()
    print(found.protocol)
