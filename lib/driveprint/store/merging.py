"""Adding a trip so that the same driving is stored once in a vehicle, and labelling stretches."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import isclose
from typing import Literal

from msgspec.structs import replace

from driveprint.apps.base import Label
from driveprint.errors import ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest, join_blocks
from driveprint.store.schema import description_columns
from driveprint.store.signals import link_copies
from driveprint.store.store import Copy, Store, StoredTrip

# Resampling a copy moves its ends by up to a sample, and its time in motion by a little more.
_SLACK_S, _SLACK_SHARE = 10, 0.02
_SAME_RATE = 0.2


@dataclass(frozen=True)
class Addition:
    trip: StoredTrip
    """The stored trip that now holds the driving."""
    outcome: Literal["new", "extended", "repeated"]
    start_us: int
    """Where the given trip starts in the stored one."""
    named: list[StoredTrip]
    """The copies, in any vehicle, that had a person before."""
    gained_date: bool = False
    """Whether a stored trip without a date got one from this copy."""

    def placed(self, labels: Iterable[Label]) -> list[Label]:
        """Labels of the given trip, in the time of the stored one."""
        return _shifted(labels, self.start_us)


def add_trip(store: Store, trip: Trip, part: StoredTrip | None = None) -> Addition:
    """Store a trip, or what it adds to the copies that its vehicle has. It names nobody.

    A longer copy takes the place of shorter ones, and their person, labels and ids carry over.
    `part` is what was stored of this very trip while it was under way.
    """
    with store.transaction():
        copies = [copy for copy in store.copies(trip) if not part or copy.trip.key != part.key]
        named = [copy.trip for copy in copies if copy.trip.person]
        own = [c for c in copies if c.trip.info.vehicle == trip.info.vehicle]
        own.sort(key=lambda copy: (-copy.trip.driving_s, copy.trip.key))
        if part and any(each.person != part.person for each in named):
            store.set_person(part, None)
            part = store.refreshed(part)
        replaced = [Copy(part, 0)] if part else []
        is_disputed = len({each.person for each in named}) > 1
        if own and (is_disputed or not all(_improves_on(trip, copy) for copy in own)):
            stored, start_us = own[0].trip, -own[0].start_us
        else:
            ended = [c for c in own if not c.trip.under_way or c.trip.info.id == trip.info.id]
            whole, start_us, merged = _joined(store, trip, ended)
            replaced += merged
            stored = store.put(whole, instead_of=replaced[0].trip if replaced else None)
        outcome: Literal["new", "extended", "repeated"] = "new"
        if own:
            outcome = "repeated" if stored is own[0].trip else "extended"
        link_copies(store.database, stored.key, [copy.trip.key for copy in copies])
        _absorb(store, stored, [Copy(old, start_us + at_us) for old, at_us in replaced])
        if trip.info.id != stored.info.id:
            _add_alias(store, trip.info.id, stored, start_us)
        gained_date = _date_by(store, stored, trip.info, start_us)
        for old, at_us in replaced:
            _date_by(store, stored, old.info, start_us + at_us)
        return Addition(store.refreshed(stored), outcome, start_us, named, gained_date)


def add_labels(store: Store, trip: StoredTrip, labels: Sequence[Label]) -> None:
    """Each label replaces whatever its app was told of that stretch before."""
    held = list(store.refreshed(trip).labels)
    for label in labels:
        if not 0 <= label.start_s < label.end_s:
            raise ProfileError("a labelled stretch starts at 0 s or later, and ends after that")
        held = [rest for old in held for rest in _outside(old, label)] + [label]
    with store.transaction():
        for app in {label.app for label in labels}:
            store.set_labels(trip, app, [label for label in held if label.app == app])


def relabel(store: Store, trip: Trip, app: str, labels: Sequence[Label]) -> StoredTrip:
    """Add a trip, with `labels` in the place of all that the app was told of its driving."""
    with store.transaction():
        added = add_trip(store, trip)
        start_s = added.start_us / MICROSECONDS
        span = Label(app, start_s - _SLACK_S, start_s + trip.duration_s + _SLACK_S, "")
        held = [rest for old in added.trip.labels if old.app == app for rest in _outside(old, span)]
        store.set_labels(added.trip, app, [*held, *added.placed(labels)])
        return store.refreshed(added.trip)


def _improves_on(trip: Trip, copy: Copy) -> bool:
    """Whether it holds more driving than a stored copy, or as much with more signals."""
    stored = copy.trip
    if not stored.has_signals:
        return trip.duration_s > stored.duration_s * (1 - _SLACK_SHARE) - _SLACK_S
    if _same_logger(trip, stored) and any(_beyond(trip, copy.start_us, stored.duration_us)):
        return True
    gain_s = driving_seconds(trip.signals) - stored.driving_s
    slack_s = _SLACK_S + _SLACK_SHARE * stored.driving_s
    is_richer = trip.info.signals.keys() > stored.info.signals.keys()
    return gain_s > (-slack_s if is_richer else slack_s)


def _joined(store: Store, trip: Trip, copies: Sequence[Copy]) -> tuple[Trip, int, list[Copy]]:
    """The trip with what its copies hold beyond it, its start in that, and the copies used up.

    A copy with other signals or rates is not spliced in. It stays, unless the trip holds it all.
    """
    before: list[SignalBlock] = []
    after: list[SignalBlock] = []
    info, merged, until_us = trip.info, [], trip.signals.until_us
    for stored, start_us in copies:
        end_us = start_us + stored.duration_us
        if not stored.has_signals:
            merged.append(Copy(stored, start_us))
            continue
        if _same_logger(trip, stored):
            held = _moved(store.load(stored).signals, start_us)
            if start_us < min([-_half_step_us(trip), *(block.start_us for block in before)]):
                before, info = [held.between(start_us, 0)], stored.info
            if end_us > max([until_us + _half_step_us(trip), *(b.until_us for b in after)]):
                after = [held.between(until_us, end_us)]
        elif (
            max(-start_us, end_us - until_us) > _SLACK_S * MICROSECONDS
            or not trip.info.signals.keys() >= stored.info.signals.keys()
        ):
            continue
        merged.append(Copy(stored, start_us))
    if not before and not after:
        return trip, 0, merged
    whole = join_blocks([*before, trip.signals, *after])
    signals = _moved(whole, -whole.start_us)
    return Trip(replace(info, id=digest(signals.samples)), signals), -whole.start_us, merged


def _absorb(store: Store, stored: StoredTrip, replaced: Sequence[Copy]) -> None:
    """Hand what was known of each replaced trip on to `stored`, which may have the key of one."""
    database = store.database
    for old, start_us in replaced:
        if old.key == stored.key:
            database.write("DELETE FROM labels WHERE trip = ?", old.key)
        if old.person and old.role:
            store.set_person(stored, old.person, old.role)
        add_labels(store, stored, _shifted(old.labels, start_us))
        database.write(
            "UPDATE OR REPLACE aliases SET trip = ?, start_us = start_us + ? WHERE trip = ?",
            *(stored.key, start_us, old.key),
        )
        database.write(
            "UPDATE alarms SET trip = ?, start_s = start_s + ?, end_s = end_s + ? WHERE trip = ?",
            *(stored.key, *[start_us / MICROSECONDS] * 2, old.key),
        )
        database.write("UPDATE trips SET kept = 1 WHERE key = ? AND ?", stored.key, old.is_kept)
        if old.info.id != stored.info.id:
            _add_alias(store, old.info.id, stored, start_us)
        if old.key != stored.key:
            database.write("DELETE FROM trips WHERE key = ?", old.key)


def _date_by(store: Store, stored: StoredTrip, copy: TripInfo, start_us: int) -> bool:
    """Give an undated trip the date of a copy that starts at `start_us` in it, if that has one."""
    if stored.info.started_at or not copy.started_at:
        return False
    start = datetime.fromisoformat(copy.started_at) - timedelta(microseconds=start_us)
    columns = description_columns(replace(stored.info, started_at=start.isoformat()), time.time())
    statement = "UPDATE trips SET began_at = ?, day = ?, info = ? WHERE key = ? AND day ISNULL"
    values = columns["began_at"], columns["day"], columns["info"], stored.key
    return store.database.write(statement, *values).rowcount > 0


def _add_alias(store: Store, trip_id: str, stored: StoredTrip, start_us: int) -> None:
    statement = "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)"
    store.database.write(statement, trip_id, stored.key, start_us)


def _same_logger(trip: Trip, stored: StoredTrip) -> bool:
    own, other = trip.info.signals, stored.info.signals
    return own.keys() == other.keys() and all(
        isclose(own[name].rate_hz, other[name].rate_hz, rel_tol=_SAME_RATE) for name in own
    )


def _beyond(trip: Trip, start_us: int, duration_us: int) -> tuple[bool, bool]:
    """Whether the trip has samples before, and after, a stretch of its time."""
    margin_us = _half_step_us(trip)
    return start_us > margin_us, start_us + duration_us + margin_us < trip.signals.until_us


def _half_step_us(trip: Trip) -> int:
    most = max(len(samples.values) for samples in trip.signals.samples.values())
    return trip.signals.until_us // max(1, 2 * most)


def _moved(block: SignalBlock, shift_us: int) -> SignalBlock:
    samples = {name: part.shifted(shift_us) for name, part in block.samples.items()}
    return SignalBlock(block.start_us + shift_us, block.until_us + shift_us, samples)


def _shifted(labels: Iterable[Label], shift_us: int) -> list[Label]:
    shift_s = shift_us / MICROSECONDS
    return [
        replace(label, start_s=max(0, label.start_s + shift_s), end_s=label.end_s + shift_s)
        for label in labels
        if label.end_s + shift_s > max(0, label.start_s + shift_s)
    ]


def _outside(old: Label, new: Label) -> list[Label]:
    if old.app != new.app:
        return [old]
    sides = (old.start_s, min(old.end_s, new.start_s)), (max(old.start_s, new.end_s), old.end_s)
    return [Label(old.app, start, end, old.value) for start, end in sides if start < end]
