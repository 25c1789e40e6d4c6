import argparse

from driveprint_hdl import toolchain


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    setup = actions.add_parser("setup", help="install the simulator for this user, without root")
    setup.set_defaults(action=_setup)


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _setup(_: argparse.Namespace) -> None:
    toolchain.setup()
    print("The RTL back end is ready.")
