"""`up --can`: a CAN adapter that only listens."""

import argparse
from typing import Any, Self

from driveprint_ingest.sources.base import Source, SourceBlock


class CanSource(Source):
    name = "can"

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--can", metavar="IFACE", help="listen to a car: can0, pcan:PCAN_USBBUS1"
        )
        parser.add_argument(
            "--bitrate", type=int, metavar="N", help="of that bus, in bits a second"
        )
        parser.add_argument(
            "--allow-ack", action="store_true", help="use an adapter that cannot be made silent"
        )

    def __init__(self, options: argparse.Namespace) -> None:
        # python-can is slow to import, and every `up` loads this module.
        from driveprint_ingest.can_interfaces import Interface

        Interface(options.can, options.bitrate, options.allow_ack).check()
        self._options = options

    def __str__(self) -> str:
        return str(self._options.can)

    def __enter__(self) -> Self:
        from driveprint_ingest.can_bridge import CanBridge

        given = self._options
        bridge = CanBridge(given.can, given.bitrate, given.dbc, given.mapping, given.allow_ack)
        self._bridge = bridge.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._bridge.__exit__()

    def read(self) -> list[SourceBlock]:
        return [SourceBlock(self._options.vehicle, self._bridge.read(0), self._bridge.origins)]

    def status(self) -> dict[str, Any]:
        return {**self._bridge.counts, "stale": self._bridge.stale, "problem": self._bridge.problem}
