import time
import uuid
from itertools import pairwise

import can
import numpy as np
import pytest
from prometheus_client import REGISTRY

from driveprint.recordings.reading import read_recording
from driveprint.recordings.trip import join_blocks
from driveprint_ingest import can_receiver
from driveprint_ingest.can_bridge import CanBridge

DBC = """BO_ 256 MOTION: 2 CAR
 SG_ VehicleSpeed : 0|8@1+ (0.5,0) [0|0] "m/s" CAR
 SG_ SteeringAngle : 8|8@1- (1,0) [0|0] "deg" CAR
"""


class Bench:
    """A virtual bus, a node that sends on it, and the blocks that the bridge has given."""

    def __init__(self, folder):
        self.channel = uuid.uuid4().hex
        self.dbc = folder / "car.dbc"
        self.dbc.write_text(DBC)
        self.car = can.Bus(self.channel, "virtual", preserve_timestamps=True)
        self.blocks = []

    def bridge(self, dbc=None):
        return CanBridge(f"virtual:{self.channel}", None, dbc or self.dbc, None, allow_ack=False)

    def send(self, stamps, number=256, data=(20, 0), **kind):
        for stamp in stamps:
            fields = {"arbitration_id": number, "is_extended_id": False, "data": data}
            self.car.send(can.Message(timestamp=stamp, **fields, **kind))

    def read_until(self, bridge, is_done):
        deadline = time.monotonic() + 60
        while not is_done():
            assert time.monotonic() < deadline
            self.blocks.append(bridge.read(0.02))

    def count(self, signal="speed"):
        return sum(
            len(block.samples[signal].values) for block in self.blocks if signal in block.samples
        )

    def samples(self):
        assert all(one.until_us == other.start_us for one, other in pairwise(self.blocks))
        for block in self.blocks:
            for part in block.samples.values():
                assert block.start_us <= part.times_us[0] <= part.times_us[-1] < block.until_us
        return join_blocks(self.blocks).samples


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    with bench.car:
        yield bench


def tenths(count, start=100):
    return start + np.arange(count) / 10


def test_frames_become_signals_at_their_own_times_and_nothing_is_sent(bench):
    with bench.bridge() as bridge:
        bench.send(tenths(30))
        bench.read_until(bridge, lambda: bench.count() == 30)
        assert (bridge.origins["speed"].source, bridge.counts["frames"]) == (
            "MOTION.VehicleSpeed",
            30,
        )
    assert set(bench.samples()["speed"].values) == {10}
    assert np.median(np.diff(bench.samples()["speed"].times_us)) == 100_000
    assert bench.car.recv(0) is None


def test_time_moves_on_while_the_bus_is_quiet_and_signals_go_stale(bench):
    with bench.bridge() as bridge:
        bench.send(tenths(12))
        bench.read_until(bridge, lambda: bridge.stale)
        assert "steering_angle" in bridge.stale
        assert REGISTRY.get_sample_value("driveprint_can_stale_signals") == len(bridge.stale)
        bench.send(tenths(2, start=101.2))
        bench.read_until(bridge, lambda: bench.count() == 14)
    assert np.diff(bench.samples()["speed"].times_us).max() > 3_000_000


def test_an_adapters_clock_may_jump_either_way(bench):
    with bench.bridge() as bridge:
        bench.send([*tenths(12), 4e9, *tenths(5, start=3)])
        bench.read_until(bridge, lambda: bench.count() == 18)
    assert np.ptp(bench.samples()["speed"].times_us) < 70_000_000


def test_faults_are_counted_and_give_no_value(bench):
    def errors():
        return REGISTRY.get_sample_value("driveprint_can_faults_total", {"kind": "error_frame"})

    with bench.bridge() as bridge:
        before = errors()
        bench.send([99], data=(200, 0), is_error_frame=True)
        bench.send(tenths(20))
        bench.send([102], data=(20,))
        bench.send([102.1], data=(255, 0))
        bench.read_until(bridge, lambda: bench.count() == 22)
        faults = {"error_frame": 1, "short_frame": 1, "out_of_range": 1, "overflow": 0}
        assert bridge.counts == {"frames": 22, "reconnects": 0, **faults}
    assert np.nanmax(bench.samples()["speed"].values) == 10
    assert errors() == before + 1


def test_frames_that_nobody_takes_are_dropped_and_counted(bench, monkeypatch):
    monkeypatch.setattr(can_receiver, "MAX_WAITING_FRAMES", 5)
    with bench.bridge() as bridge:
        bench.send(tenths(20))
        while bridge.counts["overflow"] < 15:
            time.sleep(0.01)
        bench.read_until(bridge, lambda: bench.count() == 5)


def test_a_lost_adapter_is_opened_again(bench, monkeypatch):
    buses, real_bus = [], can.Bus

    def open_bus(*arguments, **options):
        buses.append(None if len(buses) == 1 else real_bus(*arguments, **options))
        if buses[-1] is None:
            raise can.CanInitializationError("still unplugged")
        return buses[-1]

    monkeypatch.setattr(can, "Bus", open_bus)
    with bench.bridge() as bridge:
        bench.send(tenths(12))
        bench.read_until(bridge, lambda: bench.count() == 12)
        buses[0].shutdown()
        bench.read_until(bridge, lambda: bridge.counts["reconnects"])
        bench.send(tenths(3, start=1))
        bench.read_until(bridge, lambda: bench.count() == 15)
    assert (len(buses), len(bench.samples()["speed"].values)) == (3, 15)


def test_a_dbc_that_fits_nothing_says_so_and_the_bridge_keeps_listening(bench):
    with bench.bridge() as bridge:
        for second in range(3):
            bench.send(tenths(12, start=100 + 1.2 * second), number=7)
            bench.read_until(bridge, lambda count=12 * second: bridge.counts["frames"] > count + 11)
        bench.read_until(bridge, lambda: bridge.problem)
        assert "matches none" in bridge.problem
        bench.send(tenths(30, start=103.6))
        bench.read_until(bridge, bench.count)
        assert bridge.problem is None


def test_the_rav4_drive_gives_the_same_signals_as_its_log(bench, real_data):
    folder = real_data / "logs/can/toyota_rav4"
    log, dbc = folder / "drive.log", folder / "toyota_new_mc_pt_generated.dbc"
    expected, messages = read_recording(log, dbc=dbc).samples, list(can.LogReader(log))
    with bench.bridge(dbc) as bridge:
        for place, message in enumerate(messages):
            bench.car.send(message)
            if place % 5000 == 0:
                bench.blocks.append(bridge.read(0))
        bench.read_until(
            bridge, lambda: all(bench.count(n) == len(s.values) for n, s in expected.items())
        )
    live = bench.samples()
    assert live.keys() == expected.keys()
    for name, part in live.items():
        np.testing.assert_array_equal(part.values, expected[name].values)
        # A stall of this machine may lengthen one step, as a quiet bus would.
        assert (np.diff(part.times_us) != np.diff(expected[name].times_us)).sum() <= 3
