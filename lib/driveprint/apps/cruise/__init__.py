"""Cruise control that follows as the driver does, inside an envelope that nothing learned moves."""

from driveprint.apps.cruise.app import Cruise
from driveprint.apps.cruise.model import CruiseModel

__all__ = ["Cruise", "CruiseModel"]
