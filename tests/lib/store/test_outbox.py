import time
from dataclasses import replace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import driveprint
from driveprint.apps.base import ALARM, Alert
from driveprint.apps.identity import Identity
from driveprint.events import NotableChanges, trip_event
from driveprint.recordings.trip import TripInfo
from driveprint.store.outbox import KEPT_S, Outbox
from driveprint.store.store import Store
from driveprint_trainer.event_log import EventLog

TRIP = TripInfo("a1", "van", {}, started_at="2026-03-14T09:00:00+01:00")
VERDICTS = {
    "?": {"status": "undecided", "driver": None, "alarm": False},
    "A": {"status": "known", "driver": "Ada", "alarm": False},
    "!": {"status": "unknown", "driver": None, "alarm": True},
}


def events(verdicts, first=0):
    """As a service finds them that joins the trip at second `first`."""
    changes = NotableChanges([Identity()])
    seconds = list(enumerate(verdicts))[first:]
    found = ((t, changes.of({"app": "identity", **VERDICTS[each]})) for t, each in seconds)
    return [trip_event(TRIP, float(t), notable) for t, notables in found for notable in notables]


@pytest.fixture
def outbox(store):
    (outbox := Outbox(store)).set_sinks(["one"])
    return outbox


def test_an_alarm_is_one_event_however_its_evidence_wavers():
    found = events("??!!?!??!AA?A")
    assert [(each.t, each.kind) for each in found] == [
        (2, "alarm"),
        (9, "alarm_ended"),
        (9, "driver"),
    ]
    assert found[0].time == "2026-03-14T09:00:02+01:00"


@given(st.text("?A!", max_size=30), st.integers(0, 30))
def test_neither_a_restart_nor_a_second_sending_repeats_an_event(verdicts, cut):
    with Store.in_memory() as store:
        (outbox := Outbox(store)).set_sinks(["one"])
        outbox.add(events(verdicts[:cut]))
        outbox.add(events(verdicts[:cut], cut // 2))
        outbox.add(events(verdicts))
        assert outbox.add(events(verdicts, cut)) == []
        assert [event for _, event in outbox.waiting("one")] == events(verdicts)


def test_a_new_sink_starts_now_and_a_returning_one_where_it_stopped(outbox):
    first, *later = events("!A")
    outbox.add([first])
    outbox.set_sinks(["two"])
    outbox.add(later)
    assert [event for _, event in outbox.waiting("two")] == later
    outbox.set_sinks(["one", "two"])
    outbox.mark_delivered("two", outbox.waiting("two")[-1][0])
    assert outbox.behind() == ["one"]
    assert [event for _, event in outbox.waiting("one")] == [first, *later]


def test_nothing_is_stored_without_a_sink(store):
    Outbox(store).set_sinks([])
    assert Outbox(store).add(events("!")) == events("!")
    assert not store.path.exists()


def test_old_events_go_but_for_the_state_that_a_sink_shows(outbox):
    outbox.add(events("!A"))
    outbox.expire(time.time() + KEPT_S + 1)
    assert [event.kind for _, event in outbox.waiting("one")] == ["alarm_ended", "driver"]
    outbox.set_sinks([])
    outbox.expire(time.time() + KEPT_S + 1)
    assert not outbox.vehicles()


@pytest.mark.parametrize("is_delivered", [True, False])
def test_a_growing_file_alarms_once_and_its_events_go_with_it(
    is_delivered, outbox, store, made_up_log
):
    log, event_log = made_up_log("log.csv", seconds=700), EventLog(Mock(), store, ())
    lines = log.read_text().splitlines(keepends=True)
    for rows in (300, 500, 700):
        log.write_text("".join(lines[:rows]))
        done = driveprint.add_trips(log)
        (entry,) = done.added + done.extended
        event_log.add_recorded_trips([replace(entry, alerts=[Alert("identity", ALARM, 200, rows)])])
    numbers, sent = zip(*outbox.waiting("one"), strict=True)
    assert [event.kind for event in sent] == ["trip_started", "alarm", *["trip_ended"] * 3]
    assert sent[-1].value["distance_km"] == entry.distance_km
    outbox.mark_delivered("one", numbers[-1] if is_delivered else 0)
    driveprint.remove_trips(sent[0].trip)
    assert list(outbox.latest("default")) == ([] if is_delivered else ["alarm"])
