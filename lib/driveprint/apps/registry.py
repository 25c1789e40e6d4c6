"""Finds the installed apps."""

from collections.abc import Mapping
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import entry_points
from typing import Any

import msgspec

from driveprint.apps.base import App
from driveprint.errors import DriveprintError
from driveprint.words import fault

ENTRY_POINT_GROUP = "driveprint.apps"


@cache
def app_classes() -> dict[str, type[App[Any]]]:
    """By name, each after the apps that it reads."""
    loaded = (entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP))
    classes = {app.name: app for app in sorted(loaded, key=lambda app: app.name)}
    order = TopologicalSorter({name: app.reads for name, app in classes.items()}).static_order()
    return {name: classes[name] for name in order if name in classes}


def load_app(name: str, settings: Mapping[str, Any] | None = None) -> App[Any]:
    if name not in app_classes():
        raise DriveprintError(f"no app is called {name!r}; there are: {', '.join(app_classes())}")
    try:
        return app_classes()[name](settings)
    except msgspec.ValidationError as error:
        cause = f"{fault(error)}; `driveprint settings {name}` shows them"
        raise DriveprintError(f"the settings of {name} are not valid: {cause}") from None


def load_apps(settings: Mapping[str, Mapping[str, Any]] | None = None) -> list[App[Any]]:
    """Every installed app, with the settings given under its name."""
    return [load_app(name, (settings or {}).get(name)) for name in app_classes()]
