from collections import defaultdict
from itertools import count, islice

from msgspec.structs import replace

import driveprint
from driveprint.pipeline import decide_trip
from driveprint.recordings.trip import Trip
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto.messages import Decisions
from driveprint_proto.per_trip import TRIPS_IN_A_FLEET
from driveprint_proto.roster import Roster

RUN_UP_US, STEP_US, STEPS = 60_000_000, 100_000, 25


def test_a_fleet_in_tenths_of_a_second_gets_the_offline_decisions(
    enrolled, idle, drives, home, wait_for
):
    """Its messages are gathered, and its questions to the cores share requests."""
    names = [f"van{number}" for number in range(TRIPS_IN_A_FLEET + 2)]
    driveprint.group_vehicles("default", *names)
    bus, heard, blocks_decided = idle.bus(), defaultdict(list), []
    bus.on(Decisions, lambda message: heard[message.vehicle].extend(message.decisions))
    bus.on(Decisions, blocks_decided.append)
    bus.join()
    (trip,) = driveprint.read_trips([drives["next"]])
    sendings, expected = [], {}
    with Store(home) as store:
        training = Training(store)
        apps, models = training.load(plan := training.plan(trip.info))
    for number, name in enumerate(names):
        info = replace(trip.info, vehicle=name, driver="Ada")
        edges = [0, *islice(count(RUN_UP_US + number * STEP_US, STEP_US), STEPS)]
        expected[name] = decide_trip(Trip(info, trip.signals.between(0, edges[-1])), apps, models)
        # Not live, so that no deadline can pass on a busy machine.
        sendings.append((setup_for(info, plan, Roster(), live=False), edges))
    for seq in range(STEPS):
        for setup, edges in sendings:
            block = trip.signals.between(*edges[seq : seq + 2])
            bus.publish(signals_message(setup, 1, seq, block, last=False))
    wait_for(lambda: len(blocks_decided) == STEPS * len(names), lambda: bus.poll(0.1))
    assert heard == expected
    assert any(decision.get("status") == "personal" for decision in heard["van0"])
