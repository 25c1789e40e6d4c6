"""Cruise control that follows as the driver does, within fixed safety limits."""

from driveprint.apps.cruise.app import Cruise
from driveprint.apps.cruise.model import CruiseModel

__all__ = ["Cruise", "CruiseModel"]
