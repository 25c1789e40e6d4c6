import argparse
import contextlib
import os
import signal
from pathlib import Path

from driveprint.errors import DriveprintError
from driveprint.words import counted
from driveprint_cli.options import add_vehicle_filter
from driveprint_cli.output import say
from driveprint_proto.bus_log import write_header, write_message
from driveprint_proto.control import listen
from driveprint_proto.gaps import Gaps
from driveprint_proto.messages import Decisions, Notice, Signals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a new file, for `replay`")
    add_vehicle_filter(parser, "default: all")


def run(args: argparse.Namespace) -> None:
    if args.file.exists():
        raise DriveprintError(f"{args.file}: exists already, and would be lost; name a new file")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    messages = listen(Signals, Decisions, Notice, vehicle=args.vehicle)
    heard = missed = 0
    gaps = Gaps()
    with (
        open(args.file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        contextlib.suppress(KeyboardInterrupt),
    ):
        write_header(file)
        say(f"Recording to {args.file}; Ctrl-C stops.")
        for message in messages:
            write_message(file, message)
            if isinstance(message, Signals):
                heard += 1
                missed += gaps.before(message)
    say(f"Recorded {counted(heard, 'block')} of signals, and missed {missed}.")
