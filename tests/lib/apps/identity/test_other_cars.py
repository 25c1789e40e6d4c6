"""The same defaults on other signals and rates, and with sensors that fail."""

import numpy as np
import pytest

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
    if (signal, fault) != ("speed", "zero"):
        assert f"{signal} is missing" in {decision["reason"] for decision in decisions}


def test_a_brief_dropout_costs_only_its_own_seconds(town):
    signals = town.signals("Ada", 9)
    whole = town.decided(town.trip_of(signals), town.model(*FAMILY))[-1]
    signals["engine_speed"][::300] = np.nan
    last = town.decided(town.trip_of(signals), town.model(*FAMILY))[-1]
    assert last["driver"] == "Ada"
    assert 0.85 * whole["evidence_s"] < last["evidence_s"] < whole["evidence_s"]


@pytest.mark.parametrize("person", ["Ada", "Rex"])
def test_a_slower_logger_gives_neither_a_name_nor_an_alarm(town, person):
    trip = town.trip_of(town.signals(person, 9), rates_hz={"pedal": 0.2})
    decisions = town.decided(trip, town.model(*FAMILY))
    assert {decision["status"] for decision in decisions} == {"undecided"}
    assert decisions[-1]["confidence"] == 0
    assert "record pedal at different rates" in decisions[-1]["reason"]


def test_another_fast_enough_logger_gives_a_name_but_no_alarm(town):
    def last(person):
        signals = town.signals(person, 9)
        trip = town.trip_of(signals, rates_hz=dict.fromkeys(signals, 1))
        return town.decided(trip, town.model(*FAMILY))[-1]

    assert last("Ada")["driver"] == "Ada"
    assert last("Rex")["status"] == "undecided"


def test_a_first_motorway_trip_is_no_stranger(town):
    signals = town.signals("Ada", 9)
    signals["speed"] += 22
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert_harmless(decisions, "Ada")
    assert "this is faster than the enrolled trips" in {
        decision["reason"] for decision in decisions
    }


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
