"""The folder that holds a user's profiles."""

import os
from pathlib import Path

import platformdirs

from driveprint.errors import ProfileError


def home_folder(home: Path | str | None = None) -> Path:
    chosen = home or os.environ.get("DRIVEPRINT_HOME") or platformdirs.user_data_dir("driveprint")
    return Path(chosen).expanduser().absolute()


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
