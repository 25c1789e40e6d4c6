"""Each function on a data frame of ten hours, beside the same data as a CSV and a Parquet file."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from timing import Comparison, Figure, in_turns, seconds

import driveprint

DRIVERS, TRIPS, TRIP_S = 4, 5, 1800


def measure() -> Iterator[Comparison | Figure]:
    with TemporaryDirectory() as folder:
        yield from _compare(Path(folder))


def _table() -> pl.DataFrame:
    """Made-up driving at 1 Hz. Each driver has a more restless foot than the last."""
    parts = []
    for trip in range(DRIVERS * TRIPS):
        noise, time_s = np.random.default_rng(trip).normal(size=(2, TRIP_S)), np.arange(TRIP_S)
        speed = 50 + 20 * np.sin(time_s / (15 + trip)) + noise[0]
        pedal = 40 + (1 + trip % DRIVERS) * 2 * noise[1]
        columns = {"time (s)": time_s, "speed (km/h)": speed.round(2), "pedal (%)": pedal.round(2)}
        parts.append(pl.DataFrame(columns | {"trip": trip, "driver": f"driver {trip % DRIVERS}"}))
    return pl.concat(parts)


def _compare(folder: Path) -> Iterator[Comparison | Figure]:
    table, homes = _table(), (folder / str(number) for number in count())
    home, quick = next(homes), {"baselines": False, "households": []}
    works: dict[str, Callable[[Any], object]] = {
        "read_recording": driveprint.read_recording,
        "read_trips": driveprint.read_trips,
        "inspect": driveprint.inspect,
        "convert": lambda given: driveprint.convert(given, folder / "out.parquet"),
        "analyze": partial(driveprint.analyze, home=home),
        "discover": partial(driveprint.discover, home=home),
        "add_trips": lambda given: driveprint.add_trips(given, home=next(homes)),
        "enroll": lambda given: driveprint.enroll("Ada", given, home=next(homes)),
        "enroll_dataset": lambda given: driveprint.enroll_dataset(given, home=next(homes)),
        "evaluate": lambda given: driveprint.evaluate("identity", given, **quick),
    }
    for name, work in works.items():
        own = table.drop("driver") if name == "enroll" else table
        own.write_csv(folder / "in.csv")
        own.write_parquet(folder / "in.parquet")
        forms = own.to_pandas(), own, folder / "in.csv", folder / "in.parquet"
        pandas_s, polars_s, *files_s = in_turns(*(partial(work, each) for each in forms))
        for library, own_s in (("pandas", pandas_s), ("polars", polars_s)):
            title = f"`{name}` of ten hours in {library}"
            yield Comparison(title, own_s, "the quicker of CSV and Parquet", min(files_s))
    analysis = driveprint.analyze(table, home=home)
    yield Figure(
        '`to_frame("state")` of ten hours', seconds(lambda: analysis.to_frame("state")), "s"
    )
    yield Figure("The charts of that analysis", seconds(analysis._repr_html_), "s")
