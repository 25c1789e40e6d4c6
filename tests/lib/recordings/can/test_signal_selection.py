import math

import numpy as np
import pytest

HEAD = 'VERSION ""\nBS_:\nBU_: CAR\n'
SECONDS = np.arange(200) / 10
SPEED_KMH = 50 + 20 * np.sin(SECONDS / 2)
FORWARD = 10 / 3.6 * np.cos(SECONDS / 2)


def car(*messages, bus="can0"):
    """A DBC and its log. A message is a dictionary of (name, unit) to values, 16 bits each."""
    dbc, lines = HEAD, []
    for number, signals in enumerate(messages, 256):
        dbc += f"BO_ {number} M{number - 256}: {2 * len(signals)} CAR\n"
        for place, (name, unit) in enumerate(signals):
            dbc += f' SG_ {name} : {16 * place}|16@1- (0.01,0) [0|0] "{unit}" CAR\n'
        columns = [np.broadcast_to(values, SECONDS.shape) * 100 for values in signals.values()]
        for t, row in zip(SECONDS, np.column_stack(columns).round().astype("<i2"), strict=True):
            lines.append((t, f"({t:.1f}) {bus} {number:03X}#{row.tobytes().hex()}\n"))
    return dbc, "".join(line for _, line in sorted(lines))


def sources(recording):
    return {signal: origin.source for signal, origin in recording.origins.items()}


def test_a_clear_dbc_needs_no_mapping(read):
    wheels = {(f"WhlSpd_{corner}", "km/h"): SPEED_KMH for corner in ("FL", "FR", "RL", "RR")}
    dbc, log = car(
        wheels,
        {("VehicleSpeed", "km/h"): SPEED_KMH * 1.03, ("CruiseSetSpeed", "km/h"): 100},
        {("LongAccel", "m/s^2"): -FORWARD, ("YawRate", "deg/s"): 3, ("YawRateOffset", "deg/s"): 0},
    )
    recording = read(log, dbc=dbc)
    assert sources(recording) == {
        "speed": "mean of M0.WhlSpd_FL, M0.WhlSpd_FR, M0.WhlSpd_RL, M0.WhlSpd_RR",
        "acceleration_x": "M2.LongAccel",
        "yaw_rate": "M2.YawRate",
    }
    np.testing.assert_allclose(recording.samples["acceleration_x"].values, FORWARD, atol=0.01)
    assert sources(read(log, recording.traffic.mapping, dbc)) == sources(recording)


def test_cryptic_signals_that_move_together_in_kmh_are_the_speed(read):
    dbc, log = car({("SP1", "km/h"): SPEED_KMH, ("VXF", "km/h"): SPEED_KMH, ("VM", "km/h"): 90})
    assert sources(read(log, dbc=dbc)) == {"speed": "M0.SP1"}


def test_speeds_that_disagree_are_not_guessed_between(read, refusal):
    dbc, log = car({("SpeedA", "km/h"): SPEED_KMH, ("SpeedB", "km/h"): SPEED_KMH / 2})
    message = refusal(log, dbc=dbc)
    assert "M0.SpeedA or M0.SpeedB" in message
    assert sources(read(log, message.split("such as: ")[1], dbc)) == {"speed": "M0.SpeedA"}


def test_the_line_that_settles_a_unit_adds_to_the_proposal(read):
    dbc, log = car({("Speed", "km/h"): SPEED_KMH, ("YawRate", ""): 9})
    (warning,) = read(log, dbc=dbc).warnings
    settled = read(log, warning.split("such as: ")[1], dbc)
    assert (settled.samples.keys(), settled.warnings) == ({"speed", "yaw_rate"}, [])
    assert settled.samples["yaw_rate"].values[0] == pytest.approx(math.radians(9))


def test_a_sign_may_be_a_flag_of_its_own(read):
    dbc, log = car({("Speed", "km/h"): 5, ("Turn", "rad"): 2, ("Right", ""): SECONDS >= 0.1})
    recording = read(log, 'steering_angle = { source = "Turn", sign = "Right" }', dbc)
    assert recording.samples["steering_angle"].values[:2].tolist() == [2, -2]


def test_another_cars_dbc_says_that_it_does_not_match(refusal):
    dbc, log = car(*[{("Speed", "km/h"): 5}] * 10)
    assert "matches none of the 10 ids" in refusal(log.replace(" 10", " 20"), dbc=dbc)
    by_chance = log.replace(" 10", " 20").replace(" 200#", " 100#")
    assert "matches only 1 of the 10 ids" in refusal(by_chance, dbc=dbc)


@pytest.mark.parametrize("other_is_gateway", [False, True])
def test_of_several_buses_the_one_that_the_dbc_describes_is_read(read, other_is_gateway):
    dbc, log = car({("Speed", "m/s"): 5}, {("Other", ""): 1}, bus="body")
    radar = "(0.0) radar 100#E803\n" + "".join(f"(0.0) radar 30{n}#00\n" for n in range(5))
    other = "(0.0) copy 100#F401\n(0.0) copy 101#6400\n" if other_is_gateway else radar
    assert set(read(other + log, dbc=dbc).samples["speed"].values) == {5}


@pytest.mark.parametrize("declared", ["", 'BA_ "ProtocolType" "J1939";\n'])
def test_j1939_matches_by_group_and_follows_the_unit_that_has_the_value(read, declared):
    dbc = (
        f"{HEAD}BO_ {0x98FEF1FE} CCVS1: 8 X\n"
        ' SG_ WheelBasedVehicleSpeed : 8|16@1+ (0.00390625,0) [0|250] "km/h" X\n'
        ' SG_ BrakeSwitch : 28|2@1+ (1,0) [0|3] "" X\n' + declared
    )
    frames = ["18FEF117#FFFFFFDFFFFFFFFF", "0CFEF100#FF0024FFFFFFFFFF", "18FEF131#FF0001FFFFFFFFFF"]
    frames += ["18FEF100#FF0048FFFFFFFFFF", "18FEF200#FF0010FFFFFFFFFF"]
    recording = read("".join(f"({n}.0) can0 {frame}\n" for n, frame in enumerate(frames)), dbc=dbc)
    assert recording.samples["speed"].values.tolist() == [10, 20]
    assert recording.samples["brake"].values.tolist() == [1]
    assert (len(recording.traffic.ids_seen), len(recording.traffic.ids_in_dbc)) == (5, 4)


def test_a_preset_takes_the_first_of_its_choices_that_is_sent(read):
    def message(number, name, *signals):
        lines = (
            f' SG_ {s} : {8 * n}|8@1+ (0.005,0) [0|0] "kph" X\n' for n, s in enumerate(signals)
        )
        return f"BO_ {number} {name}: 4 X\n" + "".join(lines)

    dbc = (
        message(1, "WHEEL_SPEEDS", *(f"WHEEL_SPEED_{c}" for c in ("FL", "FR", "RL", "RR")))
        + message(2, "STEER_ANGLE_SENSOR", "STEER_ANGLE", "STEER_FRACTION")
        + message(3, "GAS_PEDAL", "GAS_PEDAL")
        + message(4, "GAS_PEDAL_HYBRID", "GAS_PEDAL")
    )
    recording = read("(1.0) can0 001#01010101\n(1.0) can0 004#64000000\n", dbc=dbc)
    assert recording.samples["pedal"].values.tolist() == [0.5]
