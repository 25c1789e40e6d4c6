"""Learns how each person drives a car, while they drive.

The names below are the public API. Each is imported on first use, which keeps start-up quick.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from driveprint.analysis import Analysis as Analysis
    from driveprint.analysis import analyze as analyze
    from driveprint.analysis import analyze_many as analyze_many
    from driveprint.apps.base import App as App
    from driveprint.errors import DriveprintError as DriveprintError
    from driveprint.evaluation.topology.optimizing import optimize as optimize
    from driveprint.learning.oselm import OSELMClassifier as OSELMClassifier
    from driveprint.learning.oselm import OSELMRegressor as OSELMRegressor
    from driveprint.profiles.enrolling import enroll as enroll
    from driveprint.profiles.enrolling import enroll_dataset as enroll_dataset
    from driveprint.profiles.people import alarm as alarm
    from driveprint.profiles.people import assign_trips as assign_trips
    from driveprint.profiles.people import drivers as drivers
    from driveprint.profiles.people import export_driver as export_driver
    from driveprint.profiles.people import forget_driver as forget_driver
    from driveprint.profiles.people import group_vehicles as group_vehicles
    from driveprint.profiles.people import import_driver as import_driver
    from driveprint.profiles.people import remove_trips as remove_trips
    from driveprint.profiles.people import rename_driver as rename_driver
    from driveprint.profiles.people import trips as trips
    from driveprint.profiles.people import ungroup_vehicles as ungroup_vehicles
    from driveprint.profiles.settings import configure as configure
    from driveprint.profiles.settings import settings as settings
    from driveprint.profiles.state_training import train_state as train_state
    from driveprint.recordings.converting import convert as convert
    from driveprint.recordings.inspection import inspect as inspect
    from driveprint.recordings.reading import read_recording as read_recording
    from driveprint.recordings.reading import read_trips as read_trips

_MODULES = {
    "Analysis": "analysis",
    "analyze": "analysis",
    "analyze_many": "analysis",
    "App": "apps.base",
    "DriveprintError": "errors",
    "optimize": "evaluation.topology.optimizing",
    "OSELMClassifier": "learning.oselm",
    "OSELMRegressor": "learning.oselm",
    "alarm": "profiles.people",
    "assign_trips": "profiles.people",
    "drivers": "profiles.people",
    "enroll": "profiles.enrolling",
    "enroll_dataset": "profiles.enrolling",
    "export_driver": "profiles.people",
    "forget_driver": "profiles.people",
    "group_vehicles": "profiles.people",
    "import_driver": "profiles.people",
    "remove_trips": "profiles.people",
    "rename_driver": "profiles.people",
    "trips": "profiles.people",
    "ungroup_vehicles": "profiles.people",
    "configure": "profiles.settings",
    "settings": "profiles.settings",
    "train_state": "profiles.state_training",
    "convert": "recordings.converting",
    "inspect": "recordings.inspection",
    "read_recording": "recordings.reading",
    "read_trips": "recordings.reading",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'driveprint' has no attribute {name!r}")
    return getattr(importlib.import_module(f"driveprint.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
