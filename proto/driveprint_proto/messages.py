"""What travels on the bus. A message that does not fit its type is never handled."""

from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Decision
from driveprint.learning.network import Network
from driveprint.pipeline import FeatureBlock
from driveprint.profiles.plan import Plan
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint_proto.checks import check_samples, check_span

Count = Annotated[int, msgspec.Meta(ge=0)]
ResultT = TypeVar("ResultT")


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """The envelope. A message that concerns no trip leaves the trip's fields empty."""

    version: Literal[1] = 1
    vehicle: str = ""
    trip: str = ""
    epoch: Count = 0
    seq: Count = 0
    t: float = 0.0

    @property
    def stream(self) -> tuple[str, str, int]:
        return self.vehicle, self.trip, self.epoch

    def envelope(self) -> dict[str, Any]:
        """The envelope, for a message about the same block."""
        return {
            "vehicle": self.vehicle,
            "trip": self.trip,
            "epoch": self.epoch,
            "seq": self.seq,
            "t": self.t,
        }


class Setup(msgspec.Struct, frozen=True):
    """Rides on every block, so that a service can join a live trip at any point."""

    info: TripInfo
    plan: Plan
    live: bool = False


class TripMessage(Message, frozen=True, kw_only=True):
    setup: Setup
    last: bool = False

    def __post_init__(self) -> None:
        if (self.vehicle, self.trip) != (self.setup.info.vehicle, self.setup.info.id):
            raise ValueError("the envelope names another trip than the setup")


class Signals(TripMessage, frozen=True, kw_only=True):
    block: SignalBlock

    def __post_init__(self) -> None:
        super().__post_init__()
        check_span(self.block.start_us, self.block.until_us)
        check_samples(self.block)


class Features(TripMessage, frozen=True, kw_only=True):
    block: FeatureBlock

    def __post_init__(self) -> None:
        super().__post_init__()
        check_span(self.block.start_us, self.block.until_us)


class Decisions(Message, frozen=True, kw_only=True):
    decisions: list[Decision]
    last: bool = False


class Kept(Message, frozen=True, kw_only=True):
    refusal: str | None = None


class Resend(Message, frozen=True, kw_only=True):
    service: str
    fault: str | None = None


class Notice(Message, frozen=True, kw_only=True):
    text: str


class Forget(Message, frozen=True, kw_only=True):
    pass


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


class Request(Message, Generic[ResultT], frozen=True, kw_only=True):
    """Safe to repeat. `seq` numbers the sender's requests, and the reply repeats it."""

    sender: str = ""


class Reply(Message, frozen=True, kw_only=True):
    result: msgspec.Raw = msgspec.Raw(b"\xc0")
    error: str | None = None


class PlanTrip(Request[Plan], frozen=True, kw_only=True):
    info: TripInfo


class FetchModel(Request[bytes], frozen=True, kw_only=True):
    model: str


class Inference(msgspec.Struct, frozen=True):
    outputs: NDArray[np.int64] | None
    """None asks for the request again, with its weights."""


class Infer(Request[Inference], frozen=True, kw_only=True):
    network: str
    inputs: NDArray[np.int16]
    weights: Network | None = None

    def __post_init__(self) -> None:
        if self.inputs.dtype != np.int16 or self.inputs.ndim != 2:
            raise ValueError("inputs are rows of int16")
        if self.weights is not None and self.weights.id != self.network:
            raise ValueError("the weights are not those of the named network")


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
