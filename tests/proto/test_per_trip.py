from unittest.mock import Mock

from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.training.plan import Plan
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto.messages import Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.roster import Roster


def test_no_trip_of_a_fleet_of_five_thousand_is_dropped():
    bus, consumer, abandoned = Mock(), Mock(), []
    trips = PerTrip(bus, Signals, lambda _: consumer, abandon=abandoned.append)
    on_block = bus.on.call_args.args[1]
    for number in range(5000):
        setup = setup_for(TripInfo("trip", f"van{number}", {}), Plan(), Roster(), live=True)
        on_block(signals_message(setup, 1, 0, SignalBlock(0, 1_000_000, {}), last=False))
    trips.expire()
    assert consumer.push.call_count == 5000
    assert not abandoned
