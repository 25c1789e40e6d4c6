"""Lets a restarted ingest carry on with the same trip and models, and enrol nobody twice."""

from pathlib import Path

import msgspec

from driveprint.codec import decode, encode
from driveprint.home import replacing
from driveprint.training.plan import Plan


class Bookmark(msgspec.Struct, frozen=True):
    trip: int = 0
    plan: Plan | None = None

    @classmethod
    def load(cls, path: Path | None) -> "Bookmark":
        return decode(path.read_bytes(), cls) if path and path.exists() else cls()

    def save(self, path: Path | None) -> None:
        if path:
            with replacing(path) as draft:
                draft.write_bytes(encode(self))
