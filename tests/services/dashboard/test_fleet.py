import pytest

from driveprint_dashboard.fleet import SHOWN_FOR_S, SILENT_AFTER_S, Fleet
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Forget, Notice


class Watching:
    """A fleet on a clock that only the test moves."""

    def __init__(self, stage, bus):
        self.stage, self.bus, self.now = stage, bus, 0.0
        self.fleet = Fleet(bus, lambda: self.now)
        bus.join(120)

    def until(self, condition, *vehicles, paused=False, **decisions):
        def turn():
            self.fleet.update_subscriptions(paused=paused)
            for vehicle in vehicles:
                self.stage.drive(vehicle, **decisions)
            self.bus.poll(0.01)

        return self.stage.until(condition, turn)

    def drive_on(self, shown, *others, **options):
        """Until many more blocks of `shown` have come, and so those of `others` would have."""
        self.until(lambda: shown.history, shown.name, **options)
        goal_s = self.stage.seconds[shown.name, "t1"] + 20
        self.until(lambda: shown.history.duration_s > goal_s, *others, shown.name, **options)


@pytest.fixture
def watching(stage):
    with Bus(stage.address, observer=True) as bus:
        yield Watching(stage, bus)


@pytest.fixture
def front(watching, request):
    name = request.node.name[-30:]
    watching.until(lambda: watching.fleet.default, name)
    watching.drive_on(watching.fleet.default)
    return watching.fleet.default


def test_a_vehicle_that_no_browser_shows_is_not_even_received(watching, front):
    watching.drive_on(front, "unseen")
    assert list(watching.fleet.vehicles) == [front.name]


def test_a_vehicle_is_followed_while_it_is_shown_and_let_go_after(watching, front):
    van = watching.fleet.show("van")
    watching.drive_on(van)
    assert van.history.signals == {"speed": 20.0}
    watching.now += SHOWN_FOR_S + 1
    watching.drive_on(front, "van", paused=True)
    assert van.history is None


def test_a_visit_finds_the_vehicles_that_were_under_way_already(watching, front):
    watching.fleet.visit()
    watching.until(lambda: "lorry" in watching.fleet.vehicles, "lorry")
    assert watching.fleet.vehicles["lorry"].history is None


def test_a_listed_vehicle_has_decisions_but_no_history(watching, front, recognised):
    watching.stage.bus.publish(Notice(vehicle="taxi", trip="t1", text="begins"))
    taxi = watching.until(lambda: watching.fleet.vehicles.get("taxi"))
    watching.fleet.follow_decisions(taxi)
    watching.until(lambda: taxi.latest, "taxi", identity=recognised("Ada"))
    assert taxi.latest["identity"]["driver"] == "Ada"
    assert taxi.history is None


def test_the_page_opens_on_another_vehicle_once_its_own_is_silent_and_not_paused(watching, front):
    bus = watching.fleet.show("bus")
    watching.drive_on(bus)
    watching.now += SILENT_AFTER_S + 1
    watching.drive_on(bus, paused=True)
    assert watching.fleet.default is front
    watching.until(lambda: watching.fleet.default is bus, "bus")


def test_a_new_trip_starts_a_new_history(watching, front):
    watching.stage.drive(front.name, trip="t2")
    watching.until(lambda: front.history.trip.id == "t2")
    assert front.history.duration_s == 1


def test_forgetting_drops_all_that_was_decided(watching, front, recognised):
    watching.stage.drive(front.name, last=True, identity=recognised("Ada"))
    watching.until(lambda: front.ended)
    assert front.history.changes[-1].words == "Ada is driving"
    watching.stage.bus.publish(Forget())
    watching.until(lambda: front.history is None)
    assert front.latest == {}
