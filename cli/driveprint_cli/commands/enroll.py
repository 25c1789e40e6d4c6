import argparse

from driveprint.profiles.people import enroll
from driveprint_cli.options import add_recording_options
from driveprint_cli.output import counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("recordings", nargs="+", metavar="RECORDING")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    enrolment = enroll(
        args.name, *args.recordings, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping
    )
    for reason in enrolment.passed_over:
        say(f"left out a part of {reason}")
    for trip in enrolment.repeated:
        say(f"{trip.info.recording}: this trip was enrolled before, and counts once")
    minutes = sum(trip.driving_s for trip in enrolment.added) / 60
    added = counted(len(enrolment.added), "new trip")
    print(f"{enrolment.driver}: {added}, {minutes:.0f} minutes of driving")
