import numpy as np
import pytest

from driveprint.apps.state import DrivingState


def events(decisions):
    return [(decision["t"], event) for decision in decisions for event in decision["events"]]


def test_each_harsh_manoeuvre_is_told_once(moody, decide):
    signals = moody.signals([("normal", 100)])
    signals["acceleration_x"][201:240] = -4.5
    signals["acceleration_x"][401:430] = 3
    signals["yaw_rate"][601:650] = -0.2
    decisions, app = decide(moody.trip(signals), []), DrivingState()
    expected = [(21, "harsh_braking"), (41, "harsh_acceleration"), (61, "harsh_cornering")]
    assert events(decisions) == expected
    assert app.describe(decisions[21]) == "harsh braking"
    summary = app.summarize(decisions)
    assert "harsh braking × 1" in app.describe_summary(summary)


@pytest.mark.parametrize(
    ("speeds", "rate_hz", "expected"),
    [
        ([25] * 9 + [21, 17, 13] + [12] * 9, 1, [(10, "harsh_braking")]),
        ([25] * 9 + [23, 21, 19, 17, 15] + [13] * 9, 0.2, []),
        ([0] * 9 + [25] * 9, 1, []),
        ([16] * 9 + [8] * 9, 1, []),
    ],
    ids=["hard stop", "slow logger", "first fix", "dropout"],
)
def test_speed_alone_shows_only_real_harshness(moody, decide, speeds, rate_hz, expected):
    trip = moody.trip({"speed": np.repeat(speeds, 10)}, rates_hz={"speed": rate_hz})
    assert events(decide(trip, [])) == expected


def test_a_pothole_is_no_harsh_braking(moody, decide):
    signals = moody.signals([("normal", 30)])
    signals["acceleration_x"][100] = -20
    assert events(decide(moody.trip(signals), [])) == []


def test_driving_is_unusual_beside_the_drivers_own_enrolled_trips(moody, decide):
    def enrolled(mood, driver):
        return [(moody.trip(moody.signals([(mood, 400)], 1), driver=driver), [])]

    signals = moody.signals([("normal", 100), ("drowsy", 100)], 2)
    decisions = decide(moody.trip(signals), enrolled("normal", "Ann"))
    assert not any(decision["unusual"] for decision in decisions[:100])
    assert {decision["unusual_in"] for decision in decisions[130:]} == {"weave"}

    both = enrolled("normal", "Ann") + enrolled("drowsy", "Ben")
    assert decide(moody.trip(signals, driver="Ann"), both)[-1]["unusual"]
    assert not decide(moody.trip(signals, driver="Ben"), both)[-1]["unusual"]
    assert not decide(moody.trip(signals, driver="Ann", vehicle="van"), both)[-1]["unusual"]
