"""Tells a peer why its message was not taken, since ZeroMQ itself would drop it in silence."""

import contextlib

import msgspec
from cachetools import TTLCache

from driveprint_proto.messages import Notice, Reply
from driveprint_proto.topics import checked, split

_LONGEST_CAUSE = 300
_NOTICE_INTERVAL_S, _PEERS_REMEMBERED = 5, 256


class _Asker(msgspec.Struct):
    sender: str
    seq: int = 0


def reply_to_malformed(frame: bytes, error: Exception) -> tuple[str, Reply] | None:
    """Who asked, and what to tell them, if that much of a request can be read."""
    with contextlib.suppress(msgspec.DecodeError):
        asker = checked(split(frame)[2], _Asker)
        return asker.sender, Reply(
            seq=max(asker.seq, 0), error=f"malformed: {error}"[:_LONGEST_CAUSE]
        )
    return None


class RefusalNotices:
    """At most one for a vehicle every few seconds, since a source repeats its mistake."""

    def __init__(self) -> None:
        self._told: TTLCache[str, bool] = TTLCache(_PEERS_REMEMBERED, _NOTICE_INTERVAL_S)

    def of(self, vehicle: str, cause: str) -> Notice | None:
        if vehicle in self._told or len(self._told) >= _PEERS_REMEMBERED:
            return None
        self._told[vehicle] = True
        return Notice(vehicle=vehicle, text=f"refused: {cause}"[:_LONGEST_CAUSE])
