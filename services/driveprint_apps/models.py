"""The apps and models that trips under way share."""

from typing import Any

from cachetools import LRUCache

from driveprint.apps.base import App
from driveprint.apps.registry import load_apps
from driveprint.codec import encode
from driveprint.training.plan import Plan

# A trip holds its own models, so these only save fetching the ones that many trips start with.
MODELS_IN_MEMORY = _SETTINGS_IN_MEMORY = 64


class Models:
    def __init__(self) -> None:
        self.by_id = LRUCache[str, Any](MODELS_IN_MEMORY)
        self._apps = LRUCache[bytes, list[App[Any]]](_SETTINGS_IN_MEMORY)

    def apps(self, plan: Plan) -> list[App[Any]]:
        if (apps := self._apps.get(key := encode(plan.settings))) is None:
            apps = self._apps[key] = load_apps(plan.settings)
        return apps

    def forget(self) -> None:
        """Settings may name people too."""
        self.by_id.clear()
        self._apps.clear()
