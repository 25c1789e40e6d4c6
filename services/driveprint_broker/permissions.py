"""What a guest's key allows. Whatever is not named here is refused."""

from driveprint_proto import messages as m
from driveprint_proto.keys import Grant
from driveprint_proto.topics import prefix

_FOR_EVERY_KEY = (m.Heartbeat, m.Forget)
_FOR_SOURCES = (m.Decisions, m.Kept, m.Resend, m.Notice)
_READABLE = {
    "vehicle": _FOR_SOURCES,
    "reader": (*_FOR_SOURCES, m.Signals, m.Features, m.Events),
}


def readable_prefixes(grant: Grant, wanted: bytes) -> list[bytes]:
    """The parts of a subscription that the key may read, as prefixes."""
    if grant.role == "accelerator":
        return []
    allowed = [
        *(prefix(kind) for kind in _FOR_EVERY_KEY),
        *(prefix(kind, grant.vehicle) for kind in _READABLE[grant.role]),
    ]
    return [
        max(start, wanted, key=len)
        for start in allowed
        if start.startswith(wanted) or wanted.startswith(start)
    ]


def refusal(grant: Grant, message: m.Message) -> str | None:
    """Why the key may not publish or ask this, if it may not."""
    key = f"the key {grant.name!r}"
    if grant.role == "accelerator":
        return f"{key} is an accelerator's, and can only evaluate networks"
    if grant.role == "reader":
        return f"{key} is read-only; a source needs one from `driveprint keys issue --role vehicle`"
    match message:
        case m.Notice() if message.vehicle == grant.vehicle:
            return None
        case m.Signals(setup=m.Setup(info=info)) | m.PlanTrip(info=info):
            if not info.vehicle == message.vehicle == grant.vehicle:
                return f"{key} is for the vehicle {grant.vehicle!r}; give that as --vehicle"
            # Otherwise whoever stole the car could enrol as its owner.
            labels = isinstance(message, m.Signals) and message.setup.labels
            if (info.driver is not None or labels) and not grant.may_enroll:
                return f"{key} may not enrol drivers; issue one with --may-enroll"
            return None
    return f"{key} can only send its vehicle's trips; run this command beside the system"
