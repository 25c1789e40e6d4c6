"""What a user may choose of how drivers are recognised."""

from typing import Annotated, Literal

from msgspec import Meta

from driveprint.apps.base import App


class IdentitySettings(App.Settings, frozen=True):
    preset: Literal["default", "paper"] = "default"
    armed: bool = False
    """Whether an unknown driver raises the alarm."""
    neurons: Annotated[int, Meta(ge=1, le=1024)] | None = None
    ridge: Annotated[float, Meta(gt=0, le=1000)] | None = None
    """For each example, on standardised features. Like `neurons`, for the default preset only."""
    features: tuple[str, ...] = ()
    """The inputs of the paper's preset, as `optimize` chooses them."""
    paper_neurons: Annotated[int, Meta(ge=1, le=1024)] = 32
    seed: Annotated[int, Meta(ge=0)] = 0
