import argparse
import contextlib
import signal

from driveprint.outputs import RecordStream
from driveprint.words import counted
from driveprint_cli.options import add_vehicle_filter
from driveprint_cli.output import say
from driveprint_cli.output_files import add_output
from driveprint_proto.bus_log import BUS_LOG, HEADER, logged
from driveprint_proto.control import listen
from driveprint_proto.gaps import Gaps
from driveprint_proto.messages import Decisions, Notice, Signals


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "file", BUS_LOG, metavar="FILE", help="a new file, for `replay`")
    add_vehicle_filter(parser, "default: all")


def run(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    messages = listen(Signals, Decisions, Notice, vehicle=args.vehicle)
    heard = missed = 0
    gaps = Gaps()
    with contextlib.closing(RecordStream(args.file)) as log, contextlib.suppress(KeyboardInterrupt):
        log.append(HEADER)
        say(f"Recording to {args.file}; Ctrl-C stops.")
        for message in messages:
            log.append(logged(message))
            if isinstance(message, Signals):
                heard += 1
                missed += gaps.before(message)
    say(f"Recorded {counted(heard, 'block')} of signals, and missed {missed}.")
