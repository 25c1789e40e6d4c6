"""Tells a sensor app's export by the names of its tables.

Every folder is asked whether it is one, so this stays apart from the reader and its libraries.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from driveprint.recordings.streams import FilePath, entries
from driveprint.recordings.units import squash


@cache
def _sensors() -> dict[str, str]:
    text = (Path(__file__).parents[1] / "presets/phone_sensors.toml").read_text("utf-8")
    return {squash(name): kind for kind, names in tomllib.loads(text).items() for name in names}


def sensor_in(table_name: str) -> str | None:
    """The kind of sensor whose readings a file or sheet of this name holds."""
    return _sensors().get(squash(table_name))


def tables_in(folder: FilePath) -> dict[str, FilePath]:
    """The folder's CSV files, by their names without the suffix."""
    files = [*entries(folder), folder / "meta/time.csv"]
    return {file.name[:-4]: file for file in files if file.name.lower().endswith(".csv")}


def names_sensors(table_names: Iterable[str]) -> bool:
    """Whether files or sheets with these names are a sensor app's export."""
    return any(map(sensor_in, table_names))


def is_phone_export(folder: FilePath) -> bool:
    return names_sensors(tables_in(folder))
