import argparse
from contextlib import suppress

from driveprint.errors import DriveprintError
from driveprint.home import home_folder
from driveprint_cli.commands import up
from driveprint_dashboard.listener import DEFAULT_PORT, port_number
from driveprint_proto.control import status
from driveprint_proto.dashboard_link import read_link


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=port_number,
        default=DEFAULT_PORT,
        metavar="N",
        help="the port to listen on (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    """`up` with no source. A home has one system, so a running one only has its link printed."""
    with suppress(DriveprintError):
        if any(service.name == "dashboard" and service.healthy for service in status()):
            print(f"Dashboard: {read_link(home_folder())}")
            return
    up.configure(parser := argparse.ArgumentParser())
    up.run(parser.parse_args(["--backend=model", f"--port={args.port}"]), idle=True)
