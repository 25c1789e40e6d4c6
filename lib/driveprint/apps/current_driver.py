"""Whose preferences an app should apply, and when somebody else has taken the wheel."""

from itertools import groupby
from typing import NamedTuple

from driveprint.apps.base import Decision, Frame

UNKNOWN_DRIVER = "the driver is not recognised"
CORE_IS_LATE = "the core did not answer in time"


def driver_runs(named: str | None, frame: Frame) -> list[tuple[str | None, int]]:
    """Whom a person has named, or else whom the identity app thinks likely; for how many rows."""
    identities = frame.latest.get("identity")
    if named is not None or identities is None:
        return [(named, len(frame.ticks))]
    names = [said.get("driver") or said.get("likely") if said else None for said in identities]
    return [(name, len(list(run))) for name, run in groupby(names)]


class Occupant(NamedTuple):
    """The person at the wheel."""

    name: str | None
    turn: int
    """Goes up with each change of driver. A guest who is then recognised keeps their turn."""


class CurrentDriver:
    """Follows the identity app's decisions through one trip, unless a person named its driver."""

    def __init__(self, named: str | None) -> None:
        self._is_named = named is not None
        self._occupant = Occupant(named, 0)
        self._last_known: str | None = None
        """Whom identity last knew. A first guess that it corrects is no change of driver."""
        self._changes = 0
        self._identity: Decision | None = None

    def occupants(self, frame: Frame) -> list[Occupant]:
        """One for each row. It is the same object for as long as nothing changes."""
        identities = frame.latest.get("identity")
        if self._is_named or identities is None:
            return [self._occupant] * len(frame.ticks)
        return [
            self._occupant if identity is self._identity else self._follow(identity)
            for identity in identities
        ]

    def _follow(self, identity: Decision | None) -> Occupant:
        self._identity, said = identity, identity or {}
        known, changes = said.get("driver"), said.get("driver_changes", self._changes)
        name = known or said.get("likely")
        turn = self._occupant.turn
        if changes > self._changes or (name and self._last_known not in (None, name)):
            turn, self._last_known = turn + 1, None
        self._changes, self._last_known = changes, known or self._last_known
        if name != self._occupant.name or turn != self._occupant.turn:
            self._occupant = Occupant(name, turn)
        return self._occupant
