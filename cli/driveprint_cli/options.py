"""Options that several commands share."""

import argparse
import math
from functools import partial
from pathlib import Path

from driveprint.names import checked_name
from driveprint.parallel import EVERY_CORE
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint_cli.output_files import add_output

vehicle_name = partial(checked_name, of="vehicle")
driver_name = partial(checked_name, of="driver")

RECORDINGS_HELP = "a log, a phone's export, or a folder of them"


def add_vehicle_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vehicle",
        type=vehicle_name,
        default=DEFAULT_VEHICLE,
        metavar="NAME",
        help="the car; drivers are enrolled for each car (default: %(default)s)",
    )


def add_vehicle_filter(parser: argparse.ArgumentParser, explanation: str) -> None:
    """`--vehicle` without a default."""
    parser.add_argument("--vehicle", type=vehicle_name, metavar="NAME", help=explanation)


def add_trip_filters(parser: argparse.ArgumentParser) -> None:
    add_vehicle_filter(parser, "default: every real vehicle")
    parser.add_argument("--driver", metavar="NAME", help="only their trips, confirmed or inferred")
    parser.add_argument("--since", metavar="DAY", help="the first day, such as 2025-03-14")
    parser.add_argument("--until", metavar="DAY", help="the last day")


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    add_vehicle_option(parser)
    parser.add_argument("--dbc", type=Path, metavar="FILE", help="describes a CAN log's frames")
    parser.add_argument(
        "--mapping", type=Path, metavar="FILE", help="TOML: which column or CAN signal is which"
    )


def add_decisions_option(parser: argparse.ArgumentParser) -> None:
    from driveprint.decision_log import DECISIONS

    add_output(
        parser, "--decisions", DECISIONS, metavar="FILE", help="write every decision as JSON Lines"
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """For `parallel.workers(args.jobs, args.dask)`."""
    parser.add_argument(
        "--jobs",
        type=count,
        default=EVERY_CORE,
        metavar="N",
        help="processes (default: one a core)",
    )
    parser.add_argument("--dask", metavar="ADDRESS", help="work on this Dask scheduler's cluster")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_playing_options(parser: argparse.ArgumentParser) -> None:
    add_recording_options(parser)
    add_decisions_option(parser)
    parser.add_argument(
        "--speed",
        type=_speed,
        metavar="N|max",
        help="times real time (default: 1 for recordings; the virtual car sets its own pace)",
    )
    parser.add_argument(
        "--enroll", type=driver_name, metavar="NAME", help="learn this driver as the trips play"
    )


def _speed(text: str) -> float:
    try:
        speed = math.inf if text == "max" else float(text)
    except ValueError:
        speed = 0
    if not speed > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number above 0 nor 'max'")
    return speed
