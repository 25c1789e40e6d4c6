import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.apps.base import Frame
from driveprint.apps.current_driver import CurrentDriver
from driveprint.apps.identity import Identity
from driveprint.codec import encode
from driveprint.extraction import TripExtractor
from driveprint.pipeline import TripDecider, on_model
from driveprint.recordings.trip import Trip

FAMILY = ("Ada", "Ben", "Cleo")


def statuses(decisions):
    return {decision["status"] for decision in decisions}


@pytest.mark.parametrize("person", FAMILY)
def test_evidence_builds_until_the_driver_is_named(town, person):
    decisions = town.decided(town.trip(person, 9), town.model(*FAMILY), armed=True)
    assert (decisions[0]["status"], decisions[0]["best_match"]) == ("undecided", None)
    assert decisions[30]["confidence"] < 0.9 < decisions[-1]["confidence"]
    assert {decision["driver"] for decision in decisions} == {None, person}
    assert decisions[-1]["driver"] == person
    assert not any(decision["alarm"] for decision in decisions)


@pytest.mark.parametrize("household", [("Ada",), FAMILY])
@pytest.mark.parametrize("armed", [False, True])
def test_a_stranger_is_unknown_and_raises_the_alarm_only_if_armed(town, household, armed):
    decisions = town.decided(town.trip("Rex", 9), town.model(*household), armed=armed)
    last = decisions[-1]
    assert (last["status"], last["driver"], last["alarm"]) == ("unknown", None, armed)
    assert last["best_match"] in household
    assert last["strangeness"] > 1
    assert "known" not in statuses(decisions)


def test_enrolling_somebody_new_raises_no_alarm(town):
    trip = town.trip("Rex", 9)
    enrolling = Trip(msgspec.structs.replace(trip.info, driver="Rex"), trip.signals)
    decisions = town.decided(enrolling, town.model(*FAMILY), armed=True)
    assert decisions[-1]["status"] == "unknown"
    assert not any(decision["alarm"] for decision in decisions)


def test_a_lone_owner_is_named_without_anybody_elses_data(town):
    assert town.decided(town.trip("Ada", 9), town.model("Ada"))[-1]["driver"] == "Ada"


@pytest.mark.parametrize("household", [("Ada",), FAMILY])
def test_nobody_is_unknown_until_trips_can_be_held_out(town, household):
    decisions = town.decided(town.trip("Rex", 9), town.model(*household, trips=1), armed=True)
    assert statuses(decisions) == {"undecided"}
    assert "needed" in decisions[-1]["reason"]


def test_the_reference_population_is_never_named(town):
    reference = [(name, town.trip(name, seed)) for name in ("Ben", "Dov") for seed in (0, 1)]
    model = town.fitted([town.trip("Ada", seed, enrolled=True) for seed in (0, 1)], reference)
    decisions = town.decided(town.trip("Ben", 9), model)
    assert decisions[-1]["status"] == "unknown"
    assert b"Ben" not in encode(decisions)
    assert b"Dov" not in encode(model)
    assert town.decided(town.trip("Ada", 9), model)[-1]["driver"] == "Ada"


def test_only_candidates_are_named(town):
    trip, model = town.trip("Ben", 9), town.model(*FAMILY)
    assert town.decided(trip, model, candidates=["ben", "Ada"])[-1]["driver"] == "Ben"
    last = town.decided(trip, model, candidates=["Ada"])[-1]
    assert (last["status"], list(last["evidence"])) == ("unknown", ["Ada"])


def test_candidates_who_are_not_enrolled_admit_nobody(town):
    made = town.decided(town.trip("Ben", 9), town.model(*FAMILY), candidates=["Zoe"], armed=True)
    assert {decision["best_match"] for decision in made} == {None}
    assert made[-1]["alarm"]
    assert "candidate" in made[-1]["reason"]


def test_a_newcomers_first_trip_leaves_the_alarm_watching(town):
    trips = [town.trip("Ada", seed, enrolled=True) for seed in (0, 1)]
    model = town.fitted([*trips, town.trip("Cleo", 0, enrolled=True, seconds=150, top_speed=5)])
    assert town.decided(town.trip("Rex", 9), model, armed=True)[-1]["alarm"]


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [("Ada", "Ben", "Ben"), ("Ada", "Rex", None), ("Rex", "Ada", "Ada")],
)
def test_a_change_of_driver_at_a_stop_is_noticed(town, first, second, ending):
    before = town.signals(first, 9, seconds=1500)
    trip = town.trip_of(town.joined(before, town.standing(40, before), town.signals(second, 8)))
    decisions = town.decided(trip, town.model(*FAMILY))
    assert decisions[1400]["status"] == ("unknown" if first == "Rex" else "known")
    last = decisions[-1]
    assert (last["driver"], last["status"]) == (ending, "known" if ending else "unknown")
    assert last["driver_changes"] == 1
    assert last["evidence_s"] < 800


def test_a_stop_alone_is_no_change_of_driver(town):
    before = town.signals("Ada", 9)
    trip = town.trip_of(town.joined(before, town.standing(200, before), town.signals("Ada", 8)))
    decisions = town.decided(trip, town.model(*FAMILY))
    assert {(d["driver"], d["driver_changes"]) for d in decisions[600:]} == {("Ada", 0)}


def test_cruise_control_gives_no_evidence_and_the_name_holds(town):
    own, machine = town.signals("Ada", 9), town.signals("Rex", 9)
    signals = town.joined(own, machine)
    signals["cruise_active"] = 1.0 * (np.arange(len(signals["speed"])) >= len(own["speed"]))
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert decisions[-1]["driver"] == "Ada"
    assert decisions[-1]["evidence_s"] == decisions[len(own["speed"]) // 10]["evidence_s"]
    assert decisions[-1]["reason"] == "cruise control is driving"


def test_seconds_that_the_core_missed_are_left_out(town):
    app, trip = Identity(), town.trip("Ada", 9, seconds=100)
    features = app.extractor(trip.info).push(trip.signals)
    decider, frame = (
        app.decider(trip.info, town.model(*FAMILY)),
        Frame(range(len(features)), features),
    )
    decisions = decider.decide(frame, [None for _ in decider.ask(frame)])
    assert {decision["evidence_s"] for decision in decisions} == {0}
    assert "the core did not answer in time" in {decision["reason"] for decision in decisions}


@pytest.fixture(scope="module")
def eventful(town):
    """With a dropout, a stuck pedal, a stop and a change of driver."""
    before = town.signals("Ada", 9, seconds=400)
    signals = town.joined(before, town.standing(40, before), town.signals("Ben", 8, seconds=500))
    signals["engine_speed"][1000:1100] = np.nan
    signals["pedal"][-1500:] = 0.2
    trip = town.trip_of(signals)
    return trip, town.decided(trip, town.model(*FAMILY))


@settings(max_examples=6)
@given(lengths_s=st.lists(st.floats(0.6, 90), min_size=1, max_size=5))
def test_decisions_are_the_same_bytes_however_a_trip_is_cut(town, eventful, lengths_s):
    (trip, whole), apps = eventful, [Identity()]
    extractor = TripExtractor(trip.info, apps)
    decider = TripDecider(trip.info, apps, {"identity": town.model(*FAMILY)})
    decisions, start_us = [], 0
    while start_us < trip.signals.until_us:
        length_us = round(lengths_s[start_us % len(lengths_s)] * 1e6)
        block = trip.signals.between(start_us, min(start_us + length_us, trip.signals.until_us))
        decisions += on_model(decider.push(extractor.push(block)))
        start_us += length_us
    assert whole[-1]["driver_changes"] == 1
    assert encode(decisions) == encode(whole)


def test_a_trips_summary_remembers_the_alarm(town):
    before = town.signals("Rex", 9)
    trip = town.trip_of(town.joined(before, town.standing(40, before), town.signals("Ada", 8)))
    app, decisions = Identity(), town.decided(trip, town.model(*FAMILY), armed=True)
    said = app.describe_summary(app.summarize(decisions))
    assert said.startswith("Ada (")
    assert said.endswith("the driver changed at a stop; the alarm was raised")
    assert "ALARM: a stranger is driving" in set(map(app.describe, decisions))


@pytest.mark.parametrize("seconds", [30, 700])
def test_a_summary_gives_the_verdicts_reason_and_not_the_last_seconds(town, seconds):
    signals = {name: own[: 10 * (seconds + 20)] for name, own in town.signals("Ada", 9).items()}
    signals["engine_speed"][-200:] = np.nan
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert decisions[-1]["reason"] == "engine_speed is missing"
    reason = Identity().summarize(decisions)["reason"]
    assert reason == (None if seconds == 700 else "too little driving so far")


def test_a_dropped_second_is_passed_over_in_silence(town):
    signals = town.signals("Ada", 9)
    signals["engine_speed"][2000:2010] = np.nan
    decisions = town.decided(town.trip_of(signals), town.model(*FAMILY))
    assert not any("missing" in (decision["reason"] or "") for decision in decisions)


@pytest.mark.parametrize("person", FAMILY)
def test_a_likely_name_comes_before_the_known_one(town, person):
    decisions = town.decided(town.trip(person, 9), town.model(*FAMILY))
    likely, known = ([d[key] for d in decisions].index(person) for key in ("likely", "driver"))
    assert likely < min(known, 150)
    assert {decision["likely"] for decision in decisions[likely:]} == {person}


def test_a_likely_name_is_withdrawn_when_the_evidence_turns(town):
    before = town.signals("Ada", 9, seconds=120)
    trip = town.trip_of(town.joined(before, town.signals("Rex", 8)))
    decisions = town.decided(trip, town.model(*FAMILY))
    assert decisions[120]["likely"] == "Ada"
    assert decisions[-1]["likely"] is None


def test_other_apps_follow_the_likely_name(town):
    decisions = town.decided(town.trip("Ben", 9), town.model(*FAMILY))
    frame = Frame(range(len(decisions)), np.empty(0), {"identity": decisions})
    followed = [occupant.name for occupant in CurrentDriver(None).occupants(frame)]
    assert followed == [decision["likely"] for decision in decisions]
