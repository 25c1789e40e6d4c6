"""The entry point. It imports only the command that is asked for, so that help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from driveprint.errors import DriveprintError
from driveprint_cli.parsing import BAD_INPUT, Commands, Parser

COMMAND_GROUPS = {
    "see who drove your trips, and how": {
        "trips": "add trips to the journal, list them, or say who drove them",
        "dashboard": "open the stored trips and their scorecards in a browser",
        "scorecard": "sum up how far and how each driver and vehicle has driven",
        "analyze": "say who drove some recordings, and how, without storing them",
    },
    "teach it your drivers": {
        "discover": "group unlabelled trips by driver, and confirm a whole group",
        "enroll": "learn a driver from recordings of their driving",
        "drivers": "list, rename, forget, export or import drivers; arm the alarm",
        "train": "learn drowsy and aggressive driving from labelled recordings",
        "settings": "show or change the settings of the apps and of the journal",
    },
    "check, convert or make a recording": {
        "inspect": "show what is in recordings, and which apps they can feed",
        "convert": "write a recording as CSV or Parquet: SI units, no positions",
        "simulate": "write a drive of the virtual car as a candump log",
    },
    "follow a car as it drives": {
        "up": "run the system on a live car, recordings or the virtual car",
        "status": "show the services of a running system",
        "notify": "send a test message to your phone or your MQTT broker",
        "phones": "add, list and revoke the addresses to which phones upload",
    },
    "build on a running system": {
        "tail": "print what a running system publishes",
        "record": "write what a running system publishes to a file, for replay",
        "replay": "publish recordings to a running system",
        "keys": "issue and revoke keys for outside clients, vehicles and boards",
        "scale": "set the number of accelerators of a running system",
    },
    "measure accuracy": {
        "evaluate": "measure an app on a data set, beside its baselines",
        "optimize": "search for small, accurate identity networks with NSGA-II",
        "study": "repeat the driving-state paper's analysis on UAH-DriveSet",
    },
    "put the models on an FPGA": {
        "hdl": "simulate the core, measure it, or export it for a board",
    },
}
COMMANDS = {name: summary for group in COMMAND_GROUPS.values() for name, summary in group.items()}
FIRST_STEPS = """\
To start with a folder of your own logs:
  driveprint trips add FOLDER
  driveprint dashboard

To watch the virtual car, run `driveprint up`. Each command has its own --help."""
INTERRUPTED, PIPE_CLOSED = 130, 141


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("driveprint", version("driveprint"))
        parser.exit()


def _commands_by_purpose() -> str:
    """The list of commands for --help, since argparse cannot group subcommands."""
    width = max(map(len, COMMANDS))
    return "\n\n".join(
        "\n".join([f"{purpose}:", *(f"  {name:{width}}  {text}" for name, text in group.items())])
        for purpose, group in COMMAND_GROUPS.items()
    )


def build_parser() -> Parser:
    parser = Parser(
        prog="driveprint",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description=f"Tells who drove a car, and how, from its logs.\n\n{_commands_by_purpose()}",
        epilog=FIRST_STEPS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    Commands(parser, listed=False).add_modules("driveprint_cli.commands", COMMANDS)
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
