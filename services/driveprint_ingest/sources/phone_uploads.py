"""What Torque and Sensor Logger send. Only the fields named here are read, so no position is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.units import factor_to
from driveprint.signals import CATALOGUE

TORQUE, SENSOR_LOGGER = "Torque", "Sensor Logger"
# Torque uploads these units whichever it shows. A signal's preferred parameter comes first.
TORQUE_PIDS = {
    0x0D: ("speed", "km/h"),
    0xFF1001: ("gps_speed", "km/h"),
    0x0C: ("engine_speed", "rpm"),
    0x49: ("pedal", "%"),
    0x5A: ("pedal", "%"),
    0x4A: ("pedal", "%"),
    0x11: ("throttle", "%"),
    0x45: ("throttle", "%"),
    0x47: ("throttle", "%"),
    0x04: ("engine_load", "%"),
}
VECTORS = ("totalacceleration", "accelerometer", "gravity", "gyroscope")
_BEYOND_SENSORS = 1000
# The years 2000 to 2100. Microseconds since 1970 are exact in a float64 until then.
_EARLIEST_S, _LATEST_S = 946_684_800, 4_102_444_800
_LONGEST_SESSION_NAME = 100


class UploadError(Exception):
    """Its text goes back to the phone, and never quotes the upload."""


@dataclass(frozen=True)
class Upload:
    app: str
    session: str
    readings: dict[str, Floats]
    """By sensor or parameter: rows of the phone's time in microseconds, and the values."""

    @property
    def end_us(self) -> int:
        return int(max(rows[:, 0].max() for rows in self.readings.values()))

    @property
    def size(self) -> int:
        return sum(map(len, self.readings.values()))


def torque_upload(query: Mapping[str, str]) -> Upload:
    """Uploads that only describe the car, or test the address, have no readings."""
    values = {}
    for key, text in query.items():
        pid = _TORQUE_KEYS.get("k" + key[1:].lower().lstrip("0")) if key[:1] == "k" else None
        if pid is not None and math.isfinite(value := _number(text)):
            signal, unit = TORQUE_PIDS[pid]
            values[f"{pid:02X}"] = value * (factor_to(CATALOGUE[signal].unit, unit) or math.nan)
    time_ms = _number(query.get("time", ""))
    if values and not _EARLIEST_S < time_ms / 1000 < _LATEST_S:
        raise UploadError("time must be in milliseconds since 1970")
    readings = {key: np.array([[round(time_ms * 1000), value]]) for key, value in values.items()}
    return Upload(TORQUE, query.get("session", "")[:_LONGEST_SESSION_NAME], readings)


class _Values(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    z: float | None = None
    speed: float | None = None


class _Reading(msgspec.Struct):
    name: str = ""
    time: int | float = 0
    values: msgspec.Raw = msgspec.Raw(b"{}")
    """Left unread unless the sensor is one of ours."""


class _Push(msgspec.Struct, rename="camel"):
    payload: list[_Reading]
    session_id: Annotated[str, msgspec.Meta(max_length=_LONGEST_SESSION_NAME)] = ""


def sensor_logger_upload(body: bytes) -> Upload:
    rows: dict[str, list[tuple[float | None, ...]]] = {}
    try:
        push = msgspec.json.decode(body, type=_Push)
        for reading in push.payload:
            if (name := reading.name.lower()) not in (*VECTORS, "location"):
                continue
            if not _EARLIEST_S * 10**9 < reading.time < _LATEST_S * 10**9:
                raise UploadError("time must be in nanoseconds since 1970")
            own = msgspec.json.decode(reading.values, type=_Values)
            values = (own.speed,) if name == "location" else (own.x, own.y, own.z)
            rows.setdefault(name, []).append(((reading.time + 500) // 1000, *values))
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise UploadError("this is not the JSON that Sensor Logger pushes") from None
    tables = {name: np.array(own, float) for name, own in rows.items()}
    usable = {name: own[(abs(own[:, 1:]) < _BEYOND_SENSORS).all(1)] for name, own in tables.items()}
    return Upload(SENSOR_LOGGER, push.session_id, {n: own for n, own in usable.items() if len(own)})


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


_TORQUE_KEYS = {f"k{pid:x}": pid for pid in TORQUE_PIDS}
