"""`up --can` on python-can's udp_multicast, in a network namespace that has only a loopback."""

import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import can
import numpy as np
import pytest

from driveprint.recordings.reading import read_recording
from driveprint_proto.control import listen
from driveprint_proto.messages import Signals

GROUP = "239.74.163.2"
NETWORK = "ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo"


def in_namespace(*command):
    script = f'PATH="$PATH:/usr/sbin:/sbin"; {NETWORK} && exec "$@"'
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", *command]
    return subprocess.run(inside, capture_output=True, text=True)


@pytest.fixture
def through_up():
    if not shutil.which("unshare") or in_namespace("true").returncode:
        pytest.skip("no network namespace can be made here")

    def through_up(log, dbc):
        expected = read_recording(log, dbc=dbc).samples
        done = in_namespace(sys.executable, __file__, log, dbc, str(len(expected["speed"].values)))
        assert done.returncode == 0, done.stderr
        live = json.loads(done.stdout)
        assert live.keys() == expected.keys()
        return live, expected

    return through_up


def test_another_process_drives_the_bus(through_up, tmp_path):
    dbc, log = tmp_path / "car.dbc", tmp_path / "drive.log"
    dbc.write_text('BO_ 256 M: 1 X\n SG_ Speed : 0|8@1+ (0.1,0) [0|0] "m/s" X\n')
    log.write_text("".join(f"({n / 20:.2f}) can0 100#{n + 50:02X}\n" for n in range(70)))
    live, expected = through_up(log, dbc)
    np.testing.assert_array_equal(np.float32(live["speed"]), expected["speed"].values)


@pytest.mark.slow
def test_the_rav4_drive_gives_the_same_signals_through_the_running_system(through_up, real_data):
    folder = real_data / "logs/can/toyota_rav4"
    live, expected = through_up(folder / "drive.log", folder / "toyota_new_mc_pt_generated.dbc")
    for name, values in live.items():
        assert len(values) >= len(expected[name].values) - 1
        np.testing.assert_array_equal(np.float32(values), expected[name].values[: len(values)])


def waiting_bytes():
    """What lies unread in each of the namespace's UDP sockets."""
    rows = Path("/proc/net/udp").read_text().splitlines()[1:]
    return sorted(int(row.split()[4].partition(":")[2], 16) for row in rows)


def send(log):
    """In real time for 3 s and then quickly, but never faster than the bridge takes the frames."""
    with can.Bus(GROUP, "udp_multicast") as bus:
        messages, began = list(can.LogReader(log)), time.monotonic()
        for place, message in enumerate(messages):
            if (due := message.timestamp - messages[0].timestamp) < 3:
                time.sleep(max(began + due - time.monotonic(), 0))
            bus.send(message)
            # The sender's own socket is never read, so the emptier one is the bridge's.
            while place % 50 == 0 and waiting_bytes()[0] > 20_000:
                time.sleep(0.002)


def signals_heard(log, dbc, speeds):
    options = ["--can", f"udp_multicast:{GROUP}", "--dbc", dbc, "--backend", "model"]
    command = [sys.executable, "-m", "driveprint_cli", "up", *options]
    with subprocess.Popen(command, stdout=sys.stderr) as system, ThreadPoolExecutor() as pool:
        try:
            while not waiting_bytes():
                assert system.poll() is None
                time.sleep(0.1)
            messages, heard = listen(Signals), {}
            pool.submit(send, log)
            while len(heard.get("speed", ())) < speeds:
                for name, part in next(messages).block.unpacked().samples.items():
                    heard.setdefault(name, []).extend(part.values.tolist())
            return heard
        finally:
            system.terminate()


if __name__ == "__main__":
    # However the test fares, the system is stopped.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(240)
    print(json.dumps(signals_heard(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
