"""The CPU time of a live block in each service's code, in one process and without sockets."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from system import new_home, teach_every_app
from timing import Figure

from driveprint.recordings.trip import VIRTUAL_VEHICLE
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint_apps.__main__ import Apps
from driveprint_features.extraction import Extraction
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto.messages import FetchModel, Infer, Inference
from driveprint_proto.networks import Networks
from driveprint_proto.roster import Roster
from driveprint_proto.topics import checked, pack, split
from driveprint_trainer.trainer import Trainer

VEHICLES = 200
# Long enough for the driver to be recognised, so that cruise control asks the core.
RUN_UP_S = 300
SERVICES = ("features", "apps", "trainer")


class Port:
    """Stands in for one service's bus. Messages are still packed, and checked on arrival."""

    def __init__(self, name: str) -> None:
        self.name, self.address = name, None
        self.details: dict[str, Any] = {}
        self.on_malformed: dict[type, Any] = {}
        self.after_burst: list[Callable[[], None]] = []
        self.sent: list[bytes] = []
        self.asked: deque[tuple[Any, Callable[[Any], None]]] = deque()
        self._handlers: dict[type, list[Any]] = defaultdict(list)

    def on(self, kind: type, handler: Any, only_if: Any = None) -> None:
        self._handlers[kind].append((handler, only_if))

    def answer(self, *_: object) -> None:
        """Nobody asks."""

    def cancel(self, _: object) -> None:
        """Every request is answered."""

    def publish(self, message: Any) -> None:
        self.sent.append(pack(message))

    def ask(self, request: Any, on_result: Callable[[Any], None], *_: object) -> int:
        pack(request)
        self.asked.append((request, on_result))
        return id(request)

    def receive(self, frames: list[bytes]) -> None:
        for frame in frames:
            topic, _, payload = split(frame)
            for handler, only_if in self._handlers[topic.message]:
                if not only_if or only_if(frame):
                    handler(checked(payload, topic.message))
        self.end_burst()

    def end_burst(self) -> None:
        for finish in self.after_burst:
            finish()

    def take_sent(self) -> list[bytes]:
        sent, self.sent = self.sent, []
        return sent


class Services:
    """A fleet that shares the virtual car's models. The core's time is left out."""

    def __init__(self, home: Path, vehicles: int) -> None:
        self.cpu_s = Counter[str]()
        self.ports = features, apps, trainer = [Port(name) for name in SERVICES]
        Extraction(features)
        Apps(apps, None)
        self.trainer = Trainer(trainer, home)
        store = Store(home)
        self._training, self._networks = Training(store), Networks()
        trips = [t for t in store.confirmed_in_group(VIRTUAL_VEHICLE) if t.info.driver == "Ada"]
        trip = store.load(max(trips, key=lambda trip: trip.duration_s))
        self._signals, plan = trip.signals, self._training.plan(trip.info)
        infos = (
            replace(trip.info, vehicle=f"{VIRTUAL_VEHICLE}-{n}", id=f"{n:016x}", driver=None)
            for n in range(vehicles)
        )
        self._setups = [setup_for(info, plan, Roster(), live=True) for info in infos]
        self._seq = self._until_us = 0

    def drive(self, blocks: int, block_s: float) -> None:
        features, apps, trainer = self.ports
        for _ in range(blocks):
            block = self._signals.between(self._until_us, self._until_us + round(block_s * 1e6))
            signals = [pack(signals_message(s, 1, self._seq, block, False)) for s in self._setups]
            self._seq, self._until_us = self._seq + 1, block.until_us
            self._timed(features, features.receive, signals)
            self._timed(apps, apps.receive, features.take_sent())
            while apps.asked:
                request, on_result = apps.asked.popleft()
                self._timed(apps, on_result, self._answer(request))
                self._timed(apps, apps.end_burst)
            self._timed(trainer, trainer.receive, signals + apps.take_sent())
            trainer.take_sent()

    def _answer(self, request: Any) -> Any:
        if isinstance(request, FetchModel):
            return self._training.packed_model(request.model)
        if isinstance(request, Infer):
            return [Inference(self._networks.of(q).evaluate(q.inputs)) for q in request.questions]
        return None

    def _timed(self, port: Port, work: Callable[..., None], *arguments: object) -> None:
        start = time.thread_time()
        work(*arguments)
        self.cpu_s[port.name] += time.thread_time() - start


def measure() -> Iterator[Figure]:
    with new_home() as home:
        teach_every_app()
        services = Services(home, VEHICLES)
        services.drive(1, RUN_UP_S)
        # The last is long enough to hold one of each trip's periodic saves.
        for rate_hz, blocks in ((10, 100), (1, 130)):
            services.cpu_s.clear()
            services.drive(blocks, 1 / rate_hz)
            for name, cpu_s in services.cpu_s.items():
                work = f"CPU time of a live block at {rate_hz} Hz in `{name}`"
                yield Figure(work, cpu_s / blocks / VEHICLES, "s")
        services.trainer.worker.close()
