"""The one way to write a file that a user has named, so that a slip of the hand loses nothing.

- An existing file is replaced only if it is empty or an earlier output of the same kind, or with
  `force`. An input, another output, the store or a key is never replaced.
- The name is checked when the `Output` is made, which is before the work starts.
- A file appears whole or not at all. A stream holds whole records only.
- A pipe, a terminal or /dev/null is written to as it is.
"""

import fcntl
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from driveprint.errors import OutputError
from driveprint.home import home_folder, keys_folder, replacing

Inputs = Iterable[str | Path | None]

_HEAD_BYTES = 65536
_STORE_NAME = re.compile(r"profiles\.sqlite(-journal|-wal|-shm)?", re.IGNORECASE)
_HOME_FILES = ("profiles.sqlite", "running", "dashboard-link", "phones.json")
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
# No reader takes these from a folder, so a report can be kept beside the recordings.
_NEVER_READ = (".html", ".htm", ".jsonl")
# The deepest layout is a data set's: driver, road, trip, sensor.
_FOLDER_DEPTH = 4
_MOST_LINKS = 40


@dataclass(frozen=True)
class OutputKind:
    name: str
    """As a message says it: "a trip table"."""
    recognises: Callable[[Path], bool] | None = None
    """Whether a file is an earlier output of this kind. None if only `force` may replace one."""
    private: bool = True
    """Whether it holds driving data, and is thus readable by its owner alone."""
    is_folder: bool = False


def starts_like(pattern: bytes) -> Callable[[Path], bool]:
    """For `OutputKind.recognises`: whether a file's first bytes match a regular expression."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return recognises


def page_kind(name: str) -> OutputKind:
    """For what `reports.page.Page` writes. The first release's pages do not name their kind."""
    generator = re.escape(f'<meta name="generator" content="Driveprint: {name}">\n')
    head = rf'\s*<!doctype html>.*<link rel="icon" href="data:,">\n({generator})?<title>'
    return OutputKind(name, starts_like(f"{head}[^<]* · Driveprint</title>".encode()))


class Output:
    """A checked place to write to. Raises `OutputError` if writing there would lose anything.

    `inputs` are the files and folders that the work reads; None among them is skipped.

        output = Output("trips.csv", TRIP_TABLE, inputs=recordings, force=force)
        ...  # the work
        output.write(text)
    """

    def __init__(
        self, path: str | Path, kind: OutputKind, *, inputs: Inputs = (), force: bool = False
    ) -> None:
        self.path, self.kind, self.force = Path(path), kind, force
        self._target = Path(os.path.realpath(path))
        self._descriptor = _descriptor(self.path)
        with self._reporting():
            self._check_not_the_store()
            self.protect(inputs)
            if not self.is_stream:
                self._check_place()
                self._check_replaceable()

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_stream(self) -> bool:
        """Whether it is a pipe, a device or an open descriptor, where nothing is replaced."""
        return self._descriptor is not None or self.path.is_fifo() or self.path.is_char_device()

    def protect(self, inputs: Inputs) -> None:
        """Refuse to replace these too: for inputs that only a manifest or a label file names."""
        if self.path.is_file():
            own = self.path.stat()
            for given in filter(None, inputs):
                if any(_is_same(own, file) for file in _files_read(Path(given), _FOLDER_DEPTH)):
                    raise self._error("is also an input, and would be lost; name another file")

    def check_distinct(self, other: "Output") -> None:
        if self._target == other._target and not self.is_stream:
            raise self._error("is named for both outputs; give each its own")

    def write(self, content: str | bytes) -> None:
        with self.open() as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A file that takes the output's name only when the block ends without an error."""
        with self._reporting():
            if self.is_stream:
                with self._open_in_place() as file:
                    yield file
                return
            with replacing(self._target, 0o600 if self.kind.private else 0o666) as draft:
                with draft.open("wb") as file:
                    yield file
                # The work may have been long enough for something else to take the name.
                self._check_replaceable()

    @contextmanager
    def open_folder(self) -> Iterator[Path]:
        """An empty folder to fill. Its files move to the output when the block ends."""
        with self._reporting():
            self._target.parent.mkdir(parents=True, exist_ok=True)
            beside = self._target if self._target.exists() else self._target.parent
            with tempfile.TemporaryDirectory(prefix=".driveprint-", dir=beside) as scratch:
                draft = Path(scratch, "draft")
                draft.mkdir(0o700 if self.kind.private else 0o777)
                yield draft
                if not self._target.exists():
                    draft.replace(self._target)
                    return
                # Replacing the folder would pull it from under a shell that stands in it.
                for file in [path for path in draft.rglob("*") if path.is_file()]:
                    place = self._target / file.relative_to(draft)
                    place.parent.mkdir(parents=True, exist_ok=True)
                    if self.kind.private:
                        file.chmod(0o600)
                    file.replace(place)

    def _open_in_place(self, *, buffered: bool = True) -> BinaryIO:
        # Opening /dev/stdout anew would write over what was printed, where that goes to a file.
        buffering = -1 if buffered else 0
        if self._descriptor is None:
            return self.path.open("ab", buffering)
        return os.fdopen(os.dup(self._descriptor), "ab", buffering)

    def _check_not_the_store(self) -> None:
        home, key = home_folder(), os.environ.get("DRIVEPRINT_KEY")
        kept = [*(home / name for name in _HOME_FILES), *([Path(key)] if key else [])]
        is_a_key = self._target.is_relative_to(os.path.realpath(keys_folder()))
        if (
            is_a_key
            or any(_STORE_NAME.fullmatch(path.name) for path in (self.path, self._target))
            or any(self._target == Path(os.path.realpath(file)) for file in kept)
            or (self.path.is_file() and any(_is_same(self.path.stat(), file) for file in kept))
        ):
            raise self._error(
                "belongs to Driveprint's store or keys, and must not be replaced; name another file"
            )

    def _check_place(self) -> None:
        exists, folder = self._target.exists(), self._target.parent
        if self.kind.is_folder:
            if exists and not self._target.is_dir():
                raise self._error("is not a folder; name a new or empty one")
            folder = next(p for p in (self._target, *self._target.parents) if p.exists())
        elif not folder.is_dir() or (exists and not self._target.is_file()):
            raise self._error("cannot be written; name a file in a folder that exists")
        if not os.access(folder, os.W_OK) or (exists and not os.access(self._target, os.W_OK)):
            raise self._error("cannot be written; name a place that is not read-only")

    def _check_replaceable(self) -> None:
        if self.force or not self._target.exists():
            return
        if self.kind.is_folder:
            if any(self._target.iterdir()):
                raise self._error("is not empty; name a new or empty folder, or add --force")
        elif self._target.stat().st_size == 0:
            return
        elif self.kind.recognises is None:
            raise self._error("exists already; name another file, or add --force to replace it")
        elif not self.kind.recognises(self._target):
            raise self._error(
                f"exists already, and is not {self.kind.name}; "
                "name another file, or add --force to replace it"
            )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """The system's errors name a draft or no file at all, so they are said again."""
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise self._error(f"{error.strerror or error}; write to another place") from None

    def _error(self, cause: str) -> OutputError:
        return OutputError(f"{self.path}: {cause}")


class RecordStream:
    """An output that others read while it grows. It holds whole records, also on a full disk.

    Opening it replaces an earlier file. With `resume`, it carries that file on instead, after the
    number of bytes that `resume` finds whole in it.
    """

    def __init__(self, output: Output, resume: Callable[[BinaryIO], int] | None = None) -> None:
        self._output = output
        if not output.is_stream and not (resume and output.path.exists()):
            output.write(b"")
        with output._reporting():
            self._file = output._open_in_place(buffered=False)
            if not output.is_stream:
                # The writer that this one replaces may not have ended yet.
                fcntl.flock(self._file, fcntl.LOCK_EX)
                with output.path.open("rb") as earlier:
                    self._file.truncate(resume(earlier) if resume else 0)

    def append(self, records: bytes) -> None:
        with self._output._reporting():
            before, rest = os.fstat(self._file.fileno()), memoryview(records)
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except BaseException:
                if stat.S_ISREG(before.st_mode):
                    self._file.truncate(before.st_size)
                raise

    def close(self) -> None:
        self._file.close()


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a name such as /dev/stdout stands for, through links."""
    for _ in range(_MOST_LINKS):
        name = os.path.normpath(path.absolute())
        if numbered := _DESCRIPTOR.fullmatch(name):
            return int(numbered[1])
        if name in _STANDARD_STREAMS or not os.path.islink(path):  # noqa: PTH114
            return _STANDARD_STREAMS.get(name)
        path = path.parent / path.readlink()
    return None


def _files_read(given: Path, depth: int) -> Iterator[Path]:
    yield given
    with suppress(OSError):
        for entry in given.iterdir() if depth else ():
            if entry.suffix.lower() not in _NEVER_READ:
                yield from _files_read(entry, depth - 1)


def _is_same(own: os.stat_result, other: Path) -> bool:
    try:
        return os.path.samestat(own, other.stat())
    except OSError:
        return False
