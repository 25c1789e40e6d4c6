"""The reference population: other people who drove this vehicle, and are never named."""

from collections.abc import Sequence

from driveprint.apps.base import Label


def reference_label(person: str, duration_s: float) -> Label:
    """For a trip without a driver. `person` only tells whose trips belong together."""
    return Label("identity", 0, duration_s, person)


def reference_person(labels: Sequence[Label]) -> str | None:
    return next((str(label.value) for label in labels if label.app == "identity"), None)
