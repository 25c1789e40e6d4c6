import argparse

from driveprint.api.enroll import enroll, enroll_dataset
from driveprint.errors import DriveprintError
from driveprint.parallel import workers
from driveprint.store.enrolment import Enrolment
from driveprint.words import counted
from driveprint_cli.options import RECORDINGS_HELP, add_recording_options
from driveprint_cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="who drove; give two trips or more in all"
    )
    parser.add_argument("recordings", nargs="*", metavar="RECORDING", help=RECORDINGS_HELP)
    parser.add_argument(
        "--dataset",
        help="everybody at once: a folder that holds a folder for each, or a table that names them",
    )
    parser.add_argument(
        "--reference",
        action="store_true",
        help="as an example of other people: never named, and taken for an impostor",
    )
    add_recording_options(parser)


@workers()
def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in ("reference", "vehicle", "dbc", "mapping")}
    if args.dataset and args.name is None and not args.recordings:
        enrolments, warnings = enroll_dataset(args.dataset, **options)
    elif args.name is not None and not args.dataset:
        enrolments, warnings = [enroll(args.name, *args.recordings, **options)], []
    else:
        raise DriveprintError("give either a NAME and their recordings, or a --dataset")
    for warning in warnings:
        say(warning)
    for enrolment in enrolments:
        print_enrolment(enrolment)


def print_enrolment(enrolment: Enrolment) -> None:
    for warning in enrolment.warnings:
        say(warning)
    for trip in enrolment.repeated:
        say(f"{trip.source}: this trip was enrolled before, and counts once")
    for trip in enrolment.extended:
        say(f"{trip.source}: this trip extends a shorter copy that was enrolled, and counts once")
    minutes = sum(trip.driving_s for trip in enrolment.added) / 60
    added = counted(len(enrolment.added), "new trip")
    print(f"{enrolment.driver}: {added}, {minutes:.0f} minutes of driving")
