"""Sends a message for each chosen event through Apprise: ntfy, Telegram, mail, webhooks..."""

import argparse
import logging
from collections.abc import Collection
from datetime import datetime
from typing import Self

from driveprint.errors import DriveprintError
from driveprint.events import Event
from driveprint.recordings.trip import is_simulated
from driveprint_sinks.sink import DeliveryError, Sink

URGENT, ALL = "urgent", "all"
KINDS = (
    *("alarm", "alarm_ended", "driver", "drowsy", "aggressive", "normal"),
    *("trip_started", "trip_ended", "service_down", "service_up"),
)
"""Of the built-in apps and the system. A plug-in's kinds are written as APP:KIND."""


class Notifier(Sink):
    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--notify",
            action="append",
            default=[],
            metavar="URL",
            help="send alarms and drowsiness to this Apprise URL; it may be given several times",
        )
        parser.add_argument(
            "--notify-on", metavar="KINDS", help=f"other events: all, or some of {', '.join(KINDS)}"
        )

    @classmethod
    def configured(cls, options: argparse.Namespace) -> list[Self]:
        if options.notify_on and not options.notify:
            raise DriveprintError("--notify-on is for --notify; give that too")
        kinds = (options.notify_on or URGENT).lower().replace(",", " ").split()
        if unknown := [k for k in kinds if k not in (*KINDS, URGENT, ALL) and ":" not in k]:
            raise DriveprintError(
                f"no event is called {unknown[0]!r}; there are {', '.join(KINDS)}, and all"
            )
        kinds = [kind.rpartition(":")[2] for kind in kinds]
        return [cls(url, kinds, n) for n, url in enumerate(options.notify, 1)]

    def __init__(self, url: str, kinds: Collection[str], number: int) -> None:
        import apprise

        # Its log quotes URLs and servers' answers, and either may hold a secret.
        logging.getLogger("apprise").disabled = True
        self._kinds = kinds
        self._apprise = apprise.Apprise(
            asset=apprise.AppriseAsset(
                app_id="Driveprint", app_desc="Driveprint", image_url_mask="", image_url_logo=""
            )
        )
        if not self._apprise.add([url]) or len(self._apprise) != 1:
            raise DriveprintError(
                f"notification URL {number} is not one that Apprise understands; write it like "
                "ntfys://ntfy.sh/TOPIC, tgram://TOKEN/CHAT or json://HOST:PORT/PATH"
            )

    def wants(self, event: Event) -> bool:
        by_default = event.urgent and URGENT in self._kinds
        return by_default or event.kind in self._kinds or ALL in self._kinds

    def deliver(self, event: Event) -> None:
        title, body = message(event)
        # As text, so that Apprise escapes a name for an endpoint that takes markup.
        if not self._apprise.notify(
            body, title, "warning" if event.urgent else "info", body_format="text"
        ):
            raise DeliveryError(
                f"{self._apprise[0].service_name} did not take the message; "
                "check its URL and the network"
            )


def message(event: Event) -> tuple[str, str]:
    """An event's title and body."""
    vehicle = event.vehicle + (" (simulated)" if is_simulated(event.vehicle) else "")
    what = event.kind.replace("_", " ")
    facts = [
        *([f"Vehicle: {vehicle}"] if vehicle else []),
        f"Time: {datetime.fromisoformat(event.time):%Y-%m-%d %H:%M:%S %z}",
        *([f"Trip: {event.trip}"] if event.trip else []),
        f"Event: {event.id}",
    ]
    title = f"Driveprint: {what} in {vehicle}" if vehicle else f"Driveprint: {what}"
    return title, "\n".join([event.text, *facts])
