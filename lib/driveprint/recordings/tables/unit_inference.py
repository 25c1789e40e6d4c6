"""The unit of a column that states none, as far as its values show it."""

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.plausibility.speeds import nearest_ratio, speed_ratio
from driveprint.recordings.recording import Samples
from driveprint.recordings.units import factor_to, usual_units

# For a signal's unit to be evident, the size of its large values lies between these bounds.
_SHARE = {"1": (0.05, 1), "%": (5.5, 100.5)}
_ACCELERATION = {"g": (0.05, 0.9), "m/s²": (1.8, 30)}
_RATE = {"rad/s": (0.05, 1.2), "deg/s": (4, 300)}
_EVIDENT_SIZES: dict[str, dict[str, tuple[float, float]]] = {
    **dict.fromkeys(("pedal", "throttle", "engine_load"), _SHARE),
    **dict.fromkeys(("acceleration_x", "acceleration_y", "acceleration_z"), _ACCELERATION),
    **dict.fromkeys(("roll_rate", "pitch_rate", "yaw_rate"), _RATE),
    "engine_speed": {"rpm": (650, 20_000)},
    "steering_angle": {"deg": (20, 1100)},
}


def evident_unit(signal: str, values: Floats) -> str | None:
    """The only unit in which a car gives values of this size. A vector has a row for each axis."""
    known = np.abs(values[np.isfinite(values)])
    if len(known) < 10:
        return None
    if signal.startswith("acceleration") and len(values) == 3:
        steady = np.linalg.norm([np.median(np.nan_to_num(axis).clip(-99, 99)) for axis in values])
        if unit := next(
            (u for u, g in (("g", 1), ("m/s²", 9.8)) if 0.85 < steady / g < 1.15), None
        ):
            return unit
    size = np.percentile(known, 99.5)
    sizes = _EVIDENT_SIZES.get(signal, {})
    return next((unit for unit, (low, high) in sizes.items() if low < size <= high), None)


def speed_unit(speed: Samples, reference: Samples, least_share: float = 0.5) -> str | None:
    """The unit in which `speed` agrees with a `reference` in m/s, if there is one."""
    units = {1 / (factor_to("m/s", unit) or 1): unit for unit in usual_units("m/s")}
    ratio = speed_ratio(speed, reference, least_share)
    nearest = nearest_ratio(ratio, list(units)) if ratio else None
    return units[nearest] if nearest else None


def suggested_speed_unit(values: Floats) -> str:
    """For a question. Receivers give m/s with decimals, and cars give whole km/h."""
    known = values[np.isfinite(values)]
    return "m/s" if len(known) and known.max() < 45 and (known % 1).any() else "km/h"
