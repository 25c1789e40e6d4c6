"""cocotbext-axi on each of the core's buses."""

import logging
import random
import warnings

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)


class Masters:
    """`read`, `write` and `stream` block, for a driver that runs through `call`."""

    def __init__(self, top):
        self.top = top
        logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        timing = top.aclk, top.aresetn, False
        self.lite = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axil"), *timing)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(top, "s_axis"), *timing)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(top, "m_axis"), *timing)

    @classmethod
    async def start(cls, top):
        top.aresetn.value = 0
        cocotb.start_soon(Clock(top.aclk, 2).start())
        await ClockCycles(top.aclk, 2)
        masters = cls(top)
        await masters.reset()
        return masters

    async def reset(self, cycles=2):
        self.top.aresetn.value = 0
        await ClockCycles(self.top.aclk, cycles)
        self.source.clear()
        self.sink.clear()
        self.top.aresetn.value = 1
        await ClockCycles(self.top.aclk, 1)

    def stall_at_random(self, seed):
        write, read = self.lite.write_if, self.lite.read_if
        channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel)
        for place, channel in enumerate((*channels, read.r_channel, self.source, self.sink)):
            channel.set_pause_generator(_pauses(random.Random(seed * 10 + place)))

    async def accepts(self, offset, value):
        response = await self.lite.write(int(offset), int(value).to_bytes(4, "little"))
        assert response.resp in (AxiResp.OKAY, AxiResp.SLVERR)
        return response.resp == AxiResp.OKAY

    async def put(self, offset, value):
        assert await self.accepts(offset, value)

    async def get(self, offset):
        response = await self.lite.read(int(offset), 4)
        assert response.resp == AxiResp.OKAY
        return int.from_bytes(response.data, "little")

    async def exchange(self, packet):
        await self.source.send(packet.tobytes())
        return bytes((await self.sink.recv()).tdata)

    async def call(self, function, *arguments):
        return await bridge(function)(*arguments)

    def read(self, offset):
        return resume(self.get)(offset)

    def write(self, offset, value):
        assert type(offset) is int
        assert type(value) is int
        resume(self.put)(offset, value)

    def stream(self, packet, reply):
        reply[:] = np.frombuffer(resume(self.exchange)(packet), reply.dtype).reshape(reply.shape)


def _pauses(chance):
    """Mostly short, but now and then long enough to fill the whole pipeline."""
    while True:
        yield from [False] * chance.randint(1, 6)
        yield from [True] * chance.choice((0, 1, 1, 1, 2, 2, 3, 5, 25))
