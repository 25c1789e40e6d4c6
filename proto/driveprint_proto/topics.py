"""The one table of topics, and the frame that carries a message."""

from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from driveprint.codec import decode, encode
from driveprint.store.entries import (
    DriverEntry,
    Scorecards,
    Totals,
    TripEntry,
    TripRecord,
)
from driveprint.training.plan import Plan
from driveprint_proto import messages as m

T = TypeVar("T")

MAX_FRAME_BYTES = 64 << 20


@dataclass(frozen=True)
class Topic:
    name: str
    message: type[m.Message]
    meaning: str
    answered_by: str | None = None
    """Set for a request, which goes to that service alone."""
    result: Any = None

    @property
    def is_published(self) -> bool:
        return self.answered_by is None and self.message is not m.Reply


TOPICS = (
    Topic("signals", m.Signals, "A block of a trip's samples, at their native rates."),
    Topic("features", m.Features, "Each app's features for a block."),
    Topic("decisions", m.Decisions, "Every decision in a block. Also acknowledges the block."),
    Topic("kept", m.Kept, "The trainer has a block. After the last, the trip is in the store."),
    Topic("events", m.Events, "Changes worth a message, such as an alarm or a trip's end."),
    Topic("results", m.Result, "A trip has ended, with this result. Sent also if it is not kept."),
    Topic("resend", m.Resend, "A service lost a block, or failed on it: send the trip again."),
    Topic("notice", m.Notice, "A line for people: which trip begins, or what was refused."),
    Topic("forget", m.Forget, "Something was erased: drop the models and names held in memory."),
    Topic("named", m.Named, "Whom a person has named as the driver of a trip under way."),
    Topic(
        "heartbeat", m.Heartbeat, "An instance is alive and subscribed. `boot` is new each start."
    ),
    Topic(
        "hello", m.Hello, "A client's echo to itself, which proves that its subscriptions stand."
    ),
    Topic("plan", m.PlanTrip, "The settings and models for a trip.", "trainer", Plan),
    Topic("alarms", m.AskAlarms, "The apps whose alarm stands in a trip.", "trainer", list[str]),
    Topic("model", m.FetchModel, "A model by its content hash.", "trainer", bytes),
    Topic("infer", m.Infer, "Evaluate networks on rows of inputs.", "broker", list[m.Inference]),
    Topic("status", m.AskStatus, "Each instance's health.", "supervisor", list[m.InstanceStatus]),
    Topic("scale", m.Scale, "Run this many accelerators.", "supervisor", type(None)),
    Topic("drivers", m.AskDrivers, "Who is enrolled.", "trainer", list[DriverEntry]),
    Topic("trips", m.AskTrips, "The trips in the store.", "trainer", list[TripEntry]),
    Topic("vehicles", m.AskVehicles, "The vehicles that have trips.", "trainer", list[str]),
    Topic("groups", m.AskGroups, "Unconfirmed trips, grouped by driver.", "trainer", m.TripGroups),
    Topic("totals", m.AskTotals, "What those trips add up to.", "trainer", Totals),
    Topic("trip", m.AskTrip, "One stored trip, with its timeline.", "trainer", TripRecord),
    Topic("scorecards", m.AskScorecards, "The journal, summed up.", "trainer", Scorecards),
    Topic("assign", m.ConfirmTrips, "Name the driver of stored trips.", "trainer", list[TripEntry]),
    Topic("dismiss", m.DismissAlarms, "Mark trips' alarms as seen.", "trainer", list[TripEntry]),
    Topic("keep", m.KeepEvents, "Store events, and publish them.", "trainer", type(None)),
    Topic(
        "confirm",
        m.Confirm,
        "Name the driver of a trip; by default of the one under way.",
        "trainer",
        str,
    ),
    Topic("label", m.LabelStretch, "Label a stretch of such a trip.", "trainer", type(None)),
    Topic("erase", m.ForgetDriver, "Forget a driver, in every vehicle.", "trainer", type(None)),
    Topic("configure", m.Configure, "Show or change an app's settings.", "trainer", dict[str, Any]),
    Topic("steer", m.Steer, "Pause or pace the source, or act in the car.", "ingest", type(None)),
    Topic("play", m.PlayRecording, "Play a file next. It is not kept.", "ingest", type(None)),
    Topic("reply", m.Reply, "The answer to a request. Its frame names the asker, not a vehicle."),
)
BY_NAME = {topic.name.encode(): topic for topic in TOPICS}
BY_MESSAGE = {topic.message: topic for topic in TOPICS}


def prefix(kind: type[m.Message], vehicle: str | None = None) -> bytes:
    """What to subscribe to. The zero byte keeps `van1` from matching `van10`."""
    start = f"{BY_MESSAGE[kind].name}/"
    return (start if vehicle is None else f"{start}{vehicle}\0").encode()


def pack(message: m.Message, to: str | None = None) -> bytes:
    return prefix(type(message), message.vehicle if to is None else to) + encode(message)


def split(frame: bytes) -> tuple[Topic, bytes, memoryview]:
    """A frame's topic, its vehicle or asker, and its payload."""
    end = frame.find(b"\0", 0, 512)
    name, _, address = frame[: max(end, 0)].partition(b"/")
    if name not in BY_NAME:
        raise msgspec.DecodeError("the frame starts with no known topic")
    return BY_NAME[name], address, memoryview(frame)[end + 1 :]


def unpack(frame: bytes) -> m.Message:
    """Raises `msgspec.DecodeError` for anything malformed."""
    topic, _, payload = split(frame)
    return checked(payload, topic.message)


def checked(payload: memoryview, kind: type[T]) -> T:
    try:
        return decode(payload, kind)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise msgspec.DecodeError(str(error)) from None
