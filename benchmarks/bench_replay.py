"""Replays through `driveprint up`, as whole processes, and the memory that the system takes."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from system import new_home, run, running, teach_every_app, virtual_hours, write_log
from timing import Comparison, Figure, real_data, seconds

import driveprint
from driveprint_proto.memory import IDLE_AFTER_S

FLAT_OUT = ("--speed", "max", "--once")


def measure() -> Iterator[Comparison | Figure]:
    yield Comparison(
        "`driveprint --help`",
        seconds(lambda: _run(Path(sys.executable).with_name("driveprint"), "--help"), 2),
        "import numpy",
        seconds(lambda: _run(sys.executable, "-c", "import numpy"), 2),
    )
    if data := real_data():
        yield _kia(data / "kia")
    with new_home() as home:
        teach_every_app()
        hours = virtual_hours(10)
        logs = [write_log(home / f"hour{n}", [trip]) for n, trip in enumerate(hours)]
        for backend in ("model", "rtl"):
            for count in (1, 10):
                taken_s = run("up", *logs[:count], "--backend", backend, *FLAT_OUT)
                work = f"`up`, four apps, {count} h of 10 Hz signals, {backend} back end"
                yield Comparison(work, taken_s, "real time", 3600 * count)
        yield from _memory(write_log(home / "minute", hours[:1], 60), logs)


def _run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def _kia(folder: Path) -> Comparison:
    with new_home() as home:
        for driver in filter(Path.is_dir, folder.iterdir()):
            driveprint.enroll(driver.name, driver / "trip1.csv", driver / "trip2.csv")
        trips = sorted(folder.glob("*/trip3.csv"))
        options = ("--backend", "rtl", "--accelerators", 2, "--decisions", home / "out.jsonl")
        return Comparison(
            "`up`, ten KIA trips, two RTL cores",
            run("up", *trips, *options, *FLAT_OUT),
            "real time",
            sum(trip.duration_s for trip in driveprint.read_trips(trips)),
        )


def _memory(minute: Path, hours: list[Path]) -> Iterator[Figure]:
    with _webhook() as url, running(minute, "--backend", "rtl", "--notify", url) as (launcher, _):

        def megabytes(kind: str) -> float:
            system = launcher, *launcher.children(recursive=True)
            return float(sum(getattr(each.memory_full_info(), kind) for each in system) / 1e6)

        resident = []
        for hour in hours:
            run("replay", hour, "--speed", "max")
            at_once = megabytes("pss")
            time.sleep(4 * IDLE_AFTER_S)
            resident.append(megabytes("rss"))
        at_rest = megabytes("pss")
    yield Figure("Memory of the system with its page and a sink, RTL (RSS)", resident[-1], "MB")
    yield Figure("The same, with shared pages counted once (PSS)", at_rest, "MB")
    yield Figure("The same as a replay ends, before the services give memory back", at_once, "MB")
    yield Figure("Its growth from hour 1 to hour 10", 100 * (resident[-1] / resident[0] - 1), "%")


class _Accepting(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


@contextmanager
def _webhook() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), _Accepting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/"
        server.shutdown()
