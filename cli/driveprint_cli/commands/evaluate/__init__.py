"""One module an evaluation, each with `configure(parser)` and `run(args)`."""

import argparse

from driveprint.parallel import workers
from driveprint_cli.options import add_json_option, add_worker_options
from driveprint_cli.output import say
from driveprint_cli.output_files import add_report_option
from driveprint_cli.parsing import Commands

EVALUATIONS = {
    "identity": "how often the driver is named rightly, on held-out trips",
    "impostor": "how well a stranger is told from the owners, on held-out trips",
    "discover": "how well unlabelled trips are grouped by driver, and the drivers counted",
    "state": "how well drowsy and aggressive driving are recognised",
    "cruise": "how closely cruise control follows as each driver does, in closed loop",
    "comfort": "how quickly recirculation is learned, from simulated drivers",
}


def configure(parser: argparse.ArgumentParser) -> None:
    shared = add_json_option, add_report_option, add_worker_options
    Commands(parser, "evaluation").add_modules(__name__, EVALUATIONS, *shared)


def run(args: argparse.Namespace) -> None:
    with workers(args.jobs, args.dask):
        args.evaluation(args)
    if args.report:
        say(f"Wrote {args.report}")
