"""A real system for the benchmarks to measure, and driving to feed it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from driveprint.errors import DriveprintError
from driveprint.recordings.trip import Trip
from driveprint.training.plan import Plan
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import load_scenario
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto import control
from driveprint_proto.address import find_system
from driveprint_proto.bus import Bus
from driveprint_proto.bus_log import HEADER, logged
from driveprint_proto.roster import Roster

COMMAND = (sys.executable, "-m", "driveprint_cli")


@contextmanager
def new_home() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        os.environ["DRIVEPRINT_HOME"] = folder
        yield Path(folder)


def run(*arguments: object) -> float:
    """The seconds that a command takes, as a whole process."""
    start = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def teach_every_app() -> None:
    """The virtual car's story leaves a model for each of the four."""
    run("up", "--once", "--speed", "max", "--backend", "model")


def virtual_hours(count: int) -> list[Trip]:
    """New drives by the household, with every signal at 10 Hz."""
    scenario = load_scenario()
    household = [name for name in scenario.drivers if name not in scenario.strangers]
    drives = (scenario.free_drive(n, household[n % len(household)]) for n in range(count))
    return [play(drive).trip for drive in drives]


def write_log(path: Path, trips: Sequence[Trip], seconds: float | None = None) -> Path:
    with path.open("wb") as file:
        file.write(HEADER)
        for trip in trips:
            setup = setup_for(trip.info, Plan(), Roster(), live=False)
            for seq, block in enumerate(trip.blocks(min(seconds or 360, 360))):
                if seconds is None or block.start_us < seconds * 1e6:
                    file.write(logged(signals_message(setup, 1, seq, block, last=False)))
    return path


@contextmanager
def running(*arguments: object) -> Iterator[tuple[psutil.Process, Bus]]:
    """The launcher and a client, once the system's own source has ended."""
    words = [*COMMAND, "up", "--speed", "max", "--port", "0", *map(str, arguments)]
    launcher = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not _is_idle():
            if launcher.poll() is not None:
                raise RuntimeError(f"{words} ended with status {launcher.returncode}")
            time.sleep(0.1)
        with Bus(find_system(Path(os.environ["DRIVEPRINT_HOME"]))) as bus:
            yield launcher, bus
    finally:
        launcher.terminate()  # A job in the background of a script ignores Ctrl+C.
        launcher.wait()


def idle_system(home: Path, trip: Trip) -> AbstractContextManager[tuple[psutil.Process, Bus]]:
    """A system on the model back end, once it has played a minute of `trip`."""
    return running(write_log(home / "minute", [trip], 60), "--backend", "model")


def _is_idle() -> bool:
    try:
        instances = control.status()
    except DriveprintError:
        return False
    has_ended = any(instance.details.get("state") == "ended" for instance in instances)
    return has_ended and all(instance.healthy for instance in instances)
