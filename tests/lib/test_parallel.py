"""Forked workers. They need a process without threads, which pytest's is not."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

START = """
import multiprocessing, os, time
from driveprint.errors import DriveprintError
from driveprint.parallel import in_parallel, workers
parent = os.getpid()
"""


def command(script):
    return [sys.executable, "-c", START + dedent(script)]


def printed(script):
    done = subprocess.run(command(script), capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_results_come_in_order_from_other_processes_that_then_end():
    assert printed("""
        def work(item):
            time.sleep(0.05 * (item == 0))
            return item, os.getpid(), bytes(100_000)
        with workers(3):
            items, processes, _ = zip(*in_parallel(work, range(50), local=True))
        print(items == tuple(range(50)), parent in processes, multiprocessing.active_children())
    """) == ["True False []"]


def test_an_error_comes_in_its_turn_and_a_dead_worker_is_an_error():
    assert printed("""
        with workers(2):
            try:
                for result in in_parallel(lambda item: 6 // item, [3, 2, 0, 1]):
                    print(result)
            except ZeroDivisionError as error:
                print("<lambda>" in error.__notes__[0], multiprocessing.active_children())
            try:
                list(in_parallel(os._exit, [0, 0]))
            except DriveprintError as error:
                print(str(error).partition(",")[0])
    """) == ["2", "3", "True []", "a worker process died"]


def test_nothing_is_forked_beside_a_thread_or_for_little_work():
    assert printed("""
        import threading
        with workers():
            print(set(in_parallel(lambda _: os.getpid(), range(9), cost_s=0.001)) == {parent})
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        with workers(2):
            print(set(in_parallel(lambda _: os.getpid(), range(9), local=True)) == {parent})
    """) == ["True", "True"]


def test_the_workers_end_when_their_parent_is_killed():
    script = """
        with workers(2):
            for _ in in_parallel(time.sleep, [0.01] * 10_000):
                print(flush=True)
    """
    with subprocess.Popen(command(script), stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        os.kill(parent.pid, signal.SIGKILL)
        parent.communicate(timeout=20)  # Each worker holds the pipe open while it lives.
