"""Events on their way to the sinks, and how far each sink has come."""

import time
from collections.abc import Callable, Collection, Sequence

import msgspec

from driveprint.apps.base import ALARM
from driveprint.events import LAST_TRIP, TRIP, Event, differs
from driveprint.store.store import Store

KEPT_S = 7 * 24 * 3600
_AT_ONCE = 100
_LATEST = "SELECT max(number) FROM events GROUP BY vehicle, subject"
# A trip that grows gets a new id, and its events keep the one that it had.
_OF_TRIP = """vehicle = ?1 AND (trip = ?2 OR trip IN (
    SELECT aliases.id FROM aliases JOIN trips ON key = aliases.trip
    WHERE trips.vehicle = ?1 AND trips.id = ?2))"""
_UNDELIVERED_ALARM = f"""json_extract(event, '$.kind') = '{ALARM}'
AND EXISTS (SELECT 1 FROM sinks WHERE active AND delivered < number)"""


class Outbox:
    """While no sink is set, no event is stored."""

    def __init__(self, store: Store) -> None:
        self._database = store.database

    def set_sinks(self, names: Collection[str]) -> None:
        """Say which sinks are in use. A new one starts now, and a known one where it stopped."""
        if set(names) == set(self._active()):
            return
        with self._database.transaction():
            self._database.write("UPDATE sinks SET active = 0")
            self._database.write_many(
                "INSERT INTO sinks VALUES (?, 1, (SELECT coalesce(max(number), 0) FROM events))"
                " ON CONFLICT DO UPDATE SET active = 1",
                ([name] for name in names),
            )

    def add(self, events: Sequence[Event]) -> list[Event]:
        """Store the events that are new, and return them.

        A trip that is sent again repeats its events, and a restarted service finds a lasting alarm
        anew. So an event counts only if it is later than its subject's last, and differs from it.
        """
        if not events or not self._active():
            return list(events)
        new = []
        with self._database.transaction():
            for event in events:
                if not event.trip or self._is_news(event):
                    self._database.write(
                        "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)",
                        *(event.vehicle, event.trip, event.subject, time.time()),
                        _encoded(event),
                    )
                    new.append(event)
        return new

    def waiting(self, sink: str, after: int = 0) -> list[tuple[int, Event]]:
        """The next events for a sink, with their numbers."""
        rows = self._database.read(
            "SELECT number, event FROM events "
            " WHERE number > max(?, (SELECT delivered FROM sinks WHERE name = ?))"
            " ORDER BY number LIMIT ?",
            *(after, sink, _AT_ONCE),
        )
        return [(number, _decoded(event)) for number, event in rows]

    def mark_delivered(self, sink: str, number: int) -> None:
        self._database.write("UPDATE sinks SET delivered = ? WHERE name = ?", number, sink)

    def behind(self) -> list[str]:
        """The sinks in use for which an event is waiting."""
        return [name for name in self._active() if self.waiting(name)]

    def latest(self, vehicle: str) -> dict[str, Event]:
        """A vehicle's latest event on each subject."""
        rows = self._database.read(
            "SELECT subject, event, max(number) FROM events WHERE vehicle = ? GROUP BY subject",
            vehicle,
        )
        return {subject: _decoded(event) for subject, event, _ in rows}

    def vehicles(self) -> list[str]:
        rows = self._database.read("SELECT DISTINCT vehicle FROM events WHERE vehicle != ''")
        return [vehicle for (vehicle,) in rows]

    def open_trips(self) -> set[tuple[str, str]]:
        """The vehicle and trip wherever `events.trip_under_way` would give one."""
        latest = "SELECT vehicle, trip, max(number) FROM events WHERE subject = ? GROUP BY vehicle"
        started, ended = (self._database.read(latest, subject) for subject in (TRIP, LAST_TRIP))
        return {row[:2] for row in started} - {row[:2] for row in ended}

    def announced_id(self, vehicle: str, trip: str) -> str:
        """The id under which a stored trip's events go: an earlier part's, if that has any."""
        query = f"SELECT trip FROM events WHERE {_OF_TRIP} ORDER BY number DESC LIMIT 1"
        return next((str(own) for (own,) in self._database.read(query, vehicle, trip)), trip)

    def erase_trip(self, vehicle: str, trip: str) -> None:
        """Delete a stored trip's events, but for an alarm that has not arrived yet."""
        statement = f"DELETE FROM events WHERE {_OF_TRIP} AND NOT ({_UNDELIVERED_ALARM})"
        self._database.write(statement, vehicle, trip)

    def erase_vehicle(self, vehicle: str) -> None:
        self._database.write("DELETE FROM events WHERE vehicle = ?", vehicle)

    def rewrite(self, change: Callable[[Event], Event]) -> None:
        for number, text in self._database.read("SELECT number, event FROM events"):
            if (changed := _encoded(change(_decoded(text)))) != text:
                self._database.write(
                    "UPDATE events SET event = ? WHERE number = ?", changed, number
                )

    def expire(self, now: float) -> None:
        """Drop old events. While a sink is in use, the latest stay as the vehicles' state."""
        old = "FROM events WHERE added_at < ?"
        if self._active():
            old += f" AND number NOT IN ({_LATEST})"
        if self._database.read(f"SELECT 1 {old} LIMIT 1", now - KEPT_S):
            self._database.write(f"DELETE {old}", now - KEPT_S)

    def _active(self) -> list[str]:
        return [name for (name,) in self._database.read("SELECT name FROM sinks WHERE active")]

    def _is_news(self, event: Event) -> bool:
        rows = self._database.read(
            "SELECT event FROM events WHERE vehicle = ? AND subject = ? AND trip = ?"
            " ORDER BY number DESC LIMIT 1",
            *(event.vehicle, event.subject, event.trip),
        )
        last = _decoded(rows[0]["event"]) if rows else None
        return last is None or (event.t > last.t and differs(event.value, last.value))


def _encoded(event: Event) -> str:
    return msgspec.json.encode(event).decode()


def _decoded(event: str) -> Event:
    return msgspec.json.decode(event, type=Event)
