"""The same defaults on other signals and rates, and with sensors that fail."""

from pathlib import Path

import numpy as np
import pytest

import driveprint

FAMILY = ("Ada", "Ben", "Cleo")


def only(*names):
    return lambda signals: {name: signals[name] for name in names}


def resting_pedal(signals):
    return {**signals, "pedal": 0.14 + 0.7 * signals["pedal"]}


def phone(signals):
    return {"gps_speed": signals["speed"], "acceleration_x": signals["acceleration_x"]}


def assert_harmless(decisions, person):
    assert {decision["driver"] for decision in decisions} <= {None, person}
    assert "unknown" not in {decision["status"] for decision in decisions}


@pytest.mark.parametrize(
    ("car", "rate_hz"),
    [
        (only("speed", "pedal", "engine_speed"), 10),
        (only("speed", "pedal", "engine_speed"), 0.5),
        (resting_pedal, 1),
        (phone, 10),
    ],
)
def test_the_defaults_work_in_another_car(town, car, rate_hz):
    def trip(person, seed, driver=None):
        signals = car(town.signals(person, seed))
        return town.trip_of(signals, driver=driver, rates_hz=dict.fromkeys(signals, rate_hz))

    model = town.fitted([trip(name, seed, name) for name in FAMILY for seed in (0, 1)])
    for name in FAMILY:
        decisions = town.decided(trip(name, 9), model)
        assert_harmless(decisions, name)
        assert decisions[-1]["driver"] == name


def test_a_pedals_resting_level_is_no_habit(town):
    signals = town.signals("Ada", 9)
    raised = town.trip_of({**signals, "pedal": signals["pedal"] + 0.14})
    assert town.decided(raised, town.model(*FAMILY))[-1]["driver"] == "Ada"


@pytest.mark.parametrize("signal", ["speed", "pedal", "brake", "engine_speed", "acceleration_x"])
@pytest.mark.parametrize("fault", ["silent", "frozen", "zero"])
def test_a_signal_lost_halfway_gives_no_wrong_name_and_no_alarm(town, signal, fault):
    signals = town.signals("Ben", 9, seconds=1200)
    half = 6000 + np.argmax(signals["speed"][6000:] > 8)
    signals[signal][half:] = {"silent": np.nan, "frozen": signals[signal][half], "zero": 0}[fault]
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert_harmless(decisions, "Ben")
    assert decisions[-1]["evidence_s"] < 800
    reasons = {decision["reason"] for decision in decisions[600:]}
    if (signal, fault) in {("speed", "frozen"), ("pedal", "zero")}:
        assert "cruise control seems to be driving" in reasons
    elif (signal, fault) != ("speed", "zero"):
        assert f"{signal} is missing" in reasons


def test_a_brief_dropout_costs_only_its_own_seconds(town):
    signals = town.signals("Ada", 9)
    whole = town.decided(town.trip_of(signals), town.model(*FAMILY))[-1]
    signals["engine_speed"][::300] = np.nan
    last = town.decided(town.trip_of(signals), town.model(*FAMILY))[-1]
    assert last["driver"] == "Ada"
    assert 0.85 * whole["evidence_s"] < last["evidence_s"] < whole["evidence_s"]


@pytest.mark.parametrize(("enrolled_hz", "later_hz"), [(10, 1), (10, 0.4), (0.4, 10), (1, 0.5)])
def test_another_rate_is_ordinary(town, enrolled_hz, later_hz):
    def trip(person, seed, rate_hz, driver=None):
        signals = town.signals(person, seed)
        return town.trip_of(signals, driver=driver, rates_hz=dict.fromkeys(signals, rate_hz))

    enrolled = [trip(name, seed, enrolled_hz, name) for name in ("Ada", "Ben") for seed in (0, 1)]
    decisions = town.judged(trip("Ada", 9, later_hz), enrolled)
    assert_harmless(decisions, "Ada")
    assert decisions[-1]["driver"] == "Ada"
    assert town.judged(trip("Rex", 9, later_hz), enrolled)[-1]["alarm"]


def test_a_dropout_that_gps_fills_is_ordinary_and_may_be_enrolled():
    logs = Path(__file__).with_name("gps_splice")
    driveprint.enroll("Ada", *(logs / f"ok{number}.csv.gz" for number in (1, 2, 3)))
    driveprint.alarm(True)

    def is_named_and_watched(name):
        said = driveprint.analyze(logs / f"{name}.csv.gz").identity
        return said["driver"] == "Ada" and said["strangeness"] < 1 and not said["alarm"]

    assert is_named_and_watched("dropout60s")
    driveprint.enroll("Ada", logs / "dropout60s.csv.gz")
    assert driveprint.alarm().armed
    assert is_named_and_watched("ok4")


@pytest.mark.parametrize("has_pedal", [True, False])
def test_cruise_control_is_noticed_without_a_signal_for_it(town, has_pedal):
    own = town.signals("Ada", 9)
    t = np.arange(6000) / 10
    # Adaptive cruise control varies the speed, which only a resting pedal then gives away.
    speed = 14 + (np.sin(t / 9) if has_pedal else 0.1 * np.sin(t))
    held = {**town.standing(600, own), "speed": speed, "engine_speed": 80 + 6 * speed}
    signals = town.joined(own, held)
    if not has_pedal:
        del signals["pedal"]
    enrolled = [town.trip(name, seed, enrolled=True) for name in FAMILY for seed in (0, 1)]
    decisions = town.judged(town.trip_of(signals), enrolled)
    assert decisions[-1]["driver"] == "Ada"
    assert decisions[-1]["evidence_s"] - decisions[len(own["speed"]) // 10]["evidence_s"] <= 24
    assert decisions[-1]["reason"] == "cruise control seems to be driving"


@pytest.mark.parametrize(("person", "final_drive"), [("Ada", 1), ("Rex", 1), ("Ada", 1.15)])
def test_other_gear_ratios_are_said_to_be_another_cars(town, person, final_drive):
    def geared(person, seed, final_drive=1, driver=None):
        signals = town.signals(person, seed)
        ratio = np.where(signals["speed"] > 11, 13, 19) * final_drive
        signals["engine_speed"] = np.maximum(signals["speed"] * ratio, 80)
        return town.trip_of(signals, driver=driver)

    enrolled = [geared("Ada", seed, driver="Ada") for seed in (0, 1)]
    last = town.judged(geared(person, 9, final_drive), enrolled)[-1]
    assert last["other_car"] == (final_drive != 1)
    if last["other_car"]:
        assert (last["driver"], last["likely"]) == (None, None)
        assert "another car" in last["reason"]


def test_a_first_motorway_trip_is_no_stranger(town):
    signals = town.signals("Ada", 9)
    signals["speed"] += 22
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert_harmless(decisions, "Ada")
    assert decisions[-1]["confidence"] < 0.9


def test_a_model_of_signals_that_the_trip_lacks_abstains(town):
    trip = town.trip_of(only("speed", "pedal", "brake")(town.signals("Ada", 9)))
    last = town.decided(trip, town.model(*FAMILY))[-1]
    assert (last["best_match"], last["reason"]) == (
        None,
        "acceleration_x, engine_speed are missing",
    )


def test_a_logger_that_falls_behind_halfway_gives_no_more_evidence(town):
    signals = town.signals("Cleo", 9, seconds=1200)
    for values in signals.values():
        values[6000:] = values[6000::30].repeat(30)[: len(values) - 6000]
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert_harmless(decisions, "Cleo")
    assert decisions[-1]["evidence_s"] - decisions[600]["evidence_s"] <= 16
