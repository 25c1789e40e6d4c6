import argparse
import shlex
from pathlib import Path

import msgspec

from driveprint.api import settings
from driveprint.errors import DriveprintError
from driveprint.evaluation.topology import report
from driveprint.evaluation.topology.optimization import Optimization, Point, optimize
from driveprint.learning.topology_search import Budget
from driveprint.parallel import workers
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint_cli.options import (
    add_json_option,
    add_recording_options,
    add_worker_options,
    count,
)
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_report_option
from driveprint_hdl.cycles import cost

_COMPROMISE = "compromise"
_BUDGET = {
    "most_neurons": "the largest hidden layer",
    "population": "candidates in a generation",
    "generations": "how many there are",
    "seed": "for the search and the hidden weights",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder for each driver")
    for name, default in msgspec.structs.asdict(Budget()).items():
        explanation = f"{_BUDGET[name]} (default: %(default)s)"
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=int, default=default, metavar="N", help=explanation)
    parser.add_argument(
        "--use",
        type=lambda text: text if text == _COMPROMISE else count(text),
        metavar="POINT",
        help=f"recognise the vehicle's drivers with this point: its number, or '{_COMPROMISE}'",
    )
    add_recording_options(parser)
    add_json_option(parser)
    add_report_option(parser)
    add_worker_options(parser)


def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in (*_BUDGET, "vehicle", "dbc", "mapping")}
    with workers(args.jobs, args.dask):
        result = optimize(args.dataset, **options)
    for warning in (*result.warnings, *([] if result.unseen_trips else [report.NO_UNSEEN_TRIPS])):
        say(warning)
    if args.json:
        print_json(report.summary(result, cost))
    else:
        print_table(report.HEADER, report.rows(result, result.highlights, cost))
        say(f"--json and --report give all {len(result.front)} points of the front.")
    if args.report:
        report.page(result, cost).write(args.report)
        say(f"Wrote {args.report}")
    point = _chosen(result, args.use or _COMPROMISE)
    number = result.number(point)
    where = "" if args.vehicle == DEFAULT_VEHICLE else f" --vehicle {shlex.quote(args.vehicle)}"
    if args.use:
        settings.configure("identity", point.settings, vehicle=args.vehicle)
        say(
            f"Vehicle {args.vehicle} now uses point {number}. To go back: "
            f"driveprint settings identity preset=default{where}"
        )
    elif not args.json:
        say(f"Point {number} is the compromise. To use it: {report.settings_command(point)}{where}")


def _chosen(result: Optimization, point: int | str) -> Point:
    if isinstance(point, str):
        return result.compromise
    if point > len(result.front):
        raise DriveprintError(f"there is no point {point}; choose 1 to {len(result.front)}")
    return result.front[point - 1]
