"""The entry point. It imports only the command that is asked for, so that help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from driveprint.errors import DriveprintError
from driveprint_cli.parsing import BAD_INPUT, Commands, Parser

COMMANDS = {
    "up": "run the whole system on recordings, or on the virtual car",
    "dashboard": "open the stored trips, their scorecards and the inbox, with no source",
    "replay": "publish recordings to a running system",
    "status": "show the services of a running system",
    "tail": "print what a running system publishes",
    "notify": "send a test message to the endpoints of --notify and --mqtt",
    "record": "write what a running system publishes to a file, for replay",
    "scale": "set the number of accelerators of a running system",
    "keys": "issue and revoke keys for outside clients and remote vehicles",
    "phones": "add, list and revoke the addresses to which phones upload",
    "simulate": "write a drive of the virtual car as a candump log",
    "inspect": "show what is in recordings, and which apps they can feed",
    "convert": "write a recording as CSV or Parquet, in SI units and without positions",
    "discover": "group unlabelled trips by driver, and confirm a whole group",
    "enroll": "learn a driver from recordings of their driving",
    "train": "learn drowsy and aggressive driving from labelled recordings",
    "analyze": "say who drove each recording, and how",
    "drivers": "list, rename, forget, export and import drivers; arm the alarm",
    "trips": "add trips to the journal, list them, say who drove them, or remove them",
    "scorecard": "sum up how far and how each driver and vehicle has driven",
    "settings": "show or change the apps' settings",
    "evaluate": "measure an app on a data set, beside its baselines",
    "optimize": "search for the best small networks of the first paper's kind",
    "study": "repeat the driving-state paper's analysis on UAH-DriveSet, as one page",
    "hdl": "set up the core's simulator, measure the core, or export it for a board",
}
INTERRUPTED, PIPE_CLOSED = 130, 141


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("driveprint", version("driveprint"))
        parser.exit()


def build_parser() -> Parser:
    parser = Parser(
        prog="driveprint", description="Learns how each person drives a car, while they drive."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    Commands(parser).add_modules("driveprint_cli.commands", COMMANDS)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    return build_parser().parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            status = _run(parse(sys.argv[1:] if argv is None else argv))
        finally:
            _flush_results()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As after `| head`.
        return PIPE_CLOSED
    except DriveprintError as error:
        print(f"driveprint: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"driveprint: {place}{error.strerror or error}", file=sys.stderr)
        return BAD_INPUT
    return status or 0


def _run(args: argparse.Namespace) -> int | None:
    if "output_kinds" in args:
        from driveprint_cli.output_files import check_outputs

        check_outputs(args)
    status: int | None = args.run(args)
    return status


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
