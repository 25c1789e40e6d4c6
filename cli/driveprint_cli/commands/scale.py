import argparse

from driveprint.words import counted
from driveprint_proto.control import scale


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("accelerators", type=int, metavar="N", help="how many to run in all")


def run(args: argparse.Namespace) -> None:
    scale(args.accelerators)
    print(f"Scaling to {counted(args.accelerators, 'accelerator')}.")
