import os
import signal

import pytest

import driveprint
from driveprint.apps.base import Label
from driveprint.errors import DriveprintError
from driveprint.store.store import Store
from driveprint_ingest.live import LiveVehicle
from driveprint_proto import control
from driveprint_proto import messages as m
from driveprint_proto.roster import Roster


def test_a_trip_confirmed_under_way_is_enrolled_whole_despite_a_kill(up, drives, home):
    system = up(drives["first"], "--speed", 5)
    bus, trip = system.bus(), next(control.listen(m.Decisions)).trip
    about = {"vehicle": "default", "trip": trip}
    assert "until this trip ends" in bus.call(m.Confirm(**about, driver="Zoë"))
    bus.call(m.LabelStretch(**about, label=Label("state", 0, 1, "normal")))
    os.kill(system.healthy()["trainer"].pid, signal.SIGKILL)
    bus.call(m.Steer(action="speed", speed=float("inf")))
    system.ended()

    (entry,) = bus.call(m.AskTrips())
    assert (entry.driver, entry.labels, round(entry.duration_s)) == ("Zoë", 1, 400)
    assert driveprint.enroll("Zoë", drives["first"]).repeated
    bus.call(m.Confirm(**about, driver="Ada"))
    assert [driver.name for driver in bus.call(m.AskDrivers())] == ["Ada"]


def test_a_confirmed_trip_that_turns_out_too_short_enrols_nobody(up, drives):
    system = up(drives["short"], "--speed", 0.5)
    bus, trip = system.bus(), next(control.listen(m.Decisions)).trip
    bus.call(m.Confirm(vehicle="default", trip=trip, driver="Ada"))
    bus.call(m.Steer(action="speed", speed=float("inf")))
    assert "Ada was not enrolled" in system.ended().output.read_text()
    assert not driveprint.drivers()


def test_forgetting_reaches_an_enrolment_under_way(enrolled, up, drives, home):
    system = up(drives["next"], "--enroll", "Ada", "--speed", 5)
    bus = system.bus()
    next(control.listen(m.Decisions))
    bus.call(m.ForgetDriver(driver="Ada"))
    bus.call(m.Steer(action="speed", speed=float("inf")))
    system.ended()
    assert [trip.driver for trip in bus.call(m.AskTrips())] == ["Ben"]
    with pytest.raises(DriveprintError, match="Ada"):
        bus.call(m.ForgetDriver(driver="Ada"))


def test_a_live_enrolment_is_stored_whole_when_the_system_stops(idle, drives, home, wait_for):
    (trip,) = driveprint.read_trips([drives["first"]])
    bus, decided = idle.bus(), []
    vehicle = LiveVehicle(bus, Roster(), "default", "a test", "Ada")
    bus.on(m.Decisions, decided.append)
    bus.join()
    for block in trip.blocks(5):
        vehicle.push(block, trip.info.signals)
        bus.poll(0)
    wait_for(lambda: decided and decided[-1].t >= 399, lambda: bus.poll(0.1))
    bus.call(m.AskDrivers())
    idle.stop()
    with Store(home) as store:
        (stored,) = store.trips("default")
    assert (stored.info.driver, stored.digest) == ("Ada", trip.info.id)


def test_settings_change_through_the_bus_or_are_refused(idle):
    bus, about = idle.bus(), {"vehicle": "van", "app": "identity"}
    assert bus.call(m.Configure(**about, changes={"seed": 3}))["seed"] == 3
    with pytest.raises(DriveprintError, match="not valid"):
        bus.call(m.Configure(**about, changes={"seed": "many"}))
    assert bus.call(m.Configure(**about))["seed"] == 3
    assert driveprint.settings()["identity"]["seed"] == 0
