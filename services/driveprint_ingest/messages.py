"""What recorded and live sources put on each block alike."""

import time
from collections.abc import Sequence

from driveprint.apps.base import Label
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.signals import CATALOGUE
from driveprint.training.plan import Plan
from driveprint_proto.blocks import PackedBlock
from driveprint_proto.messages import Notice, Setup, Signals
from driveprint_proto.roster import Roster


def new_epoch(after: int = 0) -> int:
    """From the clock, so that it also rises across restarts of this process."""
    return max(after + 1, time.time_ns() // 1000)


def announcement(info: TripInfo, labels: Sequence[Label] = ()) -> Notice:
    teaches = info.driver is not None or bool(labels)
    return Notice(vehicle=info.vehicle, trip=info.id, text=info.recording, teaches=teaches)


def setup_for(
    info: TripInfo, plan: Plan, roster: Roster, *, live: bool, labels: Sequence[Label] = ()
) -> Setup:
    vss = {name: path for name in info.signals if (path := CATALOGUE[name].vss_path)}
    return Setup(info, plan, live, roster.replicas_for(info.vehicle), vss, tuple(labels))


def signals_message(setup: Setup, epoch: int, seq: int, block: SignalBlock, last: bool) -> Signals:
    return Signals(
        vehicle=setup.info.vehicle,
        trip=setup.info.id,
        epoch=epoch,
        seq=seq,
        t=(setup.info.offset_us + block.until_us) / MICROSECONDS,
        packed_setup=setup.packed,
        last=last,
        sent_at=time.time(),
        block=PackedBlock.of(block),
    )
