"""Trips on their way into a real store, handed over as the bus would."""

import os
from unittest.mock import Mock

import numpy as np
import pytest
from msgspec.structs import replace

import driveprint
from driveprint.apps.base import ALARM, Alert, Label
from driveprint.recordings.trip import digest
from driveprint.store.journal import alarms_of
from driveprint.store.store import Store
from driveprint.training.plan import Plan
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto.blocks import PackedBlock
from driveprint_proto.messages import Notice, TripAlarm
from driveprint_proto.roster import Roster
from driveprint_trainer.incoming import IncomingTrips
from driveprint_trainer.spool import PageFile, Spool

SECOND = 1_000_000


@pytest.fixture
def trip(made_up_log):
    return driveprint.read_trips([made_up_log("trip.csv", seconds=3000)])[0]


@pytest.fixture
def incoming(home):
    with Store(home) as store:
        yield IncomingTrips(Mock(after_burst=[]), store, Mock())


@pytest.fixture
def send(incoming, trip):
    def send(vehicle, start_s, until_s, *, last=False, labels=()):
        info = replace(trip.info, vehicle=vehicle, id=f"{vehicle}-trip")
        setup = setup_for(info, Plan(), Roster(), live=True, labels=labels)
        block = trip.signals.between(start_s * SECOND, until_s * SECOND)
        message = signals_message(setup, 1, 0, block, last)
        (incoming.under_way.get((vehicle, info.id)) or incoming.begin(message)).push(message)

    return send


def save_all_due(incoming):
    while incoming.due:
        incoming.bus.after_burst[0]()


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_spools_that_share_a_file_give_back_their_own_samples(
    trip, tmp_path, monkeypatch, is_disk_full
):
    if is_disk_full:
        monkeypatch.setattr(os, "pwrite", Mock(side_effect=OSError))
    chance, file, end_us = np.random.default_rng(0), PageFile(tmp_path), trip.signals.until_us
    starts_us = [0, 300 * SECOND]
    spools = [Spool(file, start_us) for start_us in starts_us]
    for _ in range(3):
        for spool in spools:
            edges = [spool.start_us, *range(spool.start_us + 400 * SECOND, end_us, 500 * SECOND)]
            for span in zip(edges, [*edges[1:], end_us], strict=True):
                spool.push(PackedBlock.of(trip.signals.between(*span)))
        for spool in spools:
            for since_us in (0, *chance.integers(end_us, size=5).tolist()):
                expected = trip.signals.between(max(since_us, spool.start_us), end_us)
                assert digest(spool.since(since_us).samples) == digest(expected.samples)
        spools[0].close()  # Its pages go to the next, while the other keeps the file open.
        spools = [Spool(file, int(chance.integers(900)) * SECOND)]


def test_a_fleet_loses_at_most_two_minutes_and_a_damaged_trip_harms_no_other(incoming, send, trip):
    store, vehicles = incoming.store, [f"van{number}" for number in range(5)]
    for start_s in range(0, 600, 120):
        for vehicle in vehicles:
            send(vehicle, start_s, start_s + 120)
        save_all_due(incoming)
        store.database.write("UPDATE trips SET info = x'00' WHERE vehicle = 'van2'")
    for vehicle in {*vehicles} - {"van2"}:
        (stored,) = store.trips(vehicle)
        expected = trip.signals.between(0, 600 * SECOND)
        assert digest(store.load(stored).signals.samples) == digest(expected.samples)


def test_an_alarm_is_stored_at_once_and_stands_for_a_minute(incoming, send):
    send("van", 0, 5)
    for start_s in (3, 4):
        alert = Alert("identity", ALARM, start_s, start_s + 1)
        incoming.note_alarms([TripAlarm("van", "van-trip", alert)])
    (stored,) = incoming.store.trips()
    assert [alarm.start_s for alarm in alarms_of(incoming.store, stored)] == [3]
    (own,) = incoming.under_way.values()
    assert (own.standing_alarms(60), own.standing_alarms(70)) == (["identity"], [])
    send("van", 5, 9, last=True)
    assert alarms_of(incoming.store, stored) == [Alert("identity", ALARM, 3, 5)]


def test_a_label_far_beyond_the_trips_end_is_refused_and_the_trip_is_kept(incoming, send):
    good, overlong = Label("state", 0, 100, "normal"), Label("state", 100, 90_000, "drowsy")
    send("van", 0, 300, last=True, labels=[good, overlong])
    assert [trip.labels for trip in incoming.store.trips()] == [(good,)]
    told = [call.args[0] for call in incoming.bus.publish.call_args_list]
    assert any("a label is not kept" in each.text for each in told if isinstance(each, Notice))
