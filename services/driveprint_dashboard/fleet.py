"""The vehicles on the bus. It subscribes to what browsers show, and to little else."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import zmq

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.reports.history import TripHistory
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Forget, Notice, Signals
from driveprint_proto.metrics import RECEIVED
from driveprint_proto.sockets import connected
from driveprint_proto.topics import prefix, split, unpack

SHOWN_FOR_S = 5.0
"""How long after a browser last asked for something it still counts as shown."""
SILENT_AFTER_S = 3.0
_SCAN_EVERY_S, _SCAN_S = 10.0, 1.2
_GONE_AFTER_S = 24 * 3600


@dataclass
class Vehicle:
    name: str
    heard_at: float = -math.inf
    shown_at: float = -math.inf
    listed_at: float = -math.inf
    latest: dict[str, Decision] = field(default_factory=dict)
    """Each app's latest decision on the trip under way."""
    history: TripHistory | None = None
    stream: tuple[str, str, int] | None = None
    live: bool = False
    ended: bool = False
    trouble: str = ""
    """Why its last trip could not be played."""


class Fleet:
    """One vehicle, the `default`, is followed even with no browser open.

    The page opens on it, so that the link shows a whole trip at once, even one that has ended.
    """

    def __init__(self, bus: Bus, clock: Callable[[], float] = time.monotonic) -> None:
        self.vehicles: dict[str, Vehicle] = {}
        self.default: Vehicle | None = None
        self._clock = clock
        self._followed: dict[str, Vehicle] = {}
        self._prefixes: set[bytes] = set()
        self._needs_default = True
        self._visited_at = self._scan_at = -math.inf
        self._socket = connected(zmq.SUB, bus.address, "observe")
        bus.watch(self._socket, self._read)
        bus.on(Notice, self._on_notice)
        bus.on(Forget, self._forget)
        self.update_subscriptions()

    @property
    def is_visited(self) -> bool:
        return self._clock() - self._visited_at < SHOWN_FOR_S

    @property
    def has_backlog(self) -> bool:
        return bool(self._socket.poll(0))

    def is_silent(self, vehicle: Vehicle) -> bool:
        return self._clock() - vehicle.heard_at > SILENT_AFTER_S

    def is_driving(self, vehicle: Vehicle) -> bool:
        return not (vehicle.ended or self.is_silent(vehicle))

    def visit(self) -> None:
        self._visited_at = self._clock()

    def show(self, name: str) -> Vehicle:
        """Follow a vehicle's signals and decisions for a while."""
        vehicle = self._followed[name] = self._vehicle(name)
        vehicle.shown_at = self._clock()
        return vehicle

    def follow_decisions(self, vehicle: Vehicle) -> None:
        """Follow its decisions alone for a while."""
        self._followed[vehicle.name] = vehicle
        vehicle.listed_at = self._clock()

    def update_subscriptions(self, *, paused: bool = False) -> None:
        """Bring the subscriptions into line with what is shown."""
        now, wanted = self._clock(), set[bytes]()
        for vehicle in list(self._followed.values()):
            if not self._is_shown(vehicle):
                vehicle.history = None
                if now - vehicle.listed_at > SHOWN_FOR_S:
                    vehicle.latest = {}
                    del self._followed[vehicle.name]
                    continue
            else:
                wanted.add(prefix(Signals, vehicle.name))
            wanted.add(prefix(Decisions, vehicle.name))
        self._needs_default = self.default is None or (self.is_silent(self.default) and not paused)
        if self._needs_default:
            wanted |= {prefix(Signals), prefix(Decisions)}
        if self.is_visited and now - self._scan_at > _SCAN_EVERY_S:
            self._scan_at = now
            self._drop_gone()
        # A vehicle that began its trip before this service did is found only by listening to all.
        if now - self._scan_at < _SCAN_S:
            wanted.add(prefix(Decisions))
        for added in wanted - self._prefixes:
            self._socket.subscribe(added)
        for removed in self._prefixes - wanted:
            self._socket.unsubscribe(removed)
        self._prefixes = wanted

    def _is_shown(self, vehicle: Vehicle) -> bool:
        return vehicle is self.default or self._clock() - vehicle.shown_at < SHOWN_FOR_S

    def _vehicle(self, name: str) -> Vehicle:
        return self.vehicles.get(name) or self._followed.get(name) or Vehicle(name)

    def _heard(self, name: str) -> Vehicle:
        vehicle = self._vehicle(name)
        vehicle.heard_at = self._clock()
        if name:
            self.vehicles[name] = vehicle
        return vehicle

    def _drop_gone(self) -> None:
        since = self._clock() - _GONE_AFTER_S
        self.vehicles = {
            name: vehicle
            for name, vehicle in self.vehicles.items()
            if vehicle.heard_at > since or vehicle is self.default
        }

    def _read(self) -> None:
        frame = self._socket.recv(zmq.NOBLOCK)
        topic, name, _ = split(frame)
        vehicle = self._heard(name.decode(errors="replace"))
        if self._needs_default and topic.message is Signals:
            self.default = self._followed[vehicle.name] = vehicle
            self._needs_default = False
        if vehicle.name not in self._followed:
            return
        RECEIVED.counts[topic.name] += 1
        match message := unpack(frame):
            case Signals() if self._is_shown(vehicle):
                self._on_signals(vehicle, message)
            case Decisions():
                self._on_decisions(vehicle, message)

    @staticmethod
    def _on_signals(vehicle: Vehicle, signals: Signals) -> None:
        setup = signals.setup
        if vehicle.history is None or vehicle.stream != signals.stream:
            vehicle.history = TripHistory(setup.info, load_apps(setup.plan.settings))
            vehicle.stream, vehicle.live, vehicle.ended = signals.stream, setup.live, False
            vehicle.latest, vehicle.trouble = {}, ""
        vehicle.history.add_signals(signals.block.unpacked())

    @staticmethod
    def _on_decisions(vehicle: Vehicle, message: Decisions) -> None:
        if vehicle.stream != message.stream:
            if vehicle.history:
                return
            vehicle.stream, vehicle.latest = message.stream, {}
        vehicle.ended = message.last
        vehicle.latest.update((decision["app"], decision) for decision in message.decisions)
        if vehicle.history:
            vehicle.history.add_decisions(message.decisions)

    def _forget(self, _: Forget) -> None:
        """What was decided may hold the name that is now forgotten."""
        for vehicle in self._followed.values():
            vehicle.history, vehicle.latest, vehicle.trouble = None, {}, ""

    def _on_notice(self, notice: Notice) -> None:
        vehicle = self._heard(notice.vehicle)
        if not notice.trip:
            vehicle.trouble = notice.text
