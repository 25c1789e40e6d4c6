"""Turns heartbeats into events: a service is down, and it is up again."""

from driveprint.apps.base import Notable
from driveprint.events import SERVICE, Event, system_event
from driveprint_proto.messages import Heartbeat

DOWN_AFTER_S = 15.0
"""A service that is restarted in less time is not worth a message."""


class Outages:
    def __init__(self, now: float) -> None:
        self._heard_at = {"broker": now}
        self._down: set[str] = set()

    def hear(self, beat: Heartbeat, now: float) -> None:
        if beat.service == "broker" and now - self._heard_at["broker"] > DOWN_AFTER_S / 2:
            # The others could not be heard meanwhile, so their silence says nothing.
            self._heard_at |= dict.fromkeys(self._heard_at.keys() - self._down, now)
        self._heard_at[beat.service] = now

    def changes(self, now: float) -> list[Event]:
        silent = {name for name, at in self._heard_at.items() if now - at > DOWN_AFTER_S}
        if now - self._heard_at["broker"] > DOWN_AFTER_S / 2:
            silent = self._down | (silent & {"broker"})
        went, came, self._down = silent - self._down, self._down - silent, silent
        return [
            *(_event(name, "service_down", "is down, so trips may go unwatched") for name in went),
            *(_event(name, "service_up", "is running again") for name in came),
        ]


def _event(service: str, kind: str, words: str) -> Event:
    return system_event(Notable(SERVICE, service, kind, f"The {service} service {words}."))
