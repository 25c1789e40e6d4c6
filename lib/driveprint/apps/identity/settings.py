"""What a user may choose of how drivers are recognised."""

from typing import Annotated, Literal

from msgspec import Meta

from driveprint.apps.base import App
from driveprint.names import name_key
from driveprint.recordings.trip import TripInfo


class IdentitySettings(App.Settings, frozen=True):
    preset: Literal["default", "paper"] = "default"
    armed: bool = False
    """Whether an unknown driver raises the alarm."""
    candidates: tuple[str, ...] = ()
    """The enrolled drivers who may be named in this vehicle; all, if there are none."""
    neurons: Annotated[int, Meta(ge=16, le=1024)] = 1024
    ridge: Annotated[float, Meta(ge=0.1, le=1000)] = 1.0
    """Times the usual one. Like `neurons`, it is of the default preset."""
    features: tuple[str, ...] = ()
    """The inputs of the paper's preset, as `optimize` chooses them."""
    paper_neurons: Annotated[int, Meta(ge=1, le=1024)] = 32
    seed: Annotated[int, Meta(ge=0)] = 0

    def admits(self, driver: str) -> bool:
        return not self.candidates or name_key(driver) in map(name_key, self.candidates)

    def is_armed_on(self, trip: TripInfo) -> bool:
        """Somebody who is enrolling is a stranger to the model, but no thief."""
        return self.armed and trip.driver is None
