"""From a phone's readings in order of time to signals, as the readers make them of its files."""

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.phones.axes import CarAxes, Motion
from driveprint.recordings.plausibility.gps_fallback import fall_back_on_gps
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.transport_mode import withhold_other_travel
from driveprint.recordings.trip import SignalBlock, join_blocks
from driveprint_ingest.sources.phone_uploads import TORQUE_PIDS

# A fix is dated a second or two before it reaches the app, and so comes in a later upload.
_SENSOR_LAG_US = 3 * MICROSECONDS
_HISTORY_US = 300 * MICROSECONDS


def _within(rows: Floats, start_us: int, until_us: int) -> Floats:
    return rows[slice(*rows[:, 0].searchsorted((start_us, until_us)))]


def _samples(rows: Floats) -> Samples:
    with np.errstate(over="ignore"):
        return Samples(rows[:, 0].astype(np.int64), rows[:, 1].astype(np.float32))


class _History:
    """Gives the readers' checks of a whole recording the last minutes to work on."""

    def __init__(self) -> None:
        self._recent: SignalBlock | None = None

    def checked(self, block: SignalBlock) -> dict[str, Samples]:
        """With GPS in the place of an absent or frozen speed, and NaN on foot or on a train."""
        recent = block
        if self._recent and block.start_us - self._recent.until_us < _HISTORY_US:
            recent = join_blocks([self._recent, block])
        too_old_s = max(block.start_us - recent.start_us - _HISTORY_US, 0) // MICROSECONDS
        zero_us = recent.start_us + too_old_s * MICROSECONDS
        self._recent = recent = recent.between(zero_us, block.until_us)
        own = {name: s.shifted(-zero_us) for name, s in recent.samples.items() if len(s.values)}
        if "gps_speed" in own:
            fall_back_on_gps(own, may_replace=True)
        in_a_car, _ = withhold_other_travel(SignalBlock(0, block.until_us - zero_us, own))
        return {
            name: part.shifted(zero_us).between(block.start_us, block.until_us)
            for name, part in in_a_car.samples.items()
        }


class TorqueSignals:
    lag_us = 0

    def __init__(self) -> None:
        # A fix may take minutes, and must not start the trip again when it comes.
        self.origins = {"gps_speed": Origin("Torque PID FF1001", 0.0)}
        self._chosen: dict[str, str] = {}
        self._history = _History()

    def between(self, rows: dict[str, Floats], start_us: int, until_us: int) -> dict[str, Samples]:
        samples = {}
        for pid, (signal, _) in TORQUE_PIDS.items():
            own = _within(rows[key], start_us, until_us) if (key := f"{pid:02X}") in rows else None
            if own is not None and len(own) and self._chosen.setdefault(signal, key) == key:
                samples[signal] = _samples(own)
                self.origins.setdefault(signal, Origin(f"Torque PID {key}", 0.0))
        if "gps_speed" in samples:
            self.origins.setdefault("speed", self.origins["gps_speed"])
        return self._history.checked(SignalBlock(start_us, until_us, samples))


class SensorLoggerSignals:
    lag_us = _SENSOR_LAG_US

    def __init__(self) -> None:
        self.origins = dict.fromkeys(("speed", "gps_speed"), Origin("the phone's location", 0.0))
        self._axes = CarAxes()
        self._history = _History()

    def between(self, rows: dict[str, Floats], start_us: int, until_us: int) -> dict[str, Samples]:
        speed = _samples(_within(rows.get("location", np.empty((0, 2))), start_us, until_us))
        speed.values[speed.values < 0] = np.nan  # How iOS says that a fix has no speed.
        turned = {}
        if motion := _motion(rows, start_us, until_us):
            turned = self._axes.push(motion, speed)
        for name in turned:
            self.origins.setdefault(name, Origin("the phone's sensors, on the car's axes", 0.0))
        samples = {"gps_speed": speed, **turned}
        return self._history.checked(SignalBlock(start_us, until_us, samples))


def _motion(rows: dict[str, Floats], start_us: int, until_us: int) -> Motion | None:
    has_parts = rows.keys() >= {"accelerometer", "gravity"}
    if not has_parts and "totalacceleration" not in rows:
        return None
    is_total = "totalacceleration" in rows
    own = _within(rows["totalacceleration" if is_total else "accelerometer"], start_us, until_us)

    def at_these_times(name: str) -> Floats:
        times_us, *axes = rows[name].T
        return np.column_stack([np.interp(own[:, 0], times_us, axis) for axis in axes])

    force = own[:, 1:] if is_total else own[:, 1:] + at_these_times("gravity")
    rotation = at_these_times("gyroscope") if "gyroscope" in rows else None
    return Motion(own[:, 0].astype(np.int64), force, rotation)
