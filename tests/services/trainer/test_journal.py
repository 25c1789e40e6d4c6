"""What a running system leaves in the journal."""

import shutil

import psutil
import pytest

import driveprint
from driveprint.store.entries import TripFilter
from driveprint.store.store import open_store
from driveprint_proto import messages as m

pytestmark = pytest.mark.slow


@pytest.fixture
def stranger(made_up_log):
    for habit, name in ((0, "Anna"), (2, "Ben")):
        driveprint.enroll(name, *(made_up_log(f"{name}{k}.csv", habit, k, 700) for k in range(3)))
    driveprint.alarm(True)
    return made_up_log("stranger.csv", 6, 9, seconds=7200)


def test_an_alarm_and_its_trip_outlive_a_crash(stranger, up, wait_for):
    system = up(stranger, "--speed", 100)
    wait_for(lambda: "ALARM" in system.output.read_text())
    assert (
        "result is kept until you remove it, and its signals for 7 days"
        in system.output.read_text()
    )
    wait_for(lambda: system.bus().call(m.AskTrips(filter=TripFilter(alarm=True))))
    for process in (*system.launcher.children(recursive=True), system.launcher):
        process.kill()
    psutil.wait_procs([system.launcher], 10)
    driveprint.alarm(False)
    (trip,) = driveprint.trips(alarm=True)
    assert 0 < trip.alerts[0].start_s < 7000
    assert 1 < trip.distance_km < 90


def test_a_result_is_that_of_analyze_and_a_setting_keeps_nothing(made_up_log, idle, run, wait_for):
    bus, heard = idle.bus(), []
    bus.on(m.Result, heard.append, "default")
    logs = [made_up_log(f"{k}.csv", trip=k) for k in range(2)]
    run("replay", logs[0], "--speed", "max")
    (entry,) = bus.call(m.AskTrips(vehicle="default"))
    assert entry.summaries == driveprint.analyze(logs[0]).longest.summaries
    assert bus.call(m.AskTrip(vehicle="default", trip=entry.id)).timeline["speed"]
    assert bus.call(m.ConfirmTrips(ids=[entry.id], driver="Ada"))[0].driver == "Ada"
    cards = bus.call(m.AskScorecards(vehicle="default", by="week"))
    assert [(card.name, card.distance_km) for card in cards.drivers] == [("Ada", entry.distance_km)]

    run("settings", "journal", "results_days=0")
    run("replay", logs[1], "--speed", "max")
    wait_for(lambda: len(heard) == 2, lambda: bus.poll(0.1))
    assert heard[1].entry.distance_km > 5
    with open_store() as store:
        assert [trip.person for trip in store.trips()] == ["Ada"]
        assert heard[1].trip.encode() not in store.path.read_bytes()


def test_a_watched_folders_logs_are_added_and_later_named(made_up_log, up, wait_for, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    system = up("--watch", folder)
    bus = system.bus()
    shutil.copy(made_up_log("a.csv", 0, 7, 700), folder)
    wait_for(lambda: "1 new trip" in system.output.read_text())
    (entry,) = bus.call(m.AskTrips())
    assert (entry.inferred, entry.expires_at) == (None, None)
    assert bus.call(m.AskTrips(vehicle="virtual-car")) == []
    for habit, name in ((0, "Anna"), (2, "Ben")):
        driveprint.enroll(name, *(made_up_log(f"{name}{k}.csv", habit, k, 700) for k in range(3)))
    wait_for(lambda: bus.call(m.AskTrips())[0].inferred == "Anna")
