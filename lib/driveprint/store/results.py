"""The journal's records: each trip's result and alarms. They hold no position."""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from driveprint.apps.base import ALARM, Alert, Decision
from driveprint.codec import decode, encode
from driveprint.errors import ProfileError
from driveprint.names import FORGOTTEN, name_key
from driveprint.store.database import DAMAGED, Database

# An alarm that resumes within this time is the same alarm.
_SAME_ALARM_S = 1

Timeline = dict[str, dict[str, list[Any]]]
"""For each app, a thinned-out column of each of its decisions' keys. `t` counts from the start."""


class Outcome(msgspec.Struct):
    """What the apps said of a trip."""

    summaries: dict[str, Decision]
    """By app, as `analyze --json` gives them."""
    alerts: list[Alert]
    """Alarms are not among them, since those stay on record when a trip is judged again."""


class Result(msgspec.Struct):
    outcome: Outcome
    values: dict[str, float | None]
    """Its distance, and its value in each of the journal's columns."""
    timeline: Timeline
    inferred: str | None
    """The driver whom the apps recognised."""
    is_stranger: bool


def put_result(database: Database, key: int, result: Result, digest: str, stamp: str) -> None:
    """`digest` names the signals that it was made of, and `stamp` the enrolments."""
    name = result.inferred
    database.write(
        "REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(key, digest, stamp, name, name and name_key(name), result.is_stranger),
        *(result.values.get("distance_km"), encode(result.values)),
    )
    details = _packed(result.outcome), _packed(result.timeline)
    database.write("REPLACE INTO result_details VALUES (?, ?, ?)", key, *details)


def update_values(database: Database, key: int, values: dict[str, float | None]) -> None:
    """Change some of the values of a trip's result, if it has one."""
    with database.transaction():
        for (packed,) in database.read("SELECT measures FROM results WHERE trip = ?", key):
            changed = encode(decode(packed, dict[str, float | None]) | values)
            database.write("UPDATE results SET measures = ? WHERE trip = ?", changed, key)


def read_result(database: Database, key: int) -> Result | None:
    query = "SELECT * FROM results JOIN result_details USING (trip) WHERE trip = ?"
    for row in database.read(query, key):
        return Result(
            unpacked(database, row["outcome"], Outcome),
            decode(row["measures"], dict[str, float | None]),
            unpacked(database, row["timeline"], Timeline),
            row["inferred"],
            bool(row["is_stranger"]),
        )
    return None


def read_alarms(database: Database, key: int) -> list[Alert]:
    query = "SELECT app, start_s, end_s FROM alarms WHERE trip = ? ORDER BY start_s"
    return [Alert(app, ALARM, start_s, end_s) for app, start_s, end_s in database.read(query, key)]


def record_alarms(
    database: Database, key: int, alarms: Iterable[Alert], *, dismissed: bool = False
) -> None:
    """Add alarms to a trip's record. One that overlaps a recorded alarm only lengthens it."""
    touching = "trip = ? AND app = ? AND start_s <= ? AND end_s >= ?"
    with database.transaction():
        for alarm in alarms:
            span = key, alarm.app, alarm.end_s + _SAME_ALARM_S, alarm.start_s - _SAME_ALARM_S
            held = database.read(f"SELECT * FROM alarms WHERE {touching}", *span)
            database.write(f"DELETE FROM alarms WHERE {touching}", *span)
            database.write(
                "INSERT INTO alarms VALUES (?, ?, ?, ?, ?)",
                *(key, alarm.app, min([alarm.start_s, *(row["start_s"] for row in held)])),
                max([alarm.end_s, *(row["end_s"] for row in held)]),
                all(row["dismissed"] for row in held) if held else dismissed,
            )


def dismiss(database: Database, keys: Sequence[int]) -> None:
    database.write_many("UPDATE alarms SET dismissed = 1 WHERE trip = ?", ([key] for key in keys))


def replace_name(database: Database, old: str, new: str | None) -> None:
    """Change a person's name in every result, or with None take it out."""
    database.write(
        "UPDATE results SET inferred = ?, inferred_key = ? WHERE inferred_key = ?",
        *(new, new and name_key(new), name_key(old)),
    )
    for (key,) in database.read("SELECT trip FROM results"):
        result = read_result(database, key)
        if result and (changed := with_name(result, old, new)) is not result:
            statement = "UPDATE result_details SET outcome = ?, timeline = ? WHERE trip = ?"
            database.write(statement, _packed(changed.outcome), _packed(changed.timeline), key)


def with_name(result: Result, old: str, new: str | None) -> Result:
    """A result with `new` for `old` as a value, as a key within a value, and in a sentence."""
    if old.encode() not in encode((result.outcome.summaries, result.timeline)):
        return result
    in_sentence = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")

    def replaced(part: Any) -> Any:
        if isinstance(part, str):
            return new if part == old else in_sentence.sub(lambda _: new or FORGOTTEN, part)
        if isinstance(part, list):
            return [inner if type(inner) is float else replaced(inner) for inner in part]
        if isinstance(part, dict):
            pairs = ((new if key == old else key, inner) for key, inner in part.items())
            return {key: replaced(inner) for key, inner in pairs if key is not None}
        return part

    def by_app(apps: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {app: {k: replaced(v) for k, v in own.items()} for app, own in apps.items()}

    outcome = Outcome(by_app(result.outcome.summaries), result.outcome.alerts)
    return msgspec.structs.replace(result, outcome=outcome, timeline=by_app(result.timeline))


def unpacked(database: Database, data: bytes, kind: Any) -> Any:
    try:
        return decode(zlib.decompress(data), kind)
    except (zlib.error, msgspec.DecodeError):
        raise ProfileError(f"{database.path}: {DAMAGED}") from None


def _packed(value: object) -> bytes:
    return zlib.compress(encode(value))
