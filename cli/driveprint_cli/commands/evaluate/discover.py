import argparse
from pathlib import Path

from driveprint.evaluation.discovery import (
    DRAWS,
    HEADER,
    HOUSEHOLD_SIZES,
    PROTOCOL,
    evaluate_discovery,
)
from driveprint.recordings.datasets import load_dataset
from driveprint.reports.page import Page
from driveprint_cli.options import add_recording_options, count
from driveprint_cli.output import print_json, print_table, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder for each driver")
    parser.add_argument(
        "--household",
        action="append",
        type=count,
        metavar="N",
        help="a size of household to test, besides all drivers together (default: 1 to 4)",
    )
    parser.add_argument(
        "--draws",
        type=count,
        default=DRAWS,
        metavar="N",
        help="the most households of each size (default: %(default)s)",
    )
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    dataset = load_dataset(args.dataset, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping)
    for warning in dataset.warnings:
        say(warning)
    scores = evaluate_discovery(dataset, args.household or HOUSEHOLD_SIZES, args.draws)
    if args.report:
        page = Page("Grouping unlabelled trips", args.dataset.resolve().name)
        page.table(HEADER, (score.row() for score in scores))
        page.paragraph(PROTOCOL)
        page.write(args.report)
    if args.json:
        print_json({"dataset": dataset.name, "protocol": PROTOCOL, "households": scores})
    else:
        print_table(HEADER, (score.row() for score in scores))
        print(f"\n{PROTOCOL}")
