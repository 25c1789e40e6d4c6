"""What travels on the bus. A message that does not fit its type is never handled."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from driveprint.apps.base import Alert, Decision, Label
from driveprint.codec import decode, encode
from driveprint.events import Event
from driveprint.extraction import FeatureBlock
from driveprint.learning.network import Network
from driveprint.recordings.recording import check_declarations
from driveprint.recordings.trip import TripInfo
from driveprint.store.entries import (
    DriverEntry,
    Period,
    Scorecards,
    Totals,
    TripEntry,
    TripFilter,
    TripRecord,
)
from driveprint.training.plan import Plan
from driveprint_proto.blocks import PackedBlock, check_span

Count = Annotated[int, msgspec.Meta(ge=0)]
ResultT = TypeVar("ResultT")

MAX_UPLOAD_BYTES = 48 << 20
_LATEST_T = 1e12


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """The header of every message. One that concerns no trip leaves the trip's fields empty."""

    version: Literal[1] = 1
    vehicle: str = ""
    trip: str = ""
    epoch: Count = 0
    seq: Count = 0
    t: float = 0.0

    @property
    def stream(self) -> tuple[str, str, int]:
        return self.vehicle, self.trip, self.epoch

    def header(self) -> dict[str, Any]:
        """The header's fields, for a message about the same block."""
        return {
            "vehicle": self.vehicle,
            "trip": self.trip,
            "epoch": self.epoch,
            "seq": self.seq,
            "t": self.t,
        }


class Setup(msgspec.Struct, frozen=True, dict=True, weakref=True):
    """Rides on every block, so that a service can join a live trip at any point."""

    info: TripInfo
    plan: Plan
    live: bool = False
    replicas: dict[str, str] = {}
    """For `features` and `apps`, the instance that serves this trip. If none is named, all do."""
    vss: dict[str, str] = {}
    """The COVESA VSS path of each signal that has one. Values are in SI units all the same."""
    labels: tuple[Label, ...] = ()
    """What a person has confirmed of this trip, to be stored with it."""

    def __post_init__(self) -> None:
        check_declarations(self.info.signals)

    @cached_property
    def packed(self) -> msgspec.Raw:
        _setups_in_use[self.info.vehicle, self.info.id] = self
        return msgspec.Raw(encode(self))


_setups_in_use = WeakValueDictionary[tuple[str, str], Setup]()


class TripMessage(Message, frozen=True, kw_only=True, dict=True):
    packed_setup: Annotated[msgspec.Raw, msgspec.Meta(extra={"holds": Setup})] = msgspec.field(
        name="setup"
    )
    last: bool = False
    sent_at: float = 0.0
    """When the source sent the block, in Unix time. Only metrics read it."""
    setup: ClassVar[Setup]
    """Each message's own, decoded. It is declared thus since it is no field on the wire."""

    def __post_init__(self) -> None:
        # The setup is most of a live block, so it is not decoded again while someone holds it.
        setup = _setups_in_use.get(key := (self.vehicle, self.trip))
        if setup is None or setup.packed != self.packed_setup:
            setup = decode(memoryview(self.packed_setup), Setup)
            if key != (setup.info.vehicle, setup.info.id):
                raise ValueError("the header names another trip than the setup")
            # Another encoder's bytes may differ from ours.
            vars(setup)["packed"], _setups_in_use[key] = self.packed_setup.copy(), setup
        # The shared bytes take the place of a view, which would keep the whole frame in memory.
        force_setattr(self, "packed_setup", setup.packed)
        vars(self)["setup"] = setup


class Signals(TripMessage, frozen=True, kw_only=True):
    block: PackedBlock

    def __post_init__(self) -> None:
        super().__post_init__()
        self.block.check_own_signals(self.setup.info.signals)


class Features(TripMessage, frozen=True, kw_only=True):
    block: FeatureBlock

    def __post_init__(self) -> None:
        super().__post_init__()
        check_span(self.block.start_us, self.block.until_us)


class Decisions(Message, frozen=True, kw_only=True):
    decisions: list[Decision]
    last: bool = False
    vss: dict[str, dict[str, str]] = {}
    """For each app, the COVESA VSS path of each of its decisions' keys that has one."""

    def __post_init__(self) -> None:
        for decision in self.decisions:
            t, app = decision.get("t"), decision.get("app")
            is_ours = decision.get("trip") == self.trip and decision.get("vehicle") == self.vehicle
            if not (is_ours and type(app) is str and type(t) is float and 0 <= t < _LATEST_T):
                raise ValueError("a decision names the header's vehicle and trip, an app and t")


class Kept(Message, frozen=True, kw_only=True):
    refusal: str | None = None


class Events(Message, frozen=True, kw_only=True):
    events: list[Event]
    stored: bool = True
    """False if the disk could not take them, so that the sinks must keep them in memory."""


class Result(Message, frozen=True, kw_only=True):
    entry: TripEntry


class Resend(Message, frozen=True, kw_only=True):
    service: str
    fault: str | None = None


class Notice(Message, frozen=True, kw_only=True):
    text: str
    teaches: bool = False
    """Whether the trip that begins is one to learn from."""


class Forget(Message, frozen=True, kw_only=True):
    pass


class Named(Message, frozen=True, kw_only=True):
    driver: str | None


class Hello(Message, frozen=True, kw_only=True):
    pass


class Heartbeat(Message, frozen=True, kw_only=True):
    service: str
    instance: str
    boot: str
    pid: int
    metrics_url: str
    stopping: bool = False
    details: dict[str, Any] = {}
    counts: dict[str, float] = {}
    """Messages "received", "sent" and "dropped", and blocks "missed", since the boot."""


class Request(Message, Generic[ResultT], frozen=True, kw_only=True):
    """Safe to repeat. `seq` numbers the sender's requests, and the reply repeats it."""

    sender: str = ""


class Reply(Message, frozen=True, kw_only=True):
    result: msgspec.Raw = msgspec.Raw(b"\xc0")
    error: str | None = None


class PlanTrip(Request[Plan], frozen=True, kw_only=True):
    info: TripInfo
    live: bool = False
    """Whether to answer with the last models, rather than wait long for new ones."""
    under_way: Plan | None = None
    """The plan that the trip has so far. It stands unless a model is pending or was erased."""


class AskAlarms(Request[list[str]], frozen=True, kw_only=True):
    """The result names the apps whose alarm stood in the header's trip shortly before `t`."""


class FetchModel(Request[bytes], frozen=True, kw_only=True):
    model: str


class Question(msgspec.Struct, frozen=True):
    network: str
    inputs: NDArray[np.int16]
    weights: Network | None = None

    def __post_init__(self) -> None:
        if self.inputs.dtype != np.int16 or self.inputs.ndim != 2:
            raise ValueError("inputs are rows of int16")
        if (network := self.weights) is None:
            return
        if network.id != self.network:
            raise ValueError("the weights are not those of the named network")
        if network.hidden.weights.ndim != 2 or network.output_weights.ndim != 2:
            raise ValueError("weights are matrices")


class Inference(msgspec.Struct, frozen=True):
    """With neither field, it asks for the question again, with its weights."""

    outputs: NDArray[np.int64] | None = None
    error: str | None = None


class Infer(Request[list[Inference]], frozen=True, kw_only=True):
    questions: Annotated[list[Question], msgspec.Meta(min_length=1)]


class InstanceStatus(msgspec.Struct, frozen=True):
    name: str
    instance: str
    pid: int | None
    healthy: bool
    restarts: int = 0
    metrics_url: str | None = None
    details: dict[str, Any] = {}


class AskStatus(Request[list[InstanceStatus]], frozen=True, kw_only=True):
    pass


class Scale(Request[None], frozen=True, kw_only=True):
    accelerators: int


class AskDrivers(Request[list[DriverEntry]], frozen=True, kw_only=True):
    """Of the header's vehicle; if that is empty, of every real one."""


class AskTrips(Request[list[TripEntry]], frozen=True, kw_only=True):
    """The header's vehicle, if it has one, takes the place of the filter's."""

    filter: TripFilter = TripFilter()
    limit: Count | None = None
    offset: Count = 0
    newest_first: bool = False


class AskVehicles(Request[list[str]], frozen=True, kw_only=True):
    pass


class TripGroups(msgspec.Struct, frozen=True):
    groups: list[list[str]]
    """For each driver, the ids of their trips, with the most typical first."""
    confidence: float
    """That there are so many drivers."""
    warnings: list[str]


class AskGroups(Request[TripGroups], frozen=True, kw_only=True):
    """Of the header's vehicle. Without `drivers`, their number is estimated."""

    drivers: Count | None = None


class AskTotals(Request[Totals], frozen=True, kw_only=True):
    filter: TripFilter = TripFilter()


class AskTrip(Request[TripRecord], frozen=True, kw_only=True):
    """The header's trip, with its timeline."""


class AskScorecards(Request[Scorecards], frozen=True, kw_only=True):
    filter: TripFilter = TripFilter()
    by: Period | None = None


class ConfirmTrips(Request[list[TripEntry]], frozen=True, kw_only=True):
    """Name the driver of stored trips, or with None take that back."""

    ids: list[str]
    driver: str | None


class DismissAlarms(Request[list[TripEntry]], frozen=True, kw_only=True):
    ids: list[str]


class TripAlarm(msgspec.Struct, frozen=True):
    vehicle: str
    trip: str
    alert: Alert
    """The stretch of one block's decisions that had the alarm on, in recording seconds."""


class KeepEvents(Request[None], frozen=True, kw_only=True):
    events: list[Event]
    alarms: list[TripAlarm] = []


class Confirm(Request[str], frozen=True, kw_only=True):
    """The result says in words what follows."""

    driver: str


class LabelStretch(Request[None], frozen=True, kw_only=True):
    label: Label


class ForgetDriver(Request[None], frozen=True, kw_only=True):
    driver: str


class Configure(Request[dict[str, Any]], frozen=True, kw_only=True):
    """The result is the app's settings, defaults included."""

    app: str
    changes: dict[str, Any] = {}


class Steer(Request[None], frozen=True, kw_only=True):
    action: Literal[
        "pause",
        "resume",
        "speed",
        "driver",
        "stranger",
        "drowsy",
        "aggressive",
        "normal",
        "cruise_on",
        "cruise_off",
        "lead_brakes",
        "cut_in",
        "radar_dropout",
    ]
    speed: Annotated[float, msgspec.Meta(gt=0)] | None = None
    """For "speed": times real time, which may be infinite. None leaves the pace to the source."""
    driver: str | None = None
    """For "driver": which of the virtual drivers takes the wheel."""


class PlayRecording(Request[None], frozen=True, kw_only=True):
    name: str
    data: Annotated[bytes, msgspec.Meta(max_length=MAX_UPLOAD_BYTES)]
    dbc: Annotated[bytes, msgspec.Meta(max_length=MAX_UPLOAD_BYTES // 4)] | None = None
