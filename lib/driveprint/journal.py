"""Makes each stored trip's result once, so that lists and scorecards never run the apps.

Only the apps that name the driver run again, on unconfirmed trips, after a later enrolment.
"""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from driveprint import travel
from driveprint.apps.base import ALARM, Alert, App, Column, Decision
from driveprint.apps.decision_table import DecisionTable, column
from driveprint.apps.registry import app_classes
from driveprint.errors import ProfileError
from driveprint.parallel import in_parallel
from driveprint.pipeline import alarms_in, alerts_listed, decide_by_app
from driveprint.progress import progress
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.signals import CATALOGUE
from driveprint.store import journal
from driveprint.store.database import UnwritableError
from driveprint.store.merging import Addition, add_trip
from driveprint.store.results import Outcome, Result
from driveprint.store.retention import expire
from driveprint.store.store import Store, StoredTrip
from driveprint.training.models import Training
from driveprint.training.plan import Plan
from driveprint.training.prepared import PreparedPlan, PreparedPlans, deciding_cost_s

# With these, the four apps' timelines of a phone's trip take about 5 kB.
_TIMELINE_POINTS = 100
_TIMELINE_DIGITS = 3
_MOST_TRIPS_OF_A_BATCH = 200
_SAMPLES_IN_MEMORY = 10_000_000
"""At 12 bytes each."""
# A commit waits for the disk, which takes longer than storing a trip. Other writers wait for it.
_LONGEST_TRANSACTION_S = 0.5
_AnyTrip = TypeVar("_AnyTrip", Trip, StoredTrip)


def journal_columns() -> list[Column]:
    """The travel measures, and then what each app declares."""
    return [*travel.COLUMNS, *(c for app in app_classes().values() for c in app.journal_columns)]


class _Job(NamedTuple):
    trip: Trip
    prepared: PreparedPlan
    earlier: Result | None
    """If given, only the driver is judged again, and `alarms` stand as they are."""
    alarms: list[Alert]


class Journal:
    def __init__(self, store: Store, training: Training | None = None) -> None:
        self._store = store
        self._training = training or Training(store)

    def catch_up(self) -> int:
        """Make what results are missing, bring names up to date, and drop what is overdue.

        Returns how many trips still have none: on a full or read-only disk nothing changes.
        """
        missing = journal.without_result(self._store)
        with suppress(UnwritableError):
            self.record(missing)
            self.update_names()
        expire(self._store, time.time())
        return sum(not t.under_way for t in journal.without_result(self._store, among=missing))

    def steps(self, is_under_way: Callable[[StoredTrip], bool]) -> Iterator[StoredTrip]:
        """`catch_up` for a service, which has other work between one trip and the next."""
        for trip in journal.without_result(self._store):
            if not is_under_way(trip):
                self.record(journal.without_result(self._store, among=[trip]))
                yield trip
        for trip in journal.with_old_name(self._store):
            self._judge(self._store.by_keys([trip.key]), "", None, names_only=True)
            yield trip
        expire(self._store, time.time())

    def add(self, trips: Sequence[Trip]) -> list[Addition]:
        """Store recordings' trips for good, each with its result."""
        added = chain.from_iterable(map(self._add_batch, _batches(trips)))
        additions = list(progress(added, "Adding trips", len(trips)))
        extended = {each.trip.key for each in additions if each.outcome == "extended"}
        stored = self._store.by_keys(each.trip.key for each in additions)
        self._training.summarize(trip for trip in stored if trip.key in extended)
        self.record(journal.without_result(self._store, among=stored))
        return additions

    def record(self, trips: Sequence[StoredTrip], plan: Plan | None = None) -> None:
        """Judge trips with every app and store their results; with a `plan`, by its models."""
        self._judge(trips, "Analysing trips", plan, names_only=False)

    def update_names(self, limit: int | None = None) -> None:
        """Name the unconfirmed trips by the present enrolments, or the newest `limit` of them."""
        trips = journal.with_old_name(self._store, limit)
        self._judge(trips, "Naming trips", None, names_only=True)

    def _add_batch(self, trips: Sequence[Trip]) -> list[Addition]:
        """Workers judge the trips while they are stored. A result holds if its trip proves new."""
        store, plans = self._store, PreparedPlans(self._training)
        unknown = [trip for trip in trips if not store.find(trip.info.vehicle, trip.info.id)]
        if unknown:
            store.check_writable()
        erasures, stamps = store.erasures(), self._stamps(trips)
        jobs = [_Job(trip, plans[self._training.plan(trip.info)], None, []) for trip in unknown]
        coming = _results(jobs)
        first = list(islice(coming, 1))  # This starts the workers.
        additions = _keep(store, trips)
        made = dict(zip((trip.info.id for trip in unknown), chain(first, coming), strict=True))
        changes_models = any(a.outcome == "extended" and a.trip.is_confirmed for a in additions)
        with store.transaction():
            if store.erasures() == erasures and not changes_models:
                for trip, added in zip(trips, additions, strict=True):
                    # A later trip may have extended or dated it.
                    now = store.by_keys([added.trip.key]) if added.outcome == "new" else []
                    if now and now[0].info == trip.info and trip.info.id in made:
                        stamp = stamps[trip.info.vehicle]
                        journal.save_result(store, now[0], *made[trip.info.id], stamp)
        return additions

    def _stamps(self, trips: Sequence[Trip] | Sequence[StoredTrip]) -> dict[str, str]:
        vehicles = {trip.info.vehicle for trip in trips}
        return {vehicle: journal.enrolment_stamp(self._store, vehicle) for vehicle in vehicles}

    def _judge(
        self, trips: Sequence[StoredTrip], title: str, plan: Plan | None, *, names_only: bool
    ) -> None:
        def judged() -> Iterator[StoredTrip]:
            for batch in _batches(trips):
                yield from self._judge_batch(batch, plan, names_only=names_only)

        for _ in progress(judged(), title, len(trips)) if len(trips) > 1 else judged():
            pass

    def _judge_batch(
        self, trips: Sequence[StoredTrip], plan: Plan | None, *, names_only: bool
    ) -> list[StoredTrip]:
        store, erasures = self._store, self._store.erasures()
        store.check_writable()
        stamps = self._stamps(trips)
        jobs = dict(self._jobs(trips, plan, names_only=names_only))
        made = list(_results(list(jobs.values())))
        judged = [trip for trip in trips if trip.key in jobs]
        outdated = {trip.key for trip in judged if plan and not self._names_alike(plan, trip)}
        with store.transaction():
            if store.erasures() == erasures:
                for trip, (result, alarms) in zip(judged, made, strict=True):
                    stamp = stamps[trip.info.vehicle] if trip.key not in outdated else ""
                    journal.save_result(store, trip, result, alarms, stamp)
                return judged
        # Somebody may have been forgotten meanwhile, whom these results name.
        trips = store.by_keys(jobs)
        return self._judge_batch(trips, None, names_only=names_only)

    def _names_alike(self, plan: Plan, trip: StoredTrip) -> bool:
        """Whether nobody has enrolled since a trip was planned."""
        return self._training.plan(trip.info, _naming_apps()).models.items() <= plan.models.items()

    def _jobs(
        self, trips: Sequence[StoredTrip], plan: Plan | None, *, names_only: bool
    ) -> Iterator[tuple[int, _Job]]:
        store, training = self._store, self._training
        plans = PreparedPlans(training)
        if plan and not all(map(training.has_model, plan.models.values())):
            plan = None
        for stored in trips:
            own = plan or training.plan(stored.info, _naming_apps() if names_only else None)
            # A trip that is damaged, or was removed meanwhile, must not hold up the others.
            with suppress(ProfileError):
                earlier = journal.result_of(store, stored) if names_only else None
                alarms = journal.alarms_of(store, stored)
                yield stored.key, _Job(store.load(stored), plans[own], earlier, alarms)


def _keep(store: Store, trips: Iterable[Trip]) -> list[Addition]:
    """Store trips so that they never expire."""
    additions, waiting = [], iter(trips)
    for first in waiting:
        with store.transaction():
            commit_at = time.monotonic() + _LONGEST_TRANSACTION_S
            for trip in chain([first], waiting):
                additions.append(added := add_trip(store, trip))
                journal.keep_signals(store, added.trip)
                if added.gained_date and added.trip.has_signals:
                    # Night driving could not be measured without the date.
                    journal.update_values(store, added.trip, travel.travel(store.load(added.trip)))
                if time.monotonic() > commit_at:
                    break
    return additions


def _batches(trips: Sequence[_AnyTrip]) -> Iterator[list[_AnyTrip]]:
    """As many trips at a time as may be in memory."""
    batch, samples = [], 0.0
    for trip in trips:
        batch.append(trip)
        samples += trip.duration_s * sum(origin.rate_hz for origin in trip.info.signals.values())
        if samples > _SAMPLES_IN_MEMORY or len(batch) == _MOST_TRIPS_OF_A_BATCH:
            yield batch
            batch, samples = [], 0.0
    if batch:
        yield batch


def _naming_apps() -> list[str]:
    return [name for name, app in app_classes().items() if app.identifies]


def _results(jobs: Sequence[_Job]) -> Iterator[tuple[Result, list[Alert]]]:
    return in_parallel(_result, jobs, cost_s=deciding_cost_s(job.trip.duration_s for job in jobs))


def _result(job: _Job) -> tuple[Result, list[Alert]]:
    """A trip's result, and the alarms to put on record."""
    trip, earlier = job.trip, job.earlier
    apps = [app for app in job.prepared.apps if app.identifies or not earlier]
    decisions = decide_by_app(trip, apps, job.prepared.models, job.prepared.plan.models)
    offset_s = trip.info.offset_us / MICROSECONDS
    result = earlier or Result(Outcome({}, []), travel.travel(trip), _speeds(trip), None, False)
    alarms = []
    for app in (app for app in apps if app.name in decisions):
        recorded = [alarm.shifted(offset_s) for alarm in job.alarms if alarm.app == app.name]
        own = _with_alarms(decisions[app.name], recorded, bool(earlier))
        summary = result.outcome.summaries[app.name] = msgspec.to_builtins(app.summarize(own))
        values = app.journal_values(summary)
        result.values |= {key: None if v is None else float(v) for key, v in values.items()}
        result.timeline[app.name] = _thinned(app, own, offset_s)
        if app.identifies:
            result.inferred, result.is_stranger = summary["driver"], summary["status"] == "unknown"
        if not earlier:
            alarms += [alarm.shifted(-offset_s) for alarm in alarms_in(app, own)]
            listed = alerts_listed(app.name, summary)
            result.outcome.alerts += [alert.shifted(-offset_s) for alert in listed]
    return result, alarms


def _with_alarms(
    decisions: DecisionTable, recorded: Collection[Alert], only_those: bool
) -> DecisionTable:
    """A trip that is judged again keeps the alarms that it had, and in hindsight gets no others."""
    raised = [False] * len(decisions) if only_those else column(decisions, ALARM)
    if recorded:
        times = zip(column(decisions, "t"), raised, strict=True)
        raised = [any(a.start_s <= t < a.end_s for a in recorded) or own for t, own in times]
    return decisions.with_column(ALARM, raised) if recorded or only_those else decisions


def _thinned(app: App[Any], decisions: Sequence[Decision], offset_s: float) -> dict[str, list[Any]]:
    """What the app charts, of evenly spaced decisions and of those in which an alert begins."""
    even = np.linspace(0, len(decisions) - 1, min(len(decisions), _TIMELINE_POINTS)).round()
    flags = (column(decisions, band.key) for band in app.bands if band.alert)
    begun = sorted(
        place
        for own in flags
        for place in compress(range(len(own)), own)
        if place and own[place] != own[place - 1]
    )
    places = {*even.astype(int).tolist(), *begun[:: len(begun) // _TIMELINE_POINTS + 1]}
    rows = [decisions[place] for place in sorted(places)]
    columns = {key: _rounded_column(column(rows, key)) for key in sorted(app.charted_keys())}
    return {"t": [round(row["t"] - offset_s, 1) for row in rows], **columns}


def _rounded_column(values: list[Any]) -> list[Any]:
    """Most columns hold only words, flags or None."""
    has_numbers = any(issubclass(kind, float | dict) for kind in set(map(type, values)))
    return list(map(_rounded, values)) if has_numbers else values


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    return float(f"{value:.{_TIMELINE_DIGITS}g}") if isinstance(value, float) else value


def _speeds(trip: Trip) -> dict[str, dict[str, list[Any]]]:
    if "speed" not in trip.signals.samples or not len(trip.signals.samples["speed"].values):
        return {}
    times_us = np.linspace(0, trip.signals.until_us - 1, _TIMELINE_POINTS).astype(np.int64)
    speeds = trip.signals.samples["speed"].held_at(times_us, CATALOGUE["speed"].stale_after_s)
    return {
        "speed": {
            "t": (times_us / MICROSECONDS).round(1).tolist(),
            "speed": [None if math.isnan(v) else round(v, 1) for v in speeds.tolist()],
        }
    }
