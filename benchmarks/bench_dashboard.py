"""The car's view in Chromium beside a page on NiceGUI, and the trip report beside matplotlib."""

import itertools
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright
from timing import Comparison, seconds

from driveprint.analysis import Analysis, TripAnalysis
from driveprint.apps.base import Decision
from driveprint.apps.identity.decider import without_evidence
from driveprint.pipeline import by_app
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint.reports.analysis_page import trip_report
from driveprint.reports.page import Page
from driveprint.training.plan import Plan
from driveprint_proto.address import Address, claim
from driveprint_proto.bus import Bus
from driveprint_proto.dashboard_link import read_link
from driveprint_proto.messages import Decisions, PackedBlock, Setup, Signals

DRIVERS, SIGNALS = ("Ada", "Ben", "Cleo"), ("speed", "gap")
HEAD_START_S, WATCHED_S = 500, 4
BLOCK_US = MICROSECONDS // 10
PAINTED = """() => new Promise((resolve, reject) => (function look() {
    const drawn = document.querySelector("h1")?.textContent === "Ada is driving";
    if (performance.now() > 30_000) reject(new Error(document.body.innerText));
    requestAnimationFrame(drawn ? () => resolve(performance.now()) : look);
})())"""


def made_up(start_us: int, until_us: int) -> tuple[SignalBlock, list[Decision]]:
    times_us = np.arange(start_us, until_us, BLOCK_US)
    values = (20 + 10 * np.sin(times_us / 2e7)).astype(np.float32)
    block = SignalBlock(start_us, until_us, dict.fromkeys(SIGNALS, Samples(times_us, values)))
    known = without_evidence("") | {"status": "known", "driver": "Ada", "best_match": "Ada"}
    decisions = [
        known | {"app": "identity", "t": t, "evidence": {d: t * len(d) % 97 / 97 for d in DRIVERS}}
        for t in map(float, block.ticks(1))
    ]
    return block, decisions


def trip_info(vehicle: str) -> TripInfo:
    return TripInfo("trip", vehicle, {name: Origin(name, 10) for name in SIGNALS})


@contextmanager
def driving(address: Address, vehicles: int) -> Iterator[None]:
    """Ten blocks a second from each vehicle. The first starts with a full chart."""
    stop = threading.Event()

    def publish() -> None:
        setups = [Setup(trip_info(f"van{number}"), Plan()) for number in range(vehicles)]
        ends_us = itertools.count(HEAD_START_S * MICROSECONDS, BLOCK_US)
        with Bus(address) as bus:
            for span_us in itertools.pairwise(itertools.chain([0], ends_us)):
                block, decisions = made_up(*span_us)
                packed = PackedBlock.of(block)
                for setup in setups if span_us[0] else setups[:1]:
                    signals = Signals(
                        vehicle=setup.info.vehicle,
                        trip="trip",
                        packed_setup=setup.packed,
                        block=packed,
                    )
                    bus.publish(signals)
                    own = [d | {"vehicle": signals.vehicle, "trip": "trip"} for d in decisions]
                    bus.publish(Decisions(**signals.header(), decisions=own))
                if stop.wait(0.1):
                    return

    with ThreadPoolExecutor() as thread:
        publishing = thread.submit(publish)
        try:
            yield
        finally:
            stop.set()
            publishing.result()


@contextmanager
def running(home: Path, address: Address, *command: str) -> Iterator[psutil.Popen]:
    process = psutil.Popen(
        [sys.executable, *command, "--bus", str(address), "--lifeline"],
        stdin=subprocess.PIPE,
        env=os.environ | {"DRIVEPRINT_HOME": str(home)},
    )
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def wait_until_serving(port: int) -> None:
    for _ in range(3000):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise TimeoutError(f"nothing listens on port {port}")


def first_paint_s(browser: Browser, link: str) -> float:
    with browser.new_context() as empty_cache:
        page = empty_cache.new_page()
        page.goto(link, wait_until="commit")
        return float(page.evaluate(PAINTED)) / 1000


def cpu_s(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def watched(browser: Browser, *command: str) -> dict[tuple[str, str], float]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = stack.enter_context(claim(home))
        stack.enter_context(running(home, address, "-m", "driveprint_broker"))
        server = stack.enter_context(running(home, address, *command, "--port", str(port)))
        wait_until_serving(port)
        # It listens a moment before it has written its link, and subscribed.
        time.sleep(1)
        link, figures = read_link(home) or f"http://127.0.0.1:{port}/", {}
        for vehicles in (1, 200):
            with driving(address, vehicles):
                paints_s = [first_paint_s(browser, link) for _ in range(3)]
                figures[f"first paint, {vehicles} on the bus", "s"] = statistics.median(paints_s)
                with browser.new_page() as page:
                    page.goto(link)
                    before_s = cpu_s(server)
                    page.wait_for_timeout(1000 * WATCHED_S)
                    load = 100 * (cpu_s(server) - before_s) / WATCHED_S
                figures[f"updating a page, {vehicles} on the bus", "% of a core"] = load
        figures["the server's memory", "MB"] = server.memory_info().rss / 1e6
        return figures


def drawn_by_matplotlib(trip: Trip, decisions: list[Decision]) -> str:
    page = Page("Trip report")
    for samples in trip.signals.samples.values():
        with page.chart("") as figure:
            figure.subplots().plot(samples.times_us[::10], samples.values[::10])
    with page.chart("") as figure:
        figure.subplots().plot([list(decision["evidence"].values()) for decision in decisions])
    return page.html()


def reported(length: str, duration_s: int) -> Comparison:
    block, decisions = made_up(0, duration_s * MICROSECONDS)
    trip = Trip(trip_info("van"), block)
    analyses = [Analysis("trip.csv", [TripAnalysis(trip, by_app(decisions), {}, False)], [])]
    ours = seconds(lambda: trip_report(analyses).html())
    peer = seconds(lambda: drawn_by_matplotlib(trip, decisions))
    return Comparison(f"Trip report, {length}", ours, "matplotlib, the charts alone", peer)


def measure() -> Iterator[Comparison]:
    yield reported("20 minutes", 1200)
    yield reported("10 hours", 36_000)
    if not (chromium := shutil.which("chromium")):
        return
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        own = watched(browser, "-m", "driveprint_dashboard")
        peers = watched(browser, str(Path(__file__).with_name("nicegui_page.py")))
    for (work, unit), figure in own.items():
        yield Comparison(f"Dashboard: {work}", figure, "NiceGUI", peers[work, unit], unit)
