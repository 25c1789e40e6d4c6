"""Models, as a function of the store.

A model is fitted when a trip first needs it, on the signals which that trip shares with the
confirmed ones. Learners stay in memory, so that a new trip costs only its own lesson.
"""

import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from driveprint.apps.base import App, Frame, Label, Learner
from driveprint.apps.registry import app_classes, load_apps
from driveprint.codec import content_id, encode
from driveprint.errors import ProfileError
from driveprint.pipeline import FeatureBlock, decide_trip, teach, unpacked_models
from driveprint.profiles.plan import Plan
from driveprint.profiles.store import Store, StoredTrip
from driveprint.recent import Recent
from driveprint.recordings.trip import TripInfo, is_simulated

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
    with_a_say: list[TripInfo]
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

    def begin_drive(self, trip: TripInfo, labels: Sequence[Label] = ()) -> "EnrolmentDrive":
        """Start to learn from a trip whose driver is named, while it is driven.

        An app that learns beside others gets the trip from the store instead, once it has ended.
        """
        alone = (app for app in self._learning_apps(trip) if not app.learns_beside)
        apps = (app for app in alone if app.learns_from(trip, _labels_for(app, labels)))
        pupils = [(app, self._pupil(self._course(app, trip))) for app in apps]
        return EnrolmentDrive(trip, labels, pupils)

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
        signals = app.shared_signals(trip, syllabus.with_a_say)
        return _Course(app, signals, _edition(app) + content_id(encode((key, signals))), syllabus)

    def _syllabus(self, app: App[Any], vehicle: str | None, simulated: bool) -> _Syllabus:
        store = self._store
        erasures = store.erasures()
        confirmed = store.confirmed_in_group(vehicle) if vehicle else store.trips(confirmed=True)
        taught = [
            stored
            for stored in confirmed
            if is_simulated(stored.info.vehicle) == simulated
            and app.learns_from(stored.info, _labels_for(app, stored.labels))
        ]
        trips = {}
        for stored, plan in zip(taught, self._plans_beside(app, taught), strict=True):
            lesson = _lesson_id(stored.digest, stored.info, _labels_for(app, stored.labels), plan)
            trips[lesson] = stored, plan
        with_a_say = [s.info for s in taught if app.sets_signals(_labels_for(app, s.labels))]
        return _Syllabus(trips, with_a_say, erasures)

    def _plans_beside(self, app: App[Any], taught: Sequence[StoredTrip]) -> Iterator[Plan]:
        plans: dict[tuple[str, ...], Plan] = {}
        for info in (stored.info for stored in taught):
            alike = (info.vehicle, *sorted(info.signals))
            if app.learns_beside and alike not in plans:
                plans[alike] = self.plan(info, app.learns_beside)
            yield plans.get(alike, Plan())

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
        trip, beside = self._store.load(stored), []
        if app.learns_beside:
            apps, models = self.load(plan)
            beside = decide_trip(trip, [a for a in apps if a.name in app.learns_beside], models)
        teach(app, learner, trip, _labels_for(app, stored.labels), beside)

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


class EnrolmentDrive:
    """The lessons of a trip under way, fed chunk by chunk."""

    def __init__(
        self, trip: TripInfo, labels: Sequence[Label], pupils: Sequence[tuple[App[Any], _Pupil]]
    ) -> None:
        self._trip = trip
        self._labels = sorted(labels, key=lambda label: (label.app, label.start_s))
        self._lessons = [
            (app, pupil, pupil.learner.begin(trip, _labels_for(app, self._labels)))
            for app, pupil in pupils
        ]

    def push(self, block: FeatureBlock) -> None:
        for app, _, lesson in self._lessons:
            if app.name in block.features:
                lesson.push(Frame(block.ticks(app), block.features[app.name]))

    def finish(self, stored: StoredTrip) -> None:
        """Call once the store has the trip."""
        for app, pupil, lesson in self._lessons:
            lesson_id = _lesson_id(
                stored.digest, self._trip, _labels_for(app, self._labels), Plan()
            )
            if lesson_id not in pupil.lessons:
                lesson.finish()
                pupil.lessons.add(lesson_id)
