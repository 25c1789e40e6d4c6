"""A page of history and a year's scorecard with 10,000 trips in that year, and the journal's size.

Each trip has the result of a real UAH-DriveSet trip, which feeds three apps, and a stub of signals.
"""

import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from system import new_home
from timing import Figure, real_data

import driveprint
from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import SignalBlock, Trip
from driveprint.store import journal
from driveprint.store.entries import TripFilter
from driveprint.store.listing import list_trips, trip_totals
from driveprint.store.store import Store, open_store

TRIPS = 10_000
_YEAR = {"since": "2025-01-01", "until": "2025-12-31"}


def measure() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    with new_home() as home, open_store(home) as store:
        _fill(store, data, home / "real")
        size_kb = store.path.stat().st_size / TRIPS / 1000
        yield Figure("The journal's part of the store, for each trip", size_kb, "kB")
        chosen = TripFilter(driver="D2")

        def page() -> None:
            assert len(list_trips(store, chosen, limit=50, offset=500, newest_first=True)) == 50
            trip_totals(store, chosen)

        def scorecard() -> None:
            assert driveprint.scorecard(by="month", **_YEAR).vehicles[0].trips == TRIPS

        yield Figure(f"A page of one driver's history with totals, of {TRIPS:,}", _cpu_s(page), "s")
        yield Figure(f"A year's scorecard by month, of {TRIPS:,} trips", _cpu_s(scorecard), "s")


def _cpu_s(work: Callable[[], None]) -> float:
    return statistics.median(timeit.repeat(work, "gc.enable()", time.process_time, 5, 1))


def _fill(store: Store, data: Path, real_home: Path) -> None:
    """A third of the trips are confirmed."""
    drivers = sorted(data.glob("uah/D*"))
    for driver in drivers:
        driveprint.enroll(driver.name, *sorted(driver.iterdir())[:2], home=real_home)
    driveprint.add_trips(*drivers, home=real_home)
    with open_store(real_home) as real:
        models = [(trip.info, journal.result_of(real, trip)) for trip in real.trips()]
    with store.transaction():
        stored = []
        for number in range(TRIPS):
            start = datetime(2025, 1, 1) + number * timedelta(days=365) / TRIPS
            info, result = models[number % len(models)]
            info = replace(info, id=f"{number:016x}", started_at=start.isoformat())
            speed = Samples(np.zeros(1, np.int64), np.full(1, number / TRIPS, np.float32))
            trip = store.put(Trip(info, SignalBlock(0, 1, {"speed": speed})))
            if number % 3 == 0:
                store.set_person(trip, drivers[number % len(drivers)].name)
            stored.append((trip, result))
        stamp = journal.enrolment_stamp(store, "default")
        for trip, result in stored:
            journal.save_result(store, trip, result, [], stamp)
