"""Models, as a function of the store.

A model is fitted when a trip first needs it, on the signals which that trip shares with the
confirmed ones. Learners stay in memory, so that a new trip costs only its own lesson.
"""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from driveprint.apps.base import App, ConfirmedTrip, Label, Learner
from driveprint.apps.registry import app_classes, load_apps
from driveprint.codec import content_id, encode
from driveprint.errors import ProfileError
from driveprint.pipeline import training_summary, unpacked_models
from driveprint.recent import Recent
from driveprint.recordings.trip import TripInfo, is_simulated
from driveprint.store.store import Store, StoredTrip
from driveprint.training.plan import Plan

LEARNERS_IN_MEMORY = 8
# A trip under way may ask for its model again after newer ones were fitted.
VERSIONS_KEPT = 4


@dataclass
class _Pupil:
    learner: Learner[Any]
    lessons: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _Syllabus:
    """The stored trips that teach an app."""

    trips: dict[str, tuple[StoredTrip, Plan]]
    """By lesson, each with the plan for the apps that it learns beside."""
    with_a_say: list[ConfirmedTrip[Any]]
    """In which signals a model is fitted on."""
    erasures: int

    @cached_property
    def lessons(self) -> str:
        return content_id(encode(sorted(self.trips)))


@dataclass(frozen=True)
class _Course:
    """What one model is fitted on. `recipe` names all of that but the trips."""

    app: App[Any]
    signals: tuple[str, ...]
    recipe: str
    syllabus: _Syllabus


@cache
def _code_id(package: str) -> str:
    """Changes with a package's source, so that no model outlives the code that fitted it."""
    main = Path(sys.modules[package].__file__ or "")
    files = sorted(main.parent.rglob("*.py")) if main.name == "__init__.py" else [main]
    return content_id(b"".join(file.read_bytes() for file in files))


def _edition(app: App[Any]) -> str:
    """How every recipe begins that this app's present code makes."""
    return f"{app.name}/{_code_id('driveprint')}{_code_id(app.__module__.split('.')[0])}/"


def _labels_for(app: App[Any], labels: Sequence[Label]) -> list[Label]:
    return [label for label in labels if label.app in (app.name, *app.learns_beside)]


def _lesson_id(digest: str, trip: TripInfo, labels: Sequence[Label], beside: Plan) -> str:
    return content_id(encode((digest, trip.vehicle, trip.driver, labels, beside)))


class Training:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pupils = Recent[_Pupil](LEARNERS_IN_MEMORY)
        self._syllabuses = Recent[_Syllabus](LEARNERS_IN_MEMORY)
        self._revision: object = None

    def plan(self, trip: TripInfo, only: Collection[str] | None = None) -> Plan:
        """Fit whichever models the trip needs and the store lacks, for every app or for some."""
        wanted = app_classes() if only is None else only
        settings = {n: own for n, own in self._store.settings(trip.vehicle).items() if n in wanted}
        apps = (app for app in self._learning_apps(trip) if app.name in wanted)
        courses = (self._course(app, trip) for app in apps)
        fitted = {
            course.app.name: self._fit(course, trip) for course in courses if course.syllabus.trips
        }
        return Plan(settings, {name: model_id for name, model_id in fitted.items() if model_id})

    def packed_model(self, model_id: str) -> bytes:
        rows = self._store.database.read("SELECT model FROM models WHERE id = ? LIMIT 1", model_id)
        if not rows:
            raise ProfileError(f"model {model_id} was removed meanwhile; try again")
        return bytes(rows[0]["model"])

    def prepare(self, trip: TripInfo) -> tuple[list[App[Any]], dict[str, Any]]:
        """The apps and models for a trip, as `pipeline.decide_trip` takes them."""
        return self.load(self.plan(trip))

    def load(self, plan: Plan) -> tuple[list[App[Any]], dict[str, Any]]:
        apps = load_apps(plan.settings)
        packed = {name: self.packed_model(model_id) for name, model_id in plan.models.items()}
        return apps, unpacked_models(apps, packed)

    def drop_learners(self) -> None:
        self._pupils.clear()
        self._syllabuses.clear()

    def _learning_apps(self, trip: TripInfo) -> list[App[Any]]:
        apps = load_apps(self._store.settings(trip.vehicle))
        return [app for app in apps if app.model_type and not app.lacks(trip.signals)]

    def _course(self, app: App[Any], trip: TripInfo) -> _Course:
        simulated = is_simulated(trip.vehicle)
        # The vehicles of a group share one course, under the first one's name.
        vehicle = self._store.first_in_group(trip.vehicle) if app.per_vehicle else None
        # Going through a whole fleet's trips again for each of its vehicles would take long.
        if self._revision != (revision := self._store.database.revision()):
            self._revision = revision
            self._syllabuses.clear()
        key = content_id(encode((app.name, app.settings, vehicle, simulated)))
        syllabus = self._syllabuses.get(key) or self._syllabus(app, vehicle, simulated)
        if self._revision == revision:
            self._syllabuses.put(key, syllabus)
        signals = app.choose_signals(trip, syllabus.with_a_say)
        return _Course(app, signals, _edition(app) + content_id(encode((key, signals))), syllabus)

    def _syllabus(self, app: App[Any], vehicle: str | None, simulated: bool) -> _Syllabus:
        store = self._store
        erasures = store.erasures()
        confirmed = store.confirmed_in_group(vehicle) if vehicle else store.trips(confirmed=True)
        taught = [
            stored
            for stored in confirmed
            if is_simulated(stored.info.vehicle) == simulated
            and app.learns_from(self._confirmed(app, stored))
        ]
        trips = {}
        for stored in taught:
            plan = Plan()
            lesson = _lesson_id(stored.digest, stored.info, _labels_for(app, stored.labels), plan)
            trips[lesson] = stored, plan
        with_a_say = [self._confirmed(app, stored) for stored in taught]
        return _Syllabus(trips, with_a_say, erasures)

    def _pupil(self, course: _Course) -> _Pupil:
        """A learner that has had exactly the course's lessons."""
        pupil = self._pupils.take(course.recipe)
        if pupil is None or not pupil.lessons <= course.syllabus.trips.keys():
            pupil = _Pupil(course.app.learner(course.signals))
        for lesson in sorted(course.syllabus.trips.keys() - pupil.lessons):
            self._teach(course.app, pupil.learner, *course.syllabus.trips[lesson])
            pupil.lessons.add(lesson)
        self._pupils.put(course.recipe, pupil)
        return pupil

    def _teach(self, app: App[Any], learner: Learner[Any], stored: StoredTrip, plan: Plan) -> None:
        learner.add(self._confirmed(app, stored))

    def _confirmed(self, app: App[Any], stored: StoredTrip) -> ConfirmedTrip[Any]:
        labels = _labels_for(app, stored.labels)

        def summary() -> Any:
            return training_summary(app, self._store.load(stored), labels)

        return ConfirmedTrip(stored.info, labels, stored.driving_s, summary, stored.reference)

    def _fit(self, course: _Course, trip: TripInfo) -> str | None:
        database, key = self._store.database, (course.recipe, course.syllabus.lessons)
        if cached := database.read("SELECT id FROM models WHERE recipe = ? AND lessons = ?", *key):
            model_id: str | None = cached[0]["id"]
            return model_id
        model = self._pupil(course).learner.model()
        packed = None if model is None else encode(model)
        model_id = None if packed is None else content_id(packed)
        with database.caching():
            # Otherwise someone was forgotten during the fit, and this model must not be kept.
            if self._store.erasures() == course.syllabus.erasures:
                database.write("REPLACE INTO models VALUES (?, ?, ?, ?)", *key, model_id, packed)
                database.write(
                    "DELETE FROM models WHERE rowid IN (SELECT rowid FROM models WHERE recipe = ?"
                    " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                    *(course.recipe, VERSIONS_KEPT),
                )
                database.write(
                    "DELETE FROM models WHERE instr(recipe, ?) = 1 AND instr(recipe, ?) != 1",
                    *(f"{course.app.name}/", _edition(course.app)),
                )
                return model_id
        return self._fit(self._course(course.app, trip), trip)
