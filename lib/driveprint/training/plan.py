"""What a trip is decided with."""

from typing import Any

import msgspec


class Plan(msgspec.Struct, frozen=True):
    """The settings and model ids, by app, that hold from a trip's start to its end."""

    settings: dict[str, dict[str, Any]] = {}
    models: dict[str, str] = {}
    pending: list[str] = []
    """The apps whose model is still being fitted. `models` has their last one, if any."""
