"""Who is alive, going by heartbeats."""

import hashlib
import time
from collections.abc import Callable

from driveprint_proto.messages import Heartbeat

HEARTBEAT_INTERVAL_S = 0.25
SILENCE_S = 3.0
REMOTE_PREFIX = "remote-"
"""With its key's name, the instance of an accelerator on another machine."""
SHARDED = ("features", "apps")


class Roster:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.has_heard_all = False
        """Once the broker has beaten twice, every living instance has had time to beat once."""
        self._clock = clock
        self._heard: dict[str, tuple[float, Heartbeat]] = {}

    def hear(self, beat: Heartbeat) -> None:
        if beat.stopping:
            # A slow goodbye must not strike off the instance that took its place.
            if beat.instance in self._heard and self._heard[beat.instance][1].boot == beat.boot:
                del self._heard[beat.instance]
        else:
            self.has_heard_all |= beat.service == "broker" and beat.instance in self._heard
            self._heard[beat.instance] = (self._clock(), beat)

    def alive(self, *services: str) -> dict[str, Heartbeat]:
        """The latest heartbeat of each living instance, of the named services or of all."""
        since = self._clock() - SILENCE_S
        self._heard = {name: heard for name, heard in self._heard.items() if heard[0] >= since}
        beats = (beat for _, beat in self._heard.values())
        return {beat.instance: beat for beat in beats if not services or beat.service in services}

    def replicas_for(self, vehicle: str) -> dict[str, str]:
        """Rendezvous hashing: a replica that comes or goes moves only its own vehicles."""

        def affinity(beat: Heartbeat) -> bytes:
            return hashlib.sha256(f"{vehicle}\0{beat.instance}".encode()).digest()

        return {b.service: b.instance for b in sorted(self.alive(*SHARDED).values(), key=affinity)}
