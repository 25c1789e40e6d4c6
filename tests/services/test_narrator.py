from driveprint.apps.identity.app import STRANGER
from driveprint.apps.registry import load_app
from driveprint.events import trip_event
from driveprint.recordings.trip import TripInfo
from driveprint_cli.narrator import MOST_VEHICLES, SILENT_AFTER_S, Narrator
from driveprint_proto.messages import Decisions, Events
from driveprint_proto.metrics import RECEIVED


def test_of_a_fleet_a_few_vehicles_are_followed_and_the_others_alarms_shown(idle, capsys):
    bus, now = idle.bus(), [0]
    narrator = Narrator(bus, lambda: now[0])
    narrator.listen()

    def drive(vehicles, t):
        """How many of their messages are received."""
        bus.sync_subscriptions(60)
        before = RECEIVED.counts["decisions"]
        for vehicle in vehicles:
            stamp = {"vehicle": vehicle, "trip": "1", "t": t}
            decision = {**stamp, "app": "identity", **load_app("identity").abstention("no reason")}
            bus.publish(Decisions(**stamp, decisions=[decision]))
        bus.sync_subscriptions(60)
        return RECEIVED.counts["decisions"] - before

    fleet = [f"van{number}" for number in range(3 * MOST_VEHICLES)]
    drive(fleet, 1.0)
    assert drive(fleet, 2.0) == MOST_VEHICLES
    bus.publish(Events(events=[trip_event(TripInfo("1", fleet[-1], {}), 2.0, STRANGER)]))
    now[0] += SILENT_AFTER_S
    bus.sync_subscriptions(60)
    printed = capsys.readouterr().out
    assert printed.count(" identity ") == MOST_VEHICLES
    assert f"{fleet[-1]}: A stranger is driving" in printed
    narrator.tick()
    assert drive(["another"], 3.0) == 1
    narrator.stop()
    assert drive(fleet, 4.0) == 0
