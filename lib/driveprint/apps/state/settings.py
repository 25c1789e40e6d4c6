"""What a user may choose for the state app."""

from typing import Annotated, Literal

from msgspec import Meta

from driveprint.apps.base import App


class StateSettings(App.Settings, frozen=True):
    model: Literal["elm", "forest"] = "elm"
    drowsy_sensitivity: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """More gives earlier drowsiness alerts, and more false ones."""
    driver: str | None = None
    """Whose personal model to use on trips that name no driver, whatever the identity app says."""
    personal_weight: Annotated[float, Meta(ge=1, le=1000)] = 4
    """How many seconds of other people's labelled driving one of the driver's own is worth."""
    neurons: Annotated[int, Meta(ge=1, le=512)] = 96
    ridge: Annotated[float, Meta(gt=0, le=1000)] = 0.1
    trees: Annotated[int, Meta(ge=1, le=1000)] = 496
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
