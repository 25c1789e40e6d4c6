"""How the car is being driven: normally, drowsily or aggressively."""

from driveprint.apps.state.app import DrivingState
from driveprint.apps.state.model import STATES, StateModel

__all__ = ["STATES", "DrivingState", "StateModel"]
