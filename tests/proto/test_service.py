import subprocess
import sys

import zmq

from driveprint_proto.address import LocalAddress
from driveprint_proto.sockets import bound
from driveprint_proto.topics import unpack

# On one processor, so that it leaves before libzmq's thread has had a turn, as the simulator may.
HASTY_SERVICE = """
import os
from driveprint_proto.service import Service, service_options

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
with Service(service_options("hasty").parse_args()) as service:
    service.sync_subscriptions = lambda timeout_s: None
    service.join()
    input()
os._exit(0)
"""


def test_a_service_that_exits_at_once_has_said_goodbye(tmp_path_factory):
    address = LocalAddress(tmp_path_factory.mktemp("bus"))
    command = [sys.executable, "-c", HASTY_SERVICE, "--bus", str(address)]
    with bound(zmq.PULL, address, "publish") as published:
        published.rcvtimeo = 60_000
        with subprocess.Popen(command, stdin=subprocess.PIPE) as service:
            assert not unpack(published.recv()).stopping
            service.communicate(b"\n")
        published.rcvtimeo = 10_000
        while not unpack(published.recv()).stopping:
            pass
