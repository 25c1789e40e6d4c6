"""The catalogue: every signal that Driveprint knows, in SI units.

Axes follow ISO 8855: x forward, y to the left, z up, so a left turn is positive.
Positions are absent on purpose: they never leave a reader.
"""

from dataclasses import dataclass

STANDSTILL_SPEED = 0.5


@dataclass(frozen=True)
class Signal:
    name: str
    unit: str
    low: float
    high: float
    """A sample outside `low` to `high` is a fault of the sensor or the file."""
    stale_after_s: float
    """How long a sample stands for the signal when no newer one comes."""
    vss_path: str | None = None
    discrete: bool = False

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

CATALOGUE = {
    signal.name: signal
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
}
