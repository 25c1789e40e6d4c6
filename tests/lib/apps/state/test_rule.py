from pathlib import Path

import numpy as np
import pytest

import driveprint
from driveprint.apps.state import STATES, DrivingState

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize("lost", [(), ("lane_offset", "gap"), ("lane_offset", "gap", "yaw_rate")])
@pytest.mark.parametrize("state", STATES)
def test_each_state_is_named_with_no_training(moody, decide, state, lost):
    signals = moody.signals([(state, 200)], 50)
    last = decide(moody.trip({n: own for n, own in signals.items() if n not in lost}), [])[-1]
    assert (last["state"], last["judged_by"], last["model"]) == (state, "rule", None)
    assert last["alert"] == (None if state == "normal" else state)


def test_steering_in_town_is_not_taken_for_drowsiness(moody, decide):
    signals = moody.signals([("drowsy", 500)], 51)
    signals["speed"] -= np.interp(np.arange(5000), [2000, 2300], [0, 14])
    decisions = decide(moody.trip(signals), [])
    assert decisions[190]["alert"] == "drowsy"
    last = decisions[-1]
    assert (last["state"], last["alert"], last["scores"]["drowsy"]) == ("normal", None, None)
    assert "above 65 km/h" in last["not_measured"]["drowsy"]
    assert "aggressive" not in {decision["state"] for decision in decisions}


def test_aggression_is_judged_from_a_plain_obd_log_and_drowsiness_is_not():
    summary = driveprint.analyze(CASES / "wild-obd.csv").state
    assert [alert["alert"] for alert in summary["alerts"]] == ["aggressive"]
    assert summary["seconds"]["aggressive"] > 500
    assert summary["judged_by"].keys() == {"rule"}
    assert summary["seconds"]["drowsy"] is summary["unusual_s"] is None
    assert summary["not_measured"]["drowsy"] == "nothing shows the steering"
    assert "built-in rule" in DrivingState().describe_summary(summary)


def test_a_log_too_slow_for_anything_has_no_zeros(moody, decide):
    trip = moody.trip({"speed": moody.signals([("normal", 200)])["speed"]}, rates_hz={"speed": 0.2})
    summary = DrivingState().summarize(decide(trip, []))
    assert {*summary["seconds"].values(), *summary["events"].values()} == {None}
    assert summary["not_measured"].keys() == {*STATES, *summary["events"], "unusual"}
    assert DrivingState().describe_summary(summary).startswith("not judged (needs speed at least")


def test_harsh_braking_is_counted_or_else_said_to_be_unmeasured():
    quick, slow = (driveprint.analyze(CASES / f"harsh-{n}.csv").state for n in ("1hz", "2s"))
    assert quick["events"] == {
        "harsh_braking": 10,
        "harsh_acceleration": 0,
        "harsh_cornering": None,
    }
    assert slow["events"]["harsh_braking"] is None
    assert "at least every 1.25 s" in slow["not_measured"]["harsh_braking"]


def test_wild_driving_is_unusual_beside_enrolled_obd_logs(moody, tmp_path):
    def in_traffic(seed):
        t = np.arange(9000) / 10
        speed = 25 + 3 * np.sin(t / 4 + seed) * (np.sin(t / 60) > 0)
        return moody.table(tmp_path / f"{seed}.csv", {"speed": speed})

    driveprint.enroll("Ann", in_traffic(0))
    assert driveprint.analyze(CASES / "wild-obd.csv").state["unusual_s"] > 500
    assert driveprint.analyze(in_traffic(1)).state["unusual_s"] == 0


@pytest.mark.slow
def test_wild_driving_is_unusual_beside_a_real_owners_trips(real_data):
    driveprint.enroll("Owner", *sorted((real_data / "owners/kit").glob("*.*"))[:10])
    assert driveprint.analyze(CASES / "wild-obd.csv").state["unusual_s"] > 500
