"""The forms in which Python code may give a recording, and how to tell them apart."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol, TypeGuard

from driveprint.errors import RecordingError
from driveprint.recordings.recording import Recording


class DataFrame(Protocol):
    """A table of pandas, polars or Arrow."""

    @property
    def columns(self) -> Any: ...


RecordingInput = str | os.PathLike[str] | DataFrame | Mapping[str, Any] | IO[Any] | Recording
"""A path, a data frame, a dict of arrays, an open file, or a recording that was read before."""
RecordingInputs = RecordingInput | Iterable["RecordingInputs"]
"""One recording, or several."""
MappingInput = str | os.PathLike[str] | Mapping[str, Any] | None
"""The path of a TOML file, or a dict with the same keys."""


def is_path(given: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(given, str | os.PathLike)


def is_table(given: object) -> bool:
    """Whether it has named columns, as a data frame, a dict or a structured array has."""
    has_fields = bool(getattr(getattr(given, "dtype", None), "names", None))
    is_stream = hasattr(given, "__arrow_c_stream__") and not hasattr(given, "dtype")
    return isinstance(given, Mapping) or hasattr(type(given), "columns") or has_fields or is_stream


def is_recording(given: object) -> bool:
    is_file = hasattr(type(given), "read") or hasattr(given, "file")
    return is_path(given) or is_table(given) or isinstance(given, Recording) or is_file


def is_by_driver(given: object) -> TypeGuard[Mapping[str, Any]]:
    """Whether it is a dict of each driver's recordings, and not a dict of columns."""
    if not isinstance(given, Mapping):
        return False
    firsts = (own[0] if isinstance(own, list | tuple) and own else own for own in given.values())
    return all(map(is_recording, firsts))


def listed(given: Any) -> list[Any]:
    """One recording, or lists of them, as a flat list."""
    if is_recording(given) or hasattr(given, "dtype") or isinstance(given, bytes):
        return [given]
    if not isinstance(given, Iterable):
        return [given]
    return [each for item in given for each in listed(item)]


def paths_among(given: Iterable[Any]) -> list[Path]:
    """The files that these inputs are read from, which an output must not replace."""
    names = (
        each if is_path(each) or is_table(each) else getattr(each, "name", 0) for each in given
    )
    return [Path(name) for name in names if is_path(name)]


def name_of(given: object) -> str:
    """What messages and results call a recording."""
    if is_table(given):
        return "data frame"
    name = given if is_path(given) else getattr(given, "name", None)
    return os.fsencode(name).decode(errors="replace") if is_path(name) else "open file"


@contextmanager
def as_path(given: Any) -> Iterator[Path]:
    """A path as it is, or the rest of an open file as a private copy of the same name."""
    if is_path(given):
        yield Path(given)
        return
    if not hasattr(given, "read"):
        remedy = "give a path, an open file, a data frame, or a dict with an array for each column"
        raise RecordingError(f"{type(given).__name__} is no recording; {remedy}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(name_of(given)).name or "open file")
        try:
            is_text = isinstance(given.read(0), str)
            with (
                path.open("w", encoding="utf-8", newline="") if is_text else path.open("wb") as copy
            ):
                shutil.copyfileobj(given, copy)
        except ValueError as error:
            raise RecordingError(f"{name_of(given)}: {error}; open it anew, in binary") from None
        yield path
