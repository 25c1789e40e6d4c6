"""Accelerators on other machines, which reach the pool through the gate's request port."""

from collections.abc import Callable
from dataclasses import dataclass

from driveprint_proto.keys import Keyring
from driveprint_proto.messages import Forget, Heartbeat, Hello, Message, Reply
from driveprint_proto.roster import REMOTE_PREFIX

_COUNTERS = ("inferences", "cycles", "busy_s")


@dataclass
class _Connection:
    key: str
    peer: bytes
    replaced_peer: bytes | None = None


class RemoteAccelerators:
    """One for each key. Its instance is named after the key, whatever it calls itself.

    `send(peer, message)` reaches a guest's connection, and `publish` the bus.
    """

    def __init__(
        self,
        keyring: Keyring,
        send: Callable[[bytes, Message], None],
        publish: Callable[[Message], None],
        on_reply: Callable[[str, Reply], None],
    ) -> None:
        self._keyring, self._send, self._publish, self._on_reply = keyring, send, publish, on_reply
        self._connections: dict[str, _Connection] = {}

    def receive(self, peer: bytes, key: str, name: str, message: Heartbeat | Reply) -> None:
        """Take a message from the holder of an accelerator's key, whose name is `name`."""
        instance = REMOTE_PREFIX + name
        known = self._connections.get(instance)
        if known and peer == known.replaced_peer:
            self._send(peer, Reply(error=f"another agent has joined with the key {name!r}"))
        elif isinstance(message, Heartbeat):
            if known is None or known.peer != peer:
                self._connections[instance] = _Connection(key, peer, known.peer if known else None)
                self._send(peer, Forget())  # It may have missed one while it was away.
            self._publish(_as_published(instance, peer, message))
            self._send(peer, Hello())
        elif known and known.peer == peer:
            self._on_reply(instance, message)

    def send(self, instance: str, message: Message) -> bool:
        """False if there is no such accelerator, or its key was revoked."""
        known = self._connections.get(instance)
        if known is None or known.key not in self._keyring.admitted():
            return False
        self._send(known.peer, message)
        return True

    def forget(self, message: Forget) -> None:
        for known in self._connections.values():
            self._send(known.peer, message)


def _as_published(instance: str, peer: bytes, beat: Heartbeat) -> Heartbeat:
    """With no text of the guest's, and a `boot` that is new whenever work may have been lost."""
    counters = {name: beat.details.get(name) for name in _COUNTERS}
    return Heartbeat(
        service="accelerator",
        instance=instance,
        boot=peer.hex(),
        pid=beat.pid,
        metrics_url="",
        stopping=beat.stopping,
        details={"backend": "remote"}
        | {
            name: n if isinstance(n, int | float) and 0 <= n < 1e18 else 0
            for name, n in counters.items()
        },
    )
