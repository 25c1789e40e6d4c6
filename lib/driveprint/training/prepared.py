"""A plan together with its models, which any process can run on trips without the store."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from driveprint.apps.base import App
from driveprint.apps.registry import load_apps
from driveprint.codec import encode
from driveprint.pipeline import unpacked_models
from driveprint.training.models import Training
from driveprint.training.plan import Plan

# Measured on OBD-II logs, with one driver enrolled.
_CPU_S_PER_TRIP_S = 1e-5


@dataclass
class PreparedPlan:
    """The apps and models are made on first use, and so once in each process."""

    plan: Plan
    packed_models: dict[str, bytes]

    @cached_property
    def apps(self) -> list[App[Any]]:
        return load_apps(self.plan.settings)

    @cached_property
    def models(self) -> dict[str, Any]:
        return unpacked_models(self.apps, self.packed_models)


class PreparedPlans:
    """Prepares each plan once, however many trips have it."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._prepared: dict[bytes, PreparedPlan] = {}

    def __getitem__(self, plan: Plan) -> PreparedPlan:
        if (key := encode(plan)) not in self._prepared:
            packed = {app: self._training.packed_model(id_) for app, id_ in plan.models.items()}
            self._prepared[key] = PreparedPlan(plan, packed)
        return self._prepared[key]


def deciding_cost_s(durations_s: Iterable[float]) -> float:
    """Roughly the CPU time that the apps take on trips of these lengths."""
    return _CPU_S_PER_TRIP_S * sum(durations_s)
