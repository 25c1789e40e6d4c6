import driveprint
from driveprint_ingest.feeds import RecordedFeed
from driveprint_ingest.player import Player
from driveprint_proto.messages import Heartbeat, Signals
from driveprint_proto.roster import Roster
from driveprint_supervisor.processes import Instance, Processes


def test_each_vehicle_is_served_by_one_replica_of_each_service(idle, drives, wait_for):
    bus, roster, decided, routes = idle.bus(), Roster(), [], set()
    processes, player = Processes(bus.address), Player(bus, float("inf"), decided.extend)
    bus.on(Heartbeat, roster.hear)
    bus.on(Signals, lambda signals: routes.update(signals.setup.replicas.values()))
    bus.join()
    try:
        for service in ("features", "apps"):
            processes.start(Instance(service, f"{service}-2"))
        wait_for(lambda: len(roster.alive("features", "apps")) == 4, lambda: bus.poll(0.1))
        expected = []
        for number in range(8):
            (trip,) = driveprint.read_trips([drives["short"]], vehicle=f"van{number}")
            expected += driveprint.analyze(drives["short"], vehicle=f"van{number}").decisions
            player.play(RecordedFeed(trip))
    finally:
        processes.stop_all(1)
    assert routes == {"features", "features-2", "apps", "apps-2"}
    assert decided == expected
    assert idle.metric("features", "driveprint_messages_received_total", topic="signals") < 9
