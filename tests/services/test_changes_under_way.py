"""What a rename, a removal, forgetting, a restart or a person's word does to a trip under way."""

import os
import signal
from itertools import islice

import pytest

import driveprint
from driveprint_ingest.live import LiveVehicle
from driveprint_proto import messages as m
from driveprint_proto.roster import Roster


class Car:
    """A live source that the test drives on by hand, and what is decided about it."""

    def __init__(self, system, recording, wait_for, driver=None):
        (self._trip,) = driveprint.read_trips([recording])
        self._blocks, self._wait_for, self._system = self._trip.blocks(2), wait_for, system
        self.bus, self.roster, self.decisions, self._decided_s = system.bus(), Roster(), [], 0
        self._vehicle = LiveVehicle(self.bus, self.roster, "default", "a test", driver)
        self.bus.on(m.Heartbeat, self.roster.hear)
        self.bus.on(m.Decisions, self._hear)
        self.bus.on(m.Signals, self._see)
        self.bus.join()
        self.sent = None

    def _hear(self, message):
        self.decisions += message.decisions
        self._decided_s = message.t

    def _see(self, message):
        self.sent = message

    def until(self, condition):
        return self._wait_for(condition, lambda: self.bus.poll(0.02))

    def drive(self, seconds):
        """The identity app's decisions over so many more seconds."""
        first = len(self.decisions)
        for block in islice(self._blocks, seconds // 2):
            self._vehicle.push(block, self._trip.info.signals)
            self.bus.poll(0.5 * (self.sent is None))
            self.bus.sync_subscriptions(120)
            self.until(lambda: not self.sent or self._decided_s >= self.sent.t)
        return [d for d in self.decisions[first:] if d["app"] == "identity"]

    def erase(self, change):
        """Make a change from this process, and wait until the system has noticed."""
        noticed = []
        self.bus.on(m.Forget, noticed.append)
        change()
        self.until(lambda: noticed)

    def name(self, driver):
        self.bus.call(m.Confirm(vehicle="default", trip=self.sent.trip, driver=driver))

    def restart(self, service):
        old = self.until(lambda: self.roster.alive().get(service))
        os.kill(old.pid, signal.SIGKILL)
        self.until(lambda: self.roster.alive().get(service, old).boot != old.boot)

    def stop(self):
        ended = []
        self.bus.on(m.Kept, ended.append)
        self.bus.sync_subscriptions(120)
        self._vehicle.finish()
        self.until(lambda: ended)


@pytest.fixture
def household(made_up_log):
    """Anna and Ben, with the alarm armed, and Cleo in another vehicle."""
    for habit, name in enumerate(("Anna", "Ben")):
        logs = (made_up_log(f"{habit}-{k}.csv", habit, trip=k, seconds=600) for k in range(4))
        driveprint.enroll(name, *logs)
    driveprint.enroll("Cleo", made_up_log("van.csv", 2), vehicle="van")
    driveprint.alarm(True)


@pytest.fixture
def car(idle, made_up_log, wait_for):
    def start(habit=5, driver=None):
        return Car(idle, made_up_log("live.csv", habit, trip=9, seconds=1800), wait_for, driver)

    return start


def raise_alarm(car):
    while not (latest := car.drive(20)[-1])["alarm"]:
        pass
    return latest


def test_an_alarm_and_its_evidence_outlast_every_change_until_a_person_names_the_driver(
    household, car
):
    car = car()
    latest = raise_alarm(car)
    spare = next(trip.id for trip in driveprint.trips() if trip.driver == "Anna")

    def reseed_and_rename():
        driveprint.configure("identity", {"seed": 7})
        driveprint.rename_driver("Anna", "Annie")

    for change, is_concerned in (
        (lambda: driveprint.rename_driver("Cleo", "Chloe"), False),
        (lambda: driveprint.forget_driver("Chloe"), False),
        (lambda: car.restart("trainer"), False),
        (reseed_and_rename, True),
        (lambda: driveprint.remove_trips(spare), True),
        (lambda: driveprint.forget_driver("Ben"), True),
    ):
        car.erase(change)
        before, after = latest, car.drive(16)
        latest = after[-1]
        assert [decision["alarm"] for decision in after] == [True] * 16
        assert latest["evidence_s"] > before["evidence_s"]
        assert (latest["model"] != before["model"]) == is_concerned
    assert list(latest["evidence"]) == ["Annie"]

    # With nobody left to compare with, the alarm still stands, and says why.
    car.erase(lambda: driveprint.forget_driver("Annie"))
    first = len(car.decisions)
    assert all(d["alarm"] and "earlier in this trip" in d["reason"] for d in car.drive(8))
    assert "Ann" not in repr(car.decisions[first:])
    car.restart("apps")
    assert [decision["alarm"] for decision in car.drive(8)] == [True] * 8

    car.name("Dora")
    assert {(d["status"], d["driver"], d["alarm"]) for d in car.drive(8)[2:]} == {
        ("known", "Dora", False)
    }


def test_a_replay_goes_on_undisturbed_by_an_erasure_in_another_vehicle(
    enrolled, up, drives, wait_for, tmp_path, decisions_in
):
    driveprint.enroll("Cleo", drives["next"], vehicle="van")
    system = up(drives["first"], "--speed", 5, "--decisions", tmp_path / "log")
    bus, heard = system.bus(), []
    bus.on(m.Decisions, heard.append)
    wait_for(lambda: heard, lambda: bus.poll(0.1))
    bus.call(m.ForgetDriver(driver="Cleo"))
    bus.call(m.Steer(action="speed", speed=float("inf")))
    system.ended()
    assert system.metric("ingest", "driveprint_trips_resent_total") == 0

    def of_identity(decisions):
        return [decision for decision in decisions if decision["app"] == "identity"]

    offline = driveprint.analyze(drives["first"]).decisions
    assert of_identity(decisions_in(tmp_path / "log")) == of_identity(offline)


def test_a_named_trip_is_saved_on_after_a_restart_and_goes_for_good_with_its_driver(car):
    car = car()
    car.drive(20)
    car.name("Dora")
    car.restart("trainer")
    car.restart("apps")
    car.drive(140)
    (saved,) = car.bus.call(m.AskTrips(vehicle="default"))
    assert (saved.driver, saved.duration_s > 120) == ("Dora", True)
    car.erase(lambda: driveprint.rename_driver("Dora", "Doris"))
    assert car.drive(8)[-1]["driver"] == "Doris"

    car.erase(lambda: driveprint.forget_driver("Doris"))
    car.restart("trainer")
    assert car.drive(140)[-1]["driver"] is None
    car.stop()
    assert driveprint.trips(vehicle="default") == []
