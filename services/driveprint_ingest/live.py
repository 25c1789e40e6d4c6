"""Publishes a live vehicle's trips. It never waits: what a service misses is counted and gone."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from driveprint.codec import content_id, encode
from driveprint.errors import DriveprintError
from driveprint.recordings.builder import native_rate_hz
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.segmenting import Segmenter, TripPart
from driveprint.recordings.trip import SignalBlock, TripInfo, digest, join_blocks
from driveprint.training.plan import Plan
from driveprint_ingest.messages import announcement, new_epoch, setup_for, signals_message
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Forget, Notice, PlanTrip, Setup, Signals
from driveprint_proto.plans import without_models
from driveprint_proto.roster import SHARDED, Roster

# A trip's first blocks wait for its plan, but not for ever, and a block may span only ten minutes.
PLAN_PATIENCE_S, LONGEST_HOLD_US = 8.0, 300 * MICROSECONDS
# A slow signal first heard this early starts the trip again. A later one waits for the next trip.
SETTLED_US = 60 * MICROSECONDS
_BLOCKS_BETWEEN_ROUTINGS = 5


class LiveVehicle:
    """`driver` is enrolled by the first trip alone.

    A trip's first `listening_s` are held back, to hear which signals it has and how often.
    """

    def __init__(
        self,
        bus: Bus,
        roster: Roster,
        vehicle: str,
        source: str,
        driver: str | None = None,
        listening_s: float = 2,
    ) -> None:
        self.clock_zero: datetime | None = None
        """When the source's clock read zero, if it has a calendar."""
        self.last_sent: Signals | None = None
        self._bus = bus
        self._roster = roster
        self._vehicle = vehicle
        self._source = source
        self._driver = driver
        self._listening_us = round(listening_s * MICROSECONDS)
        self._segmenter = Segmenter()
        self._origins: Mapping[str, Origin] = {}
        self._trip: _LiveTrip | None = None
        self._held: list[SignalBlock] = []
        bus.on(Forget, self._replan)

    def push(self, block: SignalBlock, origins: Mapping[str, Origin]) -> None:
        """Take the source's next block, and the signals that it has carried so far."""
        self._origins = origins
        if (trip := self._trip) and trip.sent_us < SETTLED_US and trip.lacks(block):
            if trip.sent_us:
                self._driver = trip.info.driver
                self.finish()
            else:
                self._driver, self._trip = trip.withdraw(), None
        for part in self._segmenter.push(block):
            self._take(part)

    @property
    def is_planning(self) -> bool:
        """Whether a trip's start is held back for its plan."""
        return self._trip is not None and not self._trip.may_send()

    def finish(self) -> None:
        for part in self._segmenter.finish():
            self._take(part)

    def close(self) -> None:
        self.finish()
        self._bus.remove_handler(Forget, self._replan)

    def _take(self, part: TripPart) -> None:
        self._held.append(part.signals)
        age_us = part.signals.until_us
        if self._trip is None and (part.is_last or age_us >= self._listening_us):
            self._trip = _LiveTrip(self._bus, self._roster, self._describe(part))
        trip = self._trip
        if trip and (part.is_last or trip.may_send() or age_us >= LONGEST_HOLD_US):
            block = join_blocks(self._held) if self._held[1:] else part.signals
            self.last_sent = trip.send(block, part.is_last)
            self._held.clear()
        if part.is_last:
            self._trip = None

    def _describe(self, part: TripPart) -> TripInfo:
        heard, driver, self._driver = join_blocks(self._held), self._driver, None
        if self.clock_zero:
            start, offset_us = self.clock_zero + timedelta(microseconds=part.offset_us), 0
        else:
            start = datetime.now(UTC) - timedelta(microseconds=heard.until_us)
            offset_us = part.offset_us
        # Only so much counts, so that the way the blocks were cut does not show in the trip.
        first = heard.between(0, self._listening_us).samples
        origins = {
            name: replace(origin, rate_hz=origin.rate_hz or self._rate_hz(first.get(name)))
            for name, origin in self._origins.items()
        }
        first = {name: own for name, own in first.items() if len(own.values)}
        trip_id = content_id(encode((self._vehicle, start.isoformat(), digest(first))))
        return TripInfo(
            trip_id, self._vehicle, origins, self._source, offset_us, start.isoformat(), driver
        )

    def _rate_hz(self, samples: Samples | None) -> float:
        """A signal that is yet to come is taken to be a GPS receiver's, at 1 Hz."""
        if samples is None or not len(samples.values):
            return 1.0
        return native_rate_hz(samples.times_us) or round(MICROSECONDS / self._listening_us, 3)

    def _replan(self, _: Forget) -> None:
        """The plan is on every block, and its settings may name whoever was forgotten."""
        if self._trip:
            self._trip.ask_for_plan()


class _LiveTrip:
    def __init__(self, bus: Bus, roster: Roster, info: TripInfo) -> None:
        self.info = info
        self.sent_us = 0
        self._bus = bus
        self._roster = roster
        self._plan: Plan | None = None
        self._setup: Setup | None = None
        self._epoch = new_epoch()
        self._sent = 0
        self._wait_until = time.monotonic() + PLAN_PATIENCE_S
        self._request: int | None = None
        self.ask_for_plan()

    def lacks(self, block: SignalBlock) -> bool:
        new = block.samples.keys() - self.info.signals.keys()
        return any(len(block.samples[name].values) for name in new)

    def may_send(self) -> bool:
        return self._sent > 0 or time.monotonic() >= self._wait_until

    def withdraw(self) -> str | None:
        """Give up a trip of which nothing was sent. Returns whom it was to enrol."""
        self._bus.cancel(self._request)
        return self.info.driver

    def ask_for_plan(self) -> None:
        self._bus.cancel(self._request)
        info = self.info
        request = PlanTrip(vehicle=info.vehicle, info=info, live=True, under_way=self._plan)
        self._request = self._bus.ask(request, self._on_plan, self._on_refusal)

    def send(self, block: SignalBlock, last: bool) -> Signals:
        if not self._sent:
            self._bus.publish(announcement(self.info))
        if self._setup is None or self._sent % _BLOCKS_BETWEEN_ROUTINGS == 0:
            self._reroute()
        assert self._setup is not None
        # The segmenter ends a trip with an empty part, but a block has a length.
        self.sent_us = max(block.until_us, block.start_us + 1)
        block = SignalBlock(block.start_us, self.sent_us, block.samples)
        message = signals_message(self._setup, self._epoch, self._sent, block, last)
        self._bus.publish(message)
        self._sent += 1
        if last:
            self._bus.cancel(self._request)
        return message

    def _reroute(self) -> None:
        if self._setup is None or not self._roster.alive().keys() >= self._replicas():
            plan = self._plan or without_models({})
            self._setup = setup_for(self.info, plan, self._roster, live=True)

    def _replicas(self) -> set[str]:
        assert self._setup is not None
        return {self._setup.replicas.get(service, "") for service in SHARDED}

    def _on_plan(self, plan: Plan | None) -> None:
        self._plan, self._setup, self._request, self._wait_until = plan, None, None, 0.0

    def _on_refusal(self, error: DriveprintError) -> None:
        self._on_plan(self._plan)
        info = self.info
        self._bus.publish(
            Notice(vehicle=info.vehicle, trip=info.id, epoch=self._epoch, text=str(error))
        )
