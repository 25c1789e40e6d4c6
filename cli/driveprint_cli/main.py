"""The entry point. It imports only the command that is asked for, so that help is instant."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from driveprint.errors import DriveprintError

COMMANDS = {
    "up": "run the whole system on recordings, or on the virtual car",
    "replay": "publish recordings to a running system",
    "status": "show the services of a running system",
    "tail": "print what a running system publishes",
    "record": "write what a running system publishes to a file, for replay",
    "scale": "set the number of accelerators of a running system",
    "keys": "issue and revoke keys for outside clients and remote vehicles",
    "simulate": "write a drive of the virtual car as a candump log",
    "inspect": "show what is in a recording, and which apps it can feed",
    "convert": "write a recording as CSV or Parquet, in SI units and without positions",
    "enroll": "learn a driver from recordings of their driving",
    "train": "learn drowsy and aggressive driving from labelled recordings",
    "analyze": "say who drove each recording, and how",
    "drivers": "list, rename, forget, export and import drivers; arm the alarm",
    "trips": "list the stored trips, say who drove them, or remove them",
    "settings": "show or change the apps' settings",
    "evaluate": "measure an app on a data set, beside its baselines",
    "optimize": "search for the best small networks of the first paper's kind",
    "study": "repeat the driving-state paper's analysis on UAH-DriveSet, as one page",
    "hdl": "the core's tools",
}
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    """`prepare` adds its options, and runs only if the parser is used."""

    prepare: Callable[[argparse.ArgumentParser], None] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.prepare:
            self.prepare(self)
        parsed, rest = super().parse_known_args(args, namespace)
        # argparse ends a list of recordings at the first option.
        if hasattr(parsed, "recordings") and not any(word.startswith("-") for word in rest):
            parsed.recordings, rest = [*parsed.recordings, *rest], []
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message}; see {self.prog} --help\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("driveprint", version("driveprint"))
        parser.exit()


def add_commands(
    parser: argparse.ArgumentParser,
    package: str,
    summaries: Mapping[str, str],
    dest: str = "run",
    add_shared_options: Callable[[argparse.ArgumentParser], None] = lambda _: None,
) -> None:
    """A subcommand for each of a package's modules. The chosen one's `run` is stored as `dest`."""

    def prepare(name: str, command: argparse.ArgumentParser) -> None:
        module = importlib.import_module(f"{package}.{name}")
        command.set_defaults(**{dest: module.run})
        module.configure(command)
        add_shared_options(command)

    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=_Parser
    )
    for name, summary in summaries.items():
        commands.add_parser(name, help=summary, description=summary).prepare = partial(
            prepare, name
        )


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="driveprint", description="Learns how each person drives a car, while they drive."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    add_commands(parser, "driveprint_cli.commands", COMMANDS)
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        status: int | None = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except DriveprintError as error:
        print(f"driveprint: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"driveprint: {place}{error.strerror or error}", file=sys.stderr)
        return BAD_INPUT
    return status or 0
