"""Who is driving: a pooled extreme learning machine, whose evidence builds over a trip."""

from driveprint.apps.identity.app import Identity
from driveprint.apps.identity.model import IdentityModel

__all__ = ["Identity", "IdentityModel"]
