"""Checks a live source's samples, and publishes each of its vehicles' trips."""

from collections import Counter
from dataclasses import dataclass

from driveprint.recordings.plausibility.samples import SampleCheck
from driveprint.recordings.trip import SignalBlock
from driveprint_ingest.live import LiveVehicle
from driveprint_ingest.player import wait_for_pipeline
from driveprint_ingest.sources.base import SourceBlock
from driveprint_proto.bus import Bus
from driveprint_proto.gaps import Gaps
from driveprint_proto.messages import Decisions, Heartbeat, Signals
from driveprint_proto.metrics import MISSED
from driveprint_proto.roster import Roster


@dataclass(frozen=True)
class _Session:
    check: SampleCheck
    vehicle: LiveVehicle


class Relay:
    """`drivers` names, by vehicle, whom its first trip enrols."""

    def __init__(self, bus: Bus, source: str, listening_s: float, drivers: dict[str, str]) -> None:
        self.skipped = Counter[str]()
        """The samples that were of no use, by reason."""
        self.last_sent: Signals | None = None
        self._bus = bus
        self._source = source
        self._listening_s = listening_s
        self._drivers = drivers
        self._roster, self._gaps = Roster(), Gaps()
        self._sessions: dict[tuple[str, str], _Session] = {}
        bus.on(Heartbeat, self._roster.hear)

    def push(self, block: SourceBlock) -> None:
        key, signals = (block.vehicle, block.session), block.signals
        session = self._sessions[key] = self._sessions.get(key) or self._begin(block.vehicle)
        checked = session.check.push(dict(signals.samples))
        session.vehicle.clock_zero = block.clock_zero
        session.vehicle.push(
            SignalBlock(signals.start_us, signals.until_us, checked), block.origins
        )
        if block.ends_session:
            self._sessions.pop(key).vehicle.close()
        self.last_sent = session.vehicle.last_sent or self.last_sent

    @property
    def is_planning(self) -> bool:
        return any(session.vehicle.is_planning for session in self._sessions.values())

    def wait_for_services(self, timeout_s: float) -> None:
        """A system that is just starting would miss the first blocks."""
        wait_for_pipeline(self._bus, self._roster, timeout_s)

    def _begin(self, vehicle: str) -> _Session:
        self._bus.on(Decisions, self._count_gaps, vehicle)
        driver = self._drivers.pop(vehicle, None)
        live = LiveVehicle(
            self._bus, self._roster, vehicle, self._source, driver, self._listening_s
        )
        return _Session(SampleCheck(self.skipped), live)

    def _count_gaps(self, decided: Decisions) -> None:
        MISSED.inc(self._gaps.before(decided))
