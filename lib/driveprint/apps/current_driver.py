"""Whose preferences an app should apply."""

from driveprint.apps.base import Frame

UNKNOWN_DRIVER = "the driver is not recognised"
CORE_IS_LATE = "the core did not answer in time"


def drivers_at_the_wheel(named: str | None, frame: Frame) -> list[str | None]:
    """For each row, whom a person has named, or else whom the identity app knows."""
    identities = frame.latest.get("identity")
    if named or identities is None:
        return [named] * len(frame.ticks)
    return [identity.get("driver") if identity else None for identity in identities]
