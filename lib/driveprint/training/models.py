"""Models, as a function of the store.

A confirmed trip is summarised once for each app. A model is fitted from the summaries when a trip
first needs it. Both are cached in the store, under keys that hold everything they depend on.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress
from typing import Any

import msgspec
from cachetools import LRUCache

from driveprint.apps.base import App, ConfirmedTrip
from driveprint.apps.registry import app_classes, load_apps
from driveprint.codec import content_id, decode, encode
from driveprint.errors import ProfileError
from driveprint.pipeline import labels_for, training_summary, unpacked_models
from driveprint.recordings.trip import Trip, TripInfo, is_simulated
from driveprint.store.cache import Cache, CachedModel, ModelKey
from driveprint.store.store import Store, StoredTrip, distinct
from driveprint.training.plan import Plan

Settings = Mapping[str, Mapping[str, Any]]
_Choice = tuple[ModelKey, list[ConfirmedTrip[Any]]]

_TRAINING_SETS_IN_MEMORY = 16


@dataclass(frozen=True)
class _TrainingSet:
    """The confirmed trips that an app learns from, for some vehicles."""

    lineage: str
    trips: list[ConfirmedTrip[Any]]
    facts: list[bytes]
    """For each trip, all that a model depends on."""
    erasures: int
    _by_signals: dict[tuple[str, ...], _Choice] = field(default_factory=dict)

    def for_trip(self, app: App[Any], trip: TripInfo) -> _Choice:
        """The key of the model for `trip`, and the trips that teach it."""
        signals = tuple(app.choose_signals(trip, self.trips)) if self.trips else ()
        if signals not in self._by_signals:
            serving = [app.learns_from(each, signals) for each in self.trips]
            content = content_id(b"".join(sorted(compress(self.facts, serving))))
            key = ModelKey(self.lineage, signals, content)
            self._by_signals[signals] = key, list(compress(self.trips, serving))
        return self._by_signals[signals]


class Training:
    """Plans trips from one store. Each thread needs a `Training` and a `Store` of its own."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache = Cache(store)
        self._revision: int | None = None
        self._sets = LRUCache[str, _TrainingSet](_TRAINING_SETS_IN_MEMORY)
        self._groups: dict[str, list[str]] = {}
        # What a full or read-only disk could not take.
        self._unstored_ids: dict[ModelKey, str | None] = {}
        self._unstored_models: dict[str | None, bytes | None] = {}

    def plan(
        self, trip: TripInfo, only: Collection[str] | None = None, settings: Settings | None = None
    ) -> Plan:
        """Fit whichever models the trip needs and the store lacks, for every app or for some.

        `settings` take the place of the vehicle's stored ones.
        """
        chosen, apps = self._apps(trip, only, settings)
        ids = {app.name: self._model_id(app, trip) for app in apps}
        return Plan(chosen, {name: model_id for name, model_id in ids.items() if model_id})

    def last_plan(self, trip: TripInfo, settings: Settings | None = None) -> Plan:
        """Like `plan`, but it fits nothing. A `pending` app gets its last model that can serve."""
        chosen, apps = self._apps(trip, None, settings)
        plan = Plan(chosen)
        for app in apps:
            key, trips = self._training_set(app, trip.vehicle).for_trip(app, trip)
            if not trips:
                continue
            known = [CachedModel(*pair) for pair in self._unstored_ids.items() if pair[0] == key]
            known += self._cache.models(key.lineage)
            if not (usable := [model for model in known if model.key == key]):
                plan.pending.append(app.name)
                fitted = [model for model in known if model.id]
                usable = [model for model in fitted if model.key.signals == key.signals]
                usable += [m for m in fitted if trip.signals.keys() >= set(m.key.signals)]
            if usable and usable[0].id:
                plan.models[app.name] = usable[0].id
        return plan

    def model(self, app: App[Any], trip: TripInfo) -> Any:
        """The model with which `app`, with its own settings, would decide on `trip`; or None."""
        if not app.model_type or not (model_id := self._model_id(app, trip)):
            return None
        return decode(self.packed_model(model_id), app.model_type)

    def summarize(self, trips: Iterable[StoredTrip]) -> None:
        """Store the summaries of trips that were just confirmed, so that no later fit must."""
        for stored in (trip for trip in trips if trip.teaches):
            load = cache(partial(self._store.load, stored))
            for app in load_apps(self._store.settings(stored.info.vehicle)):
                if app.model_type and app.learns_from(self._confirmed(app, stored)):
                    self._packed_summary(app, stored, load)

    def learned_from(self, trip: Trip) -> bool:
        """Whether any of a trip's driving is enrolled or labelled where its models come from."""
        group = self._store.group(trip.info.vehicle)
        everywhere = {name for name, app in app_classes().items() if not app.per_vehicle}
        return any(
            (stored.teaches and stored.info.vehicle in group)
            or any(label.app in everywhere for label in stored.labels)
            for stored, _ in self._store.copies(trip)
        )

    def has_model(self, model_id: str) -> bool:
        """False once a trip of a vehicle that it learned from was erased or corrected."""
        self._follow_store()
        return model_id in self._unstored_models or self._cache.has_model(model_id)

    def packed_model(self, model_id: str) -> bytes:
        if packed := self._unstored_models.get(model_id) or self._cache.packed_model(model_id):
            return packed
        raise ProfileError(f"model {model_id} was removed meanwhile; try again")

    def prepare(self, trip: TripInfo) -> tuple[list[App[Any]], dict[str, Any]]:
        """The apps and models for a trip, as `pipeline.decide_trip` takes them."""
        return self.load(self.plan(trip))

    def load(self, plan: Plan) -> tuple[list[App[Any]], dict[str, Any]]:
        apps = load_apps(plan.settings)
        packed = {name: self.packed_model(model_id) for name, model_id in plan.models.items()}
        return apps, unpacked_models(apps, packed)

    def clear(self) -> None:
        """Drop the summaries and models that are in memory."""
        self._sets.clear()
        self._groups.clear()
        self._unstored_ids.clear()
        self._unstored_models.clear()

    def _follow_store(self) -> None:
        if self._revision != (revision := self._store.revision()):
            self._revision = revision
            self.clear()

    def _apps(
        self, trip: TripInfo, only: Collection[str] | None, settings: Settings | None
    ) -> tuple[dict[str, dict[str, Any]], list[App[Any]]]:
        """The wanted apps' settings, and those of the apps that need a model for the trip."""
        wanted = app_classes() if only is None else only
        given = self._store.settings(trip.vehicle) if settings is None else settings
        chosen = {name: dict(own) for name, own in given.items() if name in wanted}
        apps = (app for app in load_apps(chosen) if app.name in wanted)
        return chosen, [app for app in apps if app.model_type and not app.lacks(trip.signals)]

    def _group(self, vehicle: str) -> list[str]:
        if vehicle not in self._groups:
            group = self._store.group(vehicle)
            self._groups |= dict.fromkeys(group, group)
        return self._groups[vehicle]

    def _training_set(self, app: App[Any], vehicle: str) -> _TrainingSet:
        self._follow_store()
        # The vehicles of a group share their models.
        group = self._group(vehicle) if app.per_vehicle else None
        lineage = content_id(encode((_recipe(app), group, is_simulated(vehicle))))
        if lineage not in self._sets:
            erasures = self._store.erasures()
            confirmed = self._store.confirmed_in(group) if group else self._store.confirmed()
            usable = [
                stored
                for stored in confirmed
                if stored.teaches
                and is_simulated(stored.info.vehicle) == is_simulated(vehicle)
                and app.learns_from(self._confirmed(app, stored))
            ]
            usable = distinct(usable, prefer=lambda t: any(x.app == app.name for x in t.labels))
            facts = [
                encode((t.digest, t.info.vehicle, t.person, t.role, labels_for(app, t.labels)))
                for t in usable
            ]
            trips = [self._confirmed(app, stored) for stored in usable]
            self._sets[lineage] = _TrainingSet(lineage, trips, facts, erasures)
        return self._sets[lineage]

    def _model_id(self, app: App[Any], trip: TripInfo) -> str | None:
        training_set = self._training_set(app, trip.vehicle)
        try:
            model_id = self._fitted(app, trip, training_set)
        except ProfileError:
            if self._store.revision() == self._revision:
                raise
        else:
            if self._store.erasures() == training_set.erasures:
                return model_id
        # Something was erased during the fit, so its result must not be used.
        self.clear()
        return self._model_id(app, trip)

    def _fitted(self, app: App[Any], trip: TripInfo, training_set: _TrainingSet) -> str | None:
        key, trips = training_set.for_trip(app, trip)
        if not trips:
            return None
        known = dict(self._cache.models(key.lineage)) | self._unstored_ids
        if key in known:
            return known[key]
        learner = app.learner(key.signals)
        for confirmed in trips:
            learner.add(replace(confirmed))  # A copy, so that its summary leaves with the learner.
        model = learner.model()
        packed = None if model is None else encode(model)
        cached = CachedModel(key, None if packed is None else content_id(packed))
        vehicles = {confirmed.info.vehicle for confirmed in trips}
        if not self._cache.put_model(cached, packed, vehicles, training_set.erasures):
            self._unstored_ids[key], self._unstored_models[cached.id] = cached.id, packed
        return cached.id

    def _confirmed(self, app: App[Any], stored: StoredTrip) -> ConfirmedTrip[Any]:
        def summary() -> Any:
            packed = self._packed_summary(app, stored, partial(self._store.load, stored))
            return decode(packed, app.summary_type)

        labels = labels_for(app, stored.labels)
        return ConfirmedTrip(stored.info, labels, stored.driving_s, summary, stored.reference)

    def _packed_summary(self, app: App[Any], stored: StoredTrip, load: Callable[[], Trip]) -> bytes:
        labels = labels_for(app, stored.labels)
        recipe = content_id(encode((_recipe(app), stored.digest, labels)))
        if (packed := self._cache.summary(stored, app.name, recipe)) is None:
            packed = encode(training_summary(app, load(), labels))
            self._cache.put_summary(stored, app.name, recipe, packed)
        return packed


def _recipe(app: App[Any]) -> Sequence[object]:
    """All that an app's summaries and models depend on, besides the trips."""
    settings = msgspec.to_builtins(app.settings)
    learned = {key: value for key, value in settings.items() if key not in app.decider_settings}
    beside = [app_classes()[name].version for name in app.learns_beside]
    return app.name, app.version, beside, learned
