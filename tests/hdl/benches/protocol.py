"""cocotb tests of the buses, on a core of 5 inputs, 12 rows of 2 lanes and 3 outputs.

A beat carries 2 inputs, or 2 outputs of 32 bits.
"""

import cocotb
import numpy as np
from axi_masters import Masters
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiResp

from driveprint_hdl.driver import Driver
from driveprint_hdl.presets import Topology
from driveprint_hdl.registers import Command, Event, Register, Status
from driveprint_hdl.stimuli import random_inputs, random_network

test = cocotb.test(timeout_time=200_000, timeout_unit="step")


async def running(top, topology=(5, 8, 3), *, streams=True):
    """The masters, a driver, an active network in the first rows, and inputs for it."""
    bus = await Masters.start(top)
    driver = await bus.call(Driver, bus, bus.stream if streams else None)
    network = random_network(driver.parameters, Topology(*topology))
    inputs = random_inputs(driver.parameters, 6, topology[0])
    await still_right(bus, driver, network, inputs[:1])
    return bus, driver, network, inputs


async def still_right(bus, driver, network, inputs):
    outputs = await bus.call(driver.infer, network, inputs)
    np.testing.assert_array_equal(outputs, network.evaluate(inputs))


def padded(inputs, filler=0):
    return np.pad(inputs, ((0, 0), (0, inputs.shape[1] % 2)), constant_values=filler)


def words(data, per_result=4):
    return np.frombuffer(bytes(data), np.int32).reshape(-1, per_result)


@test
async def stalls_on_every_channel_change_no_result(top):
    bus, driver, _, _ = await running(top)
    bus.stall_at_random(seed=1)
    for topology in (Topology(5, 7, 3), Topology(1, 1, 1), Topology(2, 2, 3), Topology(4, 3, 2)):
        network = random_network(driver.parameters, topology)
        inputs = random_inputs(driver.parameters, 30, topology.inputs)
        await still_right(bus, driver, network, inputs)
        classes = await bus.call(driver.classify, network, inputs)
        np.testing.assert_array_equal(classes, network.evaluate(inputs).argmax(axis=1))


@test
async def stalls_change_no_result_through_the_registers(top):
    bus, driver, network, inputs = await running(top, streams=False)
    bus.stall_at_random(seed=2)
    await still_right(bus, driver, network, inputs)


@test
async def each_packet_gets_one_packet_back(top):
    bus, _, network, inputs = await running(top, (5, 2, 3))
    bus.stall_at_random(seed=3)
    lengths = [1, 6, 1, 1, 3, 2, 1, 5]
    for length in lengths:
        await bus.source.send(padded(inputs[:length]).tobytes())
    for length in lengths:
        result = words((await bus.sink.recv()).tdata)
        np.testing.assert_array_equal(result[:, :3], network.evaluate(inputs[:length]))


@test
async def spare_inputs_are_ignored_and_spare_outputs_are_zero(top):
    bus, driver, _, _ = await running(top, (5, 24, 3))
    network = random_network(driver.parameters, Topology(3, 4, 1), seed=1)
    inputs = random_inputs(driver.parameters, 4, 3)
    await still_right(bus, driver, network, inputs)
    result = words(await bus.exchange(padded(inputs, filler=77)), per_result=2)
    np.testing.assert_array_equal(result, padded(network.evaluate(inputs)))


@test
async def a_short_packet_is_flagged_and_does_not_shift_the_next(top):
    bus, driver, network, inputs = await running(top)
    assert not await bus.get(Register.EVENTS) & Event.SHORT_PACKET.mask
    result = words(await bus.exchange(inputs[:1, :2]))
    completed = np.pad(inputs[:1, :2], ((0, 0), (0, 3)))
    np.testing.assert_array_equal(result[:, :3], network.evaluate(completed))
    assert await bus.get(Register.EVENTS) & Event.SHORT_PACKET.mask
    await still_right(bus, driver, network, inputs)


@test
async def a_reset_in_mid_transfer_leaves_nothing_behind(top):
    bus, _, network, inputs = await running(top)
    for delay in (2, 3, 7, 18, 19, 20, 31):
        await bus.source.send(padded(inputs).tobytes())
        bus.lite.init_write(Register.INTERRUPTS, b"\x07\0\0\0")
        bus.lite.init_read(Register.ID, 4)
        await ClockCycles(top.aclk, delay)
        await bus.reset(cycles=1 + delay % 2)
        await ClockCycles(top.aclk, 30)
        assert bus.sink.empty()
        assert not any(port.value for port in (top.m_axis_tvalid, top.s_axis_tready, top.irq))
        assert await bus.get(Register.STATUS) == await bus.get(Register.EVENTS) == 0
        await still_right(bus, await bus.call(Driver, bus, bus.stream), network, inputs)


@test
async def an_update_under_load_falls_between_two_packets(top):
    bus, driver, old, inputs = await running(top)
    new = random_network(driver.parameters, Topology(5, 8, 3), seed=1)
    bus.stall_at_random(seed=4)
    bus.source.queue_occupancy_limit_frames = 1

    async def feed():
        while True:
            await bus.source.send(padded(inputs).tobytes())

    cocotb.start_soon(feed())
    await bus.call(driver.infer, new, inputs[:0])  # loads and starts it
    await ClockCycles(top.aclk, 400)
    used = []
    while not bus.sink.empty():
        result = words(bus.sink.recv_nowait().tdata)[:, :3]
        (place,) = (i for i, n in enumerate((old, new)) if (result == n.evaluate(inputs)).all())
        used.append(place)
    assert used == sorted(used)
    assert used.count(0) > 3
    assert used.count(1) > 1


@test
async def the_active_rows_refuse_weights(top):
    bus, driver, network, inputs = await running(top)
    await bus.put(Register.COLUMN, 9)  # every column
    for neuron in range(24):
        await bus.put(Register.NEURON, neuron)
        assert await bus.accepts(Register.WEIGHT, 1) == (neuron >= 8)
    assert not await bus.accepts(Register.WEIGHT, 1)  # past the last neuron
    await still_right(bus, driver, network, inputs)


@test
async def the_staged_model_is_locked_until_the_switch(top):
    bus, _, _, inputs = await running(top)
    bus.sink.pause = True
    await bus.source.send(padded(inputs).tobytes())
    await ClockCycles(top.aclk, 5)
    await bus.put(Register.COMMAND, Command.STOP)
    waiting = Status.RUNNING.mask | Status.SWITCHING.mask | Status.BUSY.mask
    assert await bus.get(Register.STATUS) == waiting
    await bus.put(Register.NEURON, 20)
    for register in (Register.FIRST_ROW, Register.MODE, Register.WEIGHT, Register.COMMAND):
        assert not await bus.accepts(register, 1)
    bus.sink.pause = False
    assert len(words((await bus.sink.recv()).tdata)) == len(inputs)
    await ClockCycles(top.aclk, 3)
    assert await bus.get(Register.STATUS) == 0


@test
async def bad_accesses_get_an_error_and_change_nothing(top):
    bus, driver, network, inputs = await running(top)
    for register, value in (
        (Register.ID, 0),
        (Register.STATUS, 0),
        (Register.OUTPUT, 0),
        (0x3FC, 0),
        (Register.COMMAND, 0),
        (Register.COMMAND, 1 << 16 | Command.STOP),
        (Register.COMMAND, Command.RELEASE),
        (Register.FIRST_ROW, 12),
        (Register.LAST_ROW, 1 << 31),
        (Register.LAST_INPUT, 5),
        (Register.LAST_OUTPUT, 3),
        (Register.SHIFT, driver.parameters.largest_shift + 1),
        (Register.MODE, 4),
        (Register.COLUMN, 10),
        (Register.NEURON, 24),
        (Register.INPUT, 0),
    ):
        assert not await bus.accepts(register, value), register
    assert (await bus.lite.write(Register.SHIFT, b"\0")).resp == AxiResp.SLVERR
    for offset in (Register.COMMAND, Register.WEIGHT, Register.INPUT, Register.OUTPUT, 0xFFC):
        response = await bus.lite.read(offset, 4)
        assert (response.resp, response.data) == (AxiResp.SLVERR, bytes(4))
    await bus.put(Register.COMMAND, Command.START)
    await still_right(bus, driver, network, inputs)
    await bus.put(Register.FIRST_ROW, 11)
    assert not await bus.accepts(Register.COMMAND, Command.START)


@test
async def an_enabled_event_holds_the_interrupt_until_it_is_cleared(top):
    bus, _, _, inputs = await running(top)
    assert await bus.get(Register.EVENTS) == Event.DONE.mask | Event.SWITCHED.mask
    assert not top.irq.value
    await bus.put(Register.EVENTS, Event.DONE.mask)
    await bus.put(Register.INTERRUPTS, Event.DONE.mask)
    assert await bus.get(Register.EVENTS) == Event.SWITCHED.mask
    await bus.source.send(padded(inputs).tobytes())
    await top.irq.rising_edge
    assert bus.sink.count() == 1
    await ClockCycles(top.aclk, 10)
    assert top.irq.value
    await bus.put(Register.EVENTS, Event.DONE.mask)
    await ClockCycles(top.aclk, 2)
    assert not top.irq.value


@test
async def a_result_in_the_registers_interrupts_and_waits_for_its_release(top):
    bus, _, network, inputs = await running(top, (2, 8, 3), streams=False)
    await bus.put(Register.EVENTS, Event.DONE.mask)
    await bus.put(Register.INTERRUPTS, Event.DONE.mask)
    assert not await bus.accepts(Register.INPUT + 8, 0)
    for row in inputs[:2].astype(np.uint32):
        await bus.put(Register.INPUT, row[0])
        await bus.put(Register.INPUT + 4, row[1])
    await top.irq.rising_edge
    await ClockCycles(top.aclk, 40)
    assert not top.s_axis_tready.value
    assert bus.sink.empty()
    assert await bus.get(Register.OUTPUT + 8) == network.evaluate(inputs)[0, 1] & 0xFFFF_FFFF
    await bus.put(Register.COMMAND, Command.RELEASE)
    assert await bus.get(Register.OUTPUT + 8) == network.evaluate(inputs)[1, 1] & 0xFFFF_FFFF
    # A new program finds the result that the last one left, and carries on.
    await still_right(bus, await bus.call(Driver, bus), network, inputs)
