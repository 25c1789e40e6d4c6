"""The catalogue: every signal that Driveprint knows, in SI units.

Axes follow ISO 8855: x forward, y to the left, z up, so a left turn is positive.
Positions are absent on purpose: they never leave a reader.
"""

import re
from dataclasses import dataclass
from functools import cache

from driveprint.errors import DriveprintError

STANDSTILL_SPEED = 0.5
MOST_OWN_SIGNALS = 64
ENTRY_POINT_GROUP = "driveprint.signals"

_LARGEST = 1e30
_OWN_NAME = re.compile(r"(?!(time|lat|lon|lng|long|latitude|longitude)$)[a-z][a-z0-9_]{0,39}")


@dataclass(frozen=True)
class Signal:
    """A signal's name, unit and range. The catalogue holds the known ones, and you may add others.

    Args:
        name: Lower-case letters, digits and underscores, at most 40.
        unit: Any short text. A signal of your own is not converted.
        low: The least possible value.
        high: The greatest possible value.
        stale_after_s: For how long a sample counts when no newer one comes.
        control: Whether the driver's hands or feet move it, so that identity should use it.

    Examples:
        >>> Signal("battery_current", "A", -400, 400).unit
        'A'
    """

    name: str
    unit: str
    low: float
    high: float
    """A sample outside `low` to `high` is a fault of the sensor or the file."""
    stale_after_s: float = 8
    """How long a sample stands for the signal when no newer one comes."""
    vss_path: str | None = None
    discrete: bool = False
    control: bool = False
    """Only for a signal of the user's own. The catalogue's controls are in `features.controls`."""

    def __post_init__(self) -> None:
        if not _OWN_NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name[:50]!r} cannot name a signal: take up to 40 lower-case letters, "
                "digits and underscores, and no time or position"
            )
        if not (0 < len(self.unit) <= 20 and self.unit.isprintable()):
            raise ValueError(f'{self.name} needs a unit of up to 20 characters, or "1" for none')
        if not -_LARGEST <= self.low < self.high <= _LARGEST:
            raise ValueError(f"the range of {self.name} must be two finite numbers, low then high")
        if not 0 < self.stale_after_s <= 3600:
            raise ValueError(f"stale_after_s of {self.name} must be above 0, and at most 3600")

    @property
    def frozen_after_s(self) -> float | None:
        """How much driving without any change shows that the sensor or its logger has stuck."""
        return _FROZEN_AFTER_S.get(self.name)


# Cruise control holds a speed to the km/h for minutes. Pedals and gears may rest for ever.
_FROZEN_AFTER_S = {
    **dict.fromkeys(("speed", "gps_speed"), 600),
    **dict.fromkeys(("acceleration_x", "acceleration_y", "acceleration_z"), 300),
    **dict.fromkeys(("steering_angle", "roll_rate", "pitch_rate", "yaw_rate"), 300),
    **dict.fromkeys(("engine_speed", "gap", "lane_offset"), 120),
}


_CHASSIS = "Vehicle.Chassis."
_ENGINE = "Vehicle.Powertrain.CombustionEngine."


class _Catalogue(dict[str, Signal]):
    def __missing__(self, name: str) -> Signal:
        """Any other signal is the user's own. Its real unit and range are in its `Origin`."""
        return Signal(name, "1", -_LARGEST, _LARGEST)


CATALOGUE = _Catalogue(
    (signal.name, signal)
    for signal in (
        Signal("speed", "m/s", 0, 120, 8, "Vehicle.Speed"),
        Signal("gps_speed", "m/s", 0, 120, 8),
        Signal("pedal", "1", 0, 1, 8, _CHASSIS + "Accelerator.PedalPosition"),
        Signal("pedal_pressure", "Pa", 0, 5e6, 3),
        Signal("throttle", "1", 0, 1, 8, _ENGINE + "TPS"),
        Signal("brake", "1", 0, 1, 8, discrete=True),
        Signal("brake_pressure", "Pa", 0, 3e7, 3),
        Signal("engine_speed", "rad/s", 0, 2000, 8, _ENGINE + "Speed"),
        Signal("gear", "1", -1, 20, 8, "Vehicle.Powertrain.Transmission.CurrentGear", True),
        Signal("steering_angle", "rad", -20, 20, 3, _CHASSIS + "SteeringWheel.Angle"),
        Signal("steering_rate", "rad/s", -40, 40, 3),
        Signal("acceleration_x", "m/s²", -30, 30, 3, "Vehicle.Acceleration.Longitudinal"),
        Signal("acceleration_y", "m/s²", -30, 30, 3, "Vehicle.Acceleration.Lateral"),
        # Without gravity.
        Signal("acceleration_z", "m/s²", -30, 30, 3, "Vehicle.Acceleration.Vertical"),
        Signal("roll_rate", "rad/s", -5, 5, 3, "Vehicle.AngularVelocity.Roll"),
        Signal("pitch_rate", "rad/s", -5, 5, 3, "Vehicle.AngularVelocity.Pitch"),
        Signal("yaw_rate", "rad/s", -5, 5, 3, "Vehicle.AngularVelocity.Yaw"),
        Signal("gap", "m", 0, 300, 1),
        # Own speed minus the leader's.
        Signal("closing_speed", "m/s", -70, 70, 1),
        Signal("lane_offset", "m", -5, 5, 1),
        Signal("lane_heading", "rad", -1.6, 1.6, 1),
        Signal("lane_width", "m", 1, 8, 1),
        Signal("speed_limit", "m/s", 0, 70, 120, discrete=True),
        # 0 town, 1 secondary road, 2 motorway.
        Signal("road_type", "1", 0, 2, 120, discrete=True),
        Signal("cruise_active", "1", 0, 1, 8, "Vehicle.ADAS.CruiseControl.IsActive", True),
        # The cabin's air: relative humidity, and quality from foul at 0 to fresh at 1.
        Signal("humidity", "1", 0, 1, 60),
        Signal("air_quality", "1", 0, 1, 60),
        # Outside minus inside.
        Signal("temperature_difference", "K", -80, 80, 60),
        # 0 to the feet, 0.5 to the face, 1 to the windscreen.
        Signal("airflow_direction", "1", 0, 1, 60),
        # The share of cabin air that the driver has chosen by hand; NaN while it is automatic.
        Signal("recirculation_setting", "1", 0, 1, 60, discrete=True),
        # OBD-II's calculated load: the share of the torque that the engine could give at its speed.
        Signal("engine_load", "1", 0, 1, 8),
        # An electric car's drive. Both are negative while it recovers energy.
        Signal("power", "W", -1e6, 2e6, 8),
        Signal("motor_torque", "Nm", -2e4, 2e4, 8),
    )
)


@cache
def plug_in_signals() -> dict[str, Signal]:
    """The signals that installed packages declare, each by an entry point that is a `Signal`."""
    from importlib.metadata import entry_points

    found: dict[str, Signal] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        signal = entry.load()
        if not isinstance(signal, Signal) or signal.name in CATALOGUE:
            raise DriveprintError(f"{entry.value}: this must be a Signal with a name of its own")
        if found.setdefault(signal.name, signal) != signal:
            raise DriveprintError(f"two plug-ins declare {signal.name} differently; uninstall one")
    return found
