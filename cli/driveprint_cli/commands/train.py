import argparse
from pathlib import Path

from driveprint.api.train_state import train_state
from driveprint.words import counted
from driveprint_cli.options import add_json_option, add_recording_options
from driveprint_cli.output import print_json, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", choices=["state"], help="what to teach")
    parser.add_argument(
        "dataset",
        type=Path,
        metavar="DATASET",
        help="UAH-DriveSet's folder, or your own label file (or its folder, if it is labels.csv) "
        "with the columns recording, state and, if you like, start, end and driver",
    )
    add_recording_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    done = train_state(args.dataset, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping)
    for warning in done.warnings:
        say(warning)
    if args.json:
        print_json(done)
        return
    minutes = ", ".join(f"{seconds / 60:.0f} {state}" for state, seconds in done.seconds.items())
    print(f"{counted(done.trips, 'labelled trip')}; minutes: {minutes}")
    if done.states:
        print(f"the model tells apart: {', '.join(done.states)}")
    if done.personal:
        print(f"it leans toward their own driving for: {', '.join(done.personal)}")
