"""The small subcommands of `drivers` and `trips`, which share their command's module."""

import argparse
from collections.abc import Callable

from driveprint_cli.options import vehicle_name


class Actions:
    """The chosen one's function is stored as `action`."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(
        self, name: str, action: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        parser = self._parsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(action=action)
        return parser


def add_vehicle_filter(parser: argparse.ArgumentParser, explanation: str) -> None:
    """`--vehicle` without a default."""
    parser.add_argument("--vehicle", type=vehicle_name, metavar="NAME", help=explanation)
