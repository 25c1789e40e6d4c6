"""The folder that holds a user's profiles, and how files are written safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from driveprint.errors import ProfileError


def home_folder(home: Path | str | None = None) -> Path:
    chosen = home or os.environ.get("DRIVEPRINT_HOME") or platformdirs.user_data_dir("driveprint")
    return Path(chosen).expanduser().absolute()


def keys_folder() -> Path:
    return Path(os.environ.get("DRIVEPRINT_KEYS") or home_folder() / "keys")


def private_file(path: Path) -> Path:
    """Make the file, and its folder, for their owner alone, unless they exist."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ProfileError(
            f"{path}: {error.strerror}; set DRIVEPRINT_HOME to a folder that you can write to"
        ) from None
    return path


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[Path]:
    """A draft to write, in a folder of its own. It replaces `path` only once it is whole."""
    with tempfile.TemporaryDirectory(prefix=".driveprint-", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
