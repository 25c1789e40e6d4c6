import itertools

import pytest

from driveprint_proto.messages import Heartbeat
from driveprint_supervisor.reconciler import (
    LONGEST_BACKOFF_S,
    START_TIMEOUT_S,
    Instance,
    Reconciler,
)

TICK_S = 0.125


class World:
    """A runtime, and the clock. Every instance that runs beats, unless it is `silent`."""

    def __init__(self):
        self.wanted = [Instance("broker", "broker"), Instance("apps", "apps")]
        self.pids, self.silent, self.well, self.crashing = {}, set(), set(), set()
        self.starts, self.now = [], 0.0
        self._new_pids = itertools.count(1)
        self.reconciler = Reconciler(self)

    def start(self, instance):
        self.starts.append((instance.name, self.now))
        if instance.name not in self.crashing:
            self.pids[instance.name] = next(self._new_pids)

    def stop(self, name):
        self.pids.pop(name, None)

    def kill(self, name):
        self.stop(name)
        self.silent.discard(name)

    def pid(self, name):
        return self.pids.get(name)

    def is_current(self, beat):
        return beat.pid == self.pid(beat.instance)

    def passes_health_check(self, name):
        return name in self.well

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.now += TICK_S
            beating = {} if "broker" in self.silent else self.pids
            alive = {
                name: Heartbeat(service=name, instance=name, boot="", pid=pid, metrics_url="")
                for name, pid in beating.items()
                if name not in self.silent
            }
            self.reconciler.reconcile(self.wanted, alive, self.now)
        return {s.instance: (s.healthy, s.restarts) for s in self.reconciler.statuses()}


@pytest.fixture
def world():
    world = World()
    assert world.run(20) == {"broker": (True, 0), "apps": (True, 0)}
    world.starts.clear()
    return world


def test_what_dies_or_hangs_is_restarted(world):
    del world.pids["apps"]
    assert world.run(1)["apps"] == (True, 1)
    world.silent.add("apps")
    assert world.run(3) == {"broker": (True, 0), "apps": (True, 2)}


def test_a_silent_broker_costs_nobody_else_a_restart(world):
    world.silent.add("broker")
    assert world.run(10) == {"broker": (True, 1), "apps": (True, 0)}


def test_a_crash_loop_backs_off_and_a_steady_run_ends_that(world):
    world.crashing.add("apps")
    del world.pids["apps"]
    world.run(200)
    waits = [
        later - earlier - TICK_S for (_, earlier), (_, later) in itertools.pairwise(world.starts)
    ]
    assert waits[:9] == [0.25, 0.5, 1, 2, 4, 8, 16, LONGEST_BACKOFF_S, LONGEST_BACKOFF_S]
    world.crashing.clear()
    world.run(60)
    del world.pids["apps"]
    assert world.run(0.5)["apps"][0]


def test_instances_come_and_go_with_what_is_wanted(world):
    world.wanted[1] = Instance("accelerator", "accelerator-2")
    assert world.run(1).keys() == world.pids.keys() == {"broker", "accelerator-2"}


def test_what_already_runs_is_adopted(world):
    world.reconciler = Reconciler(world)
    assert world.run(5) == {"broker": (True, 0), "apps": (True, 0)}
    assert not world.starts


def test_a_restart_by_someone_else_is_counted_and_given_time(world):
    world.pids["apps"] = 99
    world.silent.add("apps")
    assert world.run(START_TIMEOUT_S - 1)["apps"] == (False, 1)
    assert not world.starts
    assert world.run(3)["apps"] == (True, 2)


def test_one_that_is_only_cut_off_is_reported_but_left_running(world):
    world.silent.add("apps")
    world.well.add("apps")
    assert world.run(120)["apps"] == (False, 0)
