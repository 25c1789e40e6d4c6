"""Counts the blocks that a listener never heard of, from their sequence numbers."""

from cachetools import LRUCache

from driveprint_proto.messages import Message
from driveprint_proto.per_trip import MAX_TRIPS


class Gaps:
    def __init__(self) -> None:
        self._expected = LRUCache[tuple[str, str, int], int](MAX_TRIPS)

    def before(self, message: Message) -> int:
        """How many are missing since the last one heard of this sending of the trip."""
        expected = self._expected.get(stream := message.stream) or message.seq
        self._expected[stream] = max(expected, message.seq + 1)
        return max(0, message.seq - expected)
