import argparse
from itertools import islice
from pathlib import Path

from driveprint.errors import DriveprintError
from driveprint.recordings.trip import VIRTUAL_VEHICLE
from driveprint.virtual_car.can_bus import DBC_PATH, MAPPING_PATH, SIMULATED_LOG, write_candump
from driveprint.words import clock
from driveprint_cli.options import count
from driveprint_cli.output import say
from driveprint_cli.output_files import add_output


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "log", SIMULATED_LOG, metavar="OUT.log", help="the candump log to write")
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="default: the built-in story")
    parser.add_argument(
        "--drive", type=count, default=1, metavar="N", help="which of its drives (default: 1)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="in place of the scenario's own")


def run(args: argparse.Namespace) -> None:
    from msgspec.structs import replace

    from driveprint.virtual_car.offline import play_scenario
    from driveprint.virtual_car.scenario import load_scenario

    args.log.protect([DBC_PATH, MAPPING_PATH])
    scenario = load_scenario(args.scenario)
    if args.drive > len(scenario.plans):
        raise DriveprintError(f"--drive {args.drive}: choose from 1 to {len(scenario.plans)}")
    if args.seed is not None:
        scenario = replace(scenario, seed=args.seed)
    # The earlier drives teach the apps that move the car in this one.
    played = next(islice(play_scenario(scenario), args.drive - 1, None))
    write_candump(args.log, played.frames)
    result = (
        f"{args.log}: {played.trip.info.recording} ({clock(played.trip.duration_s)}, simulated)"
    )
    (say if args.log.is_stream else print)(result)
    say(f"Read it with: --vehicle {VIRTUAL_VEHICLE} --dbc {DBC_PATH} --mapping {MAPPING_PATH}")
