"""Air recirculation as each driver likes it, learned from their own adjustments."""

from driveprint.apps.comfort.app import Comfort
from driveprint.apps.comfort.model import ComfortModel

__all__ = ["Comfort", "ComfortModel"]
