"""Learns how each person drives a car, while they drive.

The names below are the public API. Each is imported on first use, which keeps start-up quick.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from driveprint.analysis import Analysis as Analysis
    from driveprint.analysis import analyze as analyze
    from driveprint.analysis import analyze_many as analyze_many
    from driveprint.api.convert import convert as convert
    from driveprint.api.discover import confirm_groups as confirm_groups
    from driveprint.api.discover import discover as discover
    from driveprint.api.drivers import alarm as alarm
    from driveprint.api.drivers import assign_trips as assign_trips
    from driveprint.api.drivers import drivers as drivers
    from driveprint.api.drivers import export_driver as export_driver
    from driveprint.api.drivers import forget_driver as forget_driver
    from driveprint.api.drivers import group_vehicles as group_vehicles
    from driveprint.api.drivers import import_driver as import_driver
    from driveprint.api.drivers import remove_trips as remove_trips
    from driveprint.api.drivers import rename_driver as rename_driver
    from driveprint.api.drivers import ungroup_vehicles as ungroup_vehicles
    from driveprint.api.enroll import enroll as enroll
    from driveprint.api.enroll import enroll_dataset as enroll_dataset
    from driveprint.api.evaluation import Evaluation as Evaluation
    from driveprint.api.evaluation import evaluate as evaluate
    from driveprint.api.journal import add_trips as add_trips
    from driveprint.api.journal import dismiss_alarms as dismiss_alarms
    from driveprint.api.journal import scorecard as scorecard
    from driveprint.api.journal import trips as trips
    from driveprint.api.settings import configure as configure
    from driveprint.api.settings import settings as settings
    from driveprint.api.train_state import train_state as train_state
    from driveprint.apps.base import App as App
    from driveprint.conformance import check_app as check_app
    from driveprint.errors import DriveprintError as DriveprintError
    from driveprint.evaluation.splitter import HeldOutTrips as HeldOutTrips
    from driveprint.evaluation.topology.optimization import optimize as optimize
    from driveprint.learning.estimators import OSELMClassifier as OSELMClassifier
    from driveprint.learning.estimators import OSELMRegressor as OSELMRegressor
    from driveprint.recordings.reading import read_recording as read_recording
    from driveprint.recordings.reading import read_trips as read_trips
    from driveprint.recordings.recording import Recording as Recording
    from driveprint.reports.inspection import inspect as inspect
    from driveprint.signals import Signal as Signal

_MODULES = {
    "check_app": "conformance",
    "evaluate": "api.evaluation",
    "Evaluation": "api.evaluation",
    "HeldOutTrips": "evaluation.splitter",
    "Recording": "recordings.recording",
    "Signal": "signals",
    "Analysis": "analysis",
    "analyze": "analysis",
    "analyze_many": "analysis",
    "App": "apps.base",
    "DriveprintError": "errors",
    "optimize": "evaluation.topology.optimization",
    "OSELMClassifier": "learning.estimators",
    "OSELMRegressor": "learning.estimators",
    "alarm": "api.drivers",
    "assign_trips": "api.drivers",
    "confirm_groups": "api.discover",
    "discover": "api.discover",
    "drivers": "api.drivers",
    "enroll": "api.enroll",
    "enroll_dataset": "api.enroll",
    "export_driver": "api.drivers",
    "forget_driver": "api.drivers",
    "group_vehicles": "api.drivers",
    "import_driver": "api.drivers",
    "remove_trips": "api.drivers",
    "rename_driver": "api.drivers",
    "add_trips": "api.journal",
    "dismiss_alarms": "api.journal",
    "scorecard": "api.journal",
    "trips": "api.journal",
    "ungroup_vehicles": "api.drivers",
    "configure": "api.settings",
    "settings": "api.settings",
    "train_state": "api.train_state",
    "convert": "api.convert",
    "inspect": "reports.inspection",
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
