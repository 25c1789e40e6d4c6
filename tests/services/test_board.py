"""The exported RTL behind a board's registers: as the back end, and through the exported agent."""

# ruff: noqa: F811
import contextlib
import subprocess

import pytest

from ..hdl.conftest import board, board_python, tools  # noqa: F401
from .conftest import COMMAND

pytestmark = pytest.mark.slow


@pytest.fixture(params=["virtual", "kia"])
def trip(request, run):
    """A trip of one of the drivers who are enrolled."""
    if request.param == "virtual":
        request.getfixturevalue("enrolled")
        return request.getfixturevalue("drives")["next"]
    kia = request.getfixturevalue("real_data") / "kia"
    for name in "ABC":
        run("enroll", name, kia / name / "trip1.csv")
    return kia / "B/trip2.csv"


@pytest.fixture
def offline(trip, run, tmp_path):
    run("analyze", trip, "--decisions", tmp_path / "offline.jsonl")
    return (tmp_path / "offline.jsonl").read_bytes()


@pytest.fixture
def device(offline, run, board, tmp_path):
    run("hdl", "export", tmp_path / "export")
    return board(tmp_path / "export")


@pytest.mark.parametrize("trip", ["virtual"], indirect=True)
def test_the_board_back_end_gives_the_offline_decisions(trip, offline, device, run, tmp_path):
    up = "up", trip, "--once", "--speed", "max", "--backend", f"board:{device}"
    assert "memory-mapped core" in run(*up, "--decisions", tmp_path / "online.jsonl").stderr
    assert (tmp_path / "online.jsonl").read_bytes() == offline
    assert "a board has one core" in run(*up, "--accelerators", 2, status=2).stderr


def test_the_agent_gives_the_offline_decisions_also_when_it_is_killed_and_returns(
    trip,
    offline,
    device,
    up,
    run,
    board_python,
    free_ports,
    wait_for,
    tmp_path,
):
    gate, key = f"127.0.0.1:{free_ports(3)}", tmp_path / "board.key"
    key.write_text(run("keys", "issue", "zynq", "--role", "accelerator").stdout)
    imported = subprocess.run([*board_python, "-c", "import driveprint"], capture_output=True)
    assert b"No module named 'driveprint'" in imported.stderr
    online = tmp_path / "online.jsonl"
    system = up(
        trip, "--speed", "max", "--accelerators", 0, "--listen", gate, "--decisions", online
    )

    def inferences():
        remote = system.instances().get("remote-zynq")
        return remote.details["inferences"] if remote else 0

    with contextlib.ExitStack() as stack:

        def agent():
            options = "--device", device, "--bus", gate, "--key", key
            command = *board_python, "-m", "driveprint_elm.agent", *options
            process = subprocess.Popen(command, cwd=tmp_path / "export", stderr=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        first = agent()
        system.ended()
        assert online.read_bytes() == offline
        before = wait_for(inferences)

        again = tmp_path / "again.jsonl"
        command = *COMMAND, "replay", trip, "--speed", "max", "--decisions", again
        replay = stack.enter_context(subprocess.Popen(command))
        stack.callback(replay.kill)
        wait_for(lambda: inferences() > before + 100)
        first.kill()
        wait_for(lambda: "remote-zynq" not in system.instances())
        assert replay.poll() is None
        second = agent()
        assert replay.wait(120) == 0
        assert again.read_bytes() == offline

        run("keys", "revoke", "zynq")
        assert b"this key was revoked" in second.communicate(timeout=60)[1]
