"""The memory-mapped window, on a file that stands in for the device."""

import mmap
import subprocess
import sys

import numpy as np
import pytest

from driveprint.errors import CoreError
from driveprint_hdl.backends import load_backend
from driveprint_hdl.board.devices import open_core
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.registers import BUILD_REGISTERS, CORE_ID, Command, Register


@pytest.fixture
def memory(tmp_path):
    """The second page holds what the shipped core's registers read."""
    words = np.memmap(tmp_path / "mem", np.uint32, "w+", shape=(2, mmap.PAGESIZE // 4))
    words[1, 0] = CORE_ID
    for name, offset in BUILD_REGISTERS.items():
        words[1, offset // 4] = getattr(SHIPPED, name)
    return words


def test_a_core_is_found_at_its_address_and_has_one_user_at_a_time(memory):
    device = f"{memory.filename}@{mmap.PAGESIZE:#x}"
    core = load_backend(f"board:{device}").open()
    assert core.parameters == SHIPPED
    assert memory[1, Register.COMMAND // 4] == Command.STOP
    assert not memory[0].any()
    command = [sys.executable, "-m", "driveprint_hdl.board.self_test", device]
    assert "another program" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("{mem}", "The ID register reads 0x0"),
        ("{mem}@0x10", "not the address of a page"),
        ("{mem}@here", "not the address of a page"),
        ("{mem}@0x100000", "holds no core's registers"),
        ("{mem}-absent", "No such file"),
    ],
)
def test_a_wrong_device_is_named_and_left_unchanged(memory, device, message):
    before = np.array(memory)
    with pytest.raises(CoreError, match=message):
        open_core(device.format(mem=memory.filename))
    assert np.array_equal(memory, before)
