import argparse
from pathlib import Path

from driveprint.api.convert import convert
from driveprint.words import counted
from driveprint_cli.options import add_recording_options
from driveprint_cli.output import say
from driveprint_cli.output_files import add_force_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="RECORDING", help="a file, or a folder of sensors")
    parser.add_argument("out", type=Path, metavar="OUT", help="ends in .csv or .parquet")
    add_force_option(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    recording = convert(
        args.recording, args.out, dbc=args.dbc, mapping=args.mapping, force=args.force
    )
    for warning in recording.warnings:
        say(f"warning: {recording.name}: {warning}")
    signals = counted(len(recording.samples), "signal")
    say(f"Wrote {args.out}: {signals}, {recording.duration_s:.0f} s")
