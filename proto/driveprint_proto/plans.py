"""What may change in the plan of a trip under way, and what may not."""

from collections.abc import Mapping
from typing import Any

from driveprint.apps.registry import app_classes
from driveprint.training.plan import Plan

Settings = dict[str, dict[str, Any]]

LIVE_PATIENCE_S = 2.0
"""How long a live trip waits for models to be fitted, before it goes on with the last ones."""


def _part(settings: Mapping[str, Mapping[str, Any]], *, of_decider: bool) -> Settings:
    parts = {
        name: {
            key: value
            for key, value in settings.get(name, {}).items()
            if (key in app.decider_settings) == of_decider
        }
        for name, app in app_classes().items()
    }
    return {name: part for name, part in parts.items() if part}


def feature_settings(settings: Settings) -> Settings:
    """The settings that shape features and models, and so hold until a trip ends."""
    return _part(settings, of_decider=False)


def renewed_settings(under_way: Settings, stored: Settings) -> Settings:
    """A trip's own settings, with the deciders' as stored now, since these may name people."""
    kept, renewed = feature_settings(under_way), _part(stored, of_decider=True)
    return {name: kept.get(name, {}) | renewed.get(name, {}) for name in kept | renewed}


def without_models(settings: Settings) -> Plan:
    """What a live trip goes on with while the trainer has no models for it."""
    return Plan(feature_settings(settings), pending=list(app_classes()))
