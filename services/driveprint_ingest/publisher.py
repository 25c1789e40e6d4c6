"""Publishes a program's own samples to a running system."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from driveprint.apps.base import Decision
from driveprint.errors import DriveprintError
from driveprint.home import home_folder
from driveprint.names import checked_name
from driveprint.recordings.recording import MICROSECONDS, Origin
from driveprint.recordings.trip import DEFAULT_VEHICLE, SignalBlock
from driveprint.recordings.units import factor_to, usual_units
from driveprint.signals import CATALOGUE
from driveprint_ingest.relay import Relay
from driveprint_ingest.sources.base import SourceBlock
from driveprint_ingest.sources.samples import as_samples
from driveprint_proto.address import BusError, find_system
from driveprint_proto.bus import ANSWER_TIMEOUT_S, Bus
from driveprint_proto.messages import Decisions, Kept, Message

_BLOCK_S, _LONGEST_BLOCK_US = 0.1, 10 * MICROSECONDS
_LISTENING_S = 5


class Publisher:
    """Sends a vehicle's samples to the running system, and keeps the latest decisions.

    Args:
        vehicle: The car's name.
        units: The unit of each signal that is not in the catalogue's SI unit.
        enroll: A driver who is learned from the first trip.
        home: The system's home folder. DRIVEPRINT_BUS and DRIVEPRINT_KEY name a remote system.

    Use it in a `with` block, whose end ends the trip and waits until that is stored::

        with Publisher("van", units={"speed": "km/h"}) as van:
            van.publish(speed=48, pedal=0.2)
    """

    def __init__(
        self,
        vehicle: str = DEFAULT_VEHICLE,
        *,
        units: Mapping[str, str] | None = None,
        enroll: str | None = None,
        home: str | Path | None = None,
    ) -> None:
        self.decisions: dict[str, Decision] = {}
        """The latest of each app."""
        self._vehicle = checked_name(vehicle, of="vehicle")
        self._drivers = {self._vehicle: checked_name(enroll, of="driver")} if enroll else {}
        self._factors = {name: _factor(name, unit) for name, unit in (units or {}).items()}
        self._home = home_folder(home)
        self._readings: dict[str, list[tuple[int, float]]] = {}
        self._origins: dict[str, Origin] = {}
        self._zero_s: float | None = None
        self._sent_us = self._latest_us = 0
        self._sent_at = -math.inf
        self._decided: Decisions | None = None
        self._kept: Kept | None = None

    def __enter__(self) -> Self:
        with ExitStack() as opening:
            bus = self._bus = opening.enter_context(Bus(find_system(self._home)))
            self._relay = Relay(bus, "a program", _LISTENING_S, self._drivers)
            bus.on(Decisions, self._on_decisions, self._vehicle)
            bus.on(Kept, self._on_kept, self._vehicle)
            bus.join()
            self._relay.wait_for_services(ANSWER_TIMEOUT_S)
            opening.pop_all()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._bus:
            self._send(self._latest_us + 1, ends=True)
            if error is None and (last := self._relay.last_sent):
                if not self._wait(lambda: self._is_decided() and self._is_kept(), ANSWER_TIMEOUT_S):
                    raise BusError(
                        f"trip {last.trip} was not acknowledged; see `driveprint status`"
                    )
                if self._kept and self._kept.refusal:
                    raise DriveprintError(self._kept.refusal)

    def publish(self, time_s: float | None = None, /, **values: float) -> None:
        """Add a sample of each named signal. NaN says that a signal is absent.

        `time_s` is on any clock that never goes back, and is by default now. Samples that come
        faster than real time wait for the system, so that none is lost.
        """
        time_s = time.monotonic() if time_s is None else time_s
        zero_s = time_s if self._zero_s is None else self._zero_s
        if (
            not math.isfinite(time_s)
            or (time_us := round((time_s - zero_s) * MICROSECONDS)) < self._latest_us
        ):
            raise DriveprintError(f"the time {time_s} is not at or after the one before")
        for name in values.keys() - self._factors.keys():
            self._factors[name] = _factor(name, None)
        scaled = {name: float(value) * self._factors[name] for name, value in values.items()}
        is_long = time_us - self._sent_us >= _LONGEST_BLOCK_US
        if time_us > self._latest_us and (is_long or time.monotonic() - self._sent_at >= _BLOCK_S):
            self._send(time_us)
            if is_long:
                self._wait(self._is_decided, ANSWER_TIMEOUT_S)
        self._zero_s, self._latest_us = zero_s, time_us
        for name, value in scaled.items():
            self._readings.setdefault(name, []).append((time_us, value))

    def _send(self, until_us: int, *, ends: bool = False) -> None:
        samples = {name: as_samples(own) for name, own in self._readings.items()}
        self._origins |= {name: Origin(name, 0.0) for name in samples}
        block = SignalBlock(self._sent_us, until_us, samples)
        self._readings, self._sent_us, self._sent_at = {}, until_us, time.monotonic()
        self._relay.push(SourceBlock(self._vehicle, block, self._origins, ends_session=ends))
        self._bus.poll(0)

    def _wait(self, is_done: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not is_done() and time.monotonic() < deadline:
            self._bus.poll(_BLOCK_S)
        return is_done()

    def _is_decided(self) -> bool:
        return not self._relay.is_planning and _answers(self._decided, self._relay.last_sent)

    def _is_kept(self) -> bool:
        return _answers(self._kept, self._relay.last_sent)

    def _on_decisions(self, message: Decisions) -> None:
        if (last := self._relay.last_sent) and last.trip == message.trip:
            self._decided = message
            self.decisions.update((decision["app"], decision) for decision in message.decisions)

    def _on_kept(self, message: Kept) -> None:
        if (last := self._relay.last_sent) and last.trip == message.trip:
            self._kept = message


def _answers(answer: Message | None, block: Message | None) -> bool:
    return block is None or (answer is not None and answer.header() == block.header())


def _factor(signal: str, unit: str | None) -> float:
    if signal not in CATALOGUE:
        raise DriveprintError(f"{signal!r} is no signal; there are: {', '.join(CATALOGUE)}")
    si_unit = CATALOGUE[signal].unit
    if (factor := factor_to(si_unit, unit or si_unit)) is None:
        raise DriveprintError(f"{signal}: use one of the units {', '.join(usual_units(si_unit))}")
    return factor
