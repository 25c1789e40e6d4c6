"""Groups unlabelled trips by driver. It stores nothing and teaches nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity import Identity
from driveprint.apps.identity.clustering import Clustering, StyleSpace, TripStyle, trip_style
from driveprint.apps.identity.features import (
    STEP_S,
    FeatureReader,
    model_signals,
    trip_controls,
    whole_steps,
)
from driveprint.apps.identity.learner import working_controls
from driveprint.apps.identity.network import hidden_layer
from driveprint.apps.identity.training_set import Offer, best_signals
from driveprint.codec import Floats
from driveprint.errors import DriveprintError
from driveprint.features.controls import ACCELERATORS, CONTROLS, JITTERS
from driveprint.learning.network import SIGMOID_SPAN, HiddenLayer
from driveprint.parallel import in_parallel
from driveprint.pipeline import training_summary
from driveprint.recordings.overlap import originals
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip, TripInfo
from driveprint.store.store import Store, distinct
from driveprint.words import counted

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

NEURONS = 512
LEAST_CONFIDENCE = 0.5
"""A trip whose group is less sure than this is left out."""
_LEAST_USABLE_S = 8 * STEP_S
_CHUNK_S = 24 * STEP_S
"""So many seconds' activations stay in the processor's cache."""
_TRIP_COST_S = 0.001
_TRIPS_A_DRIVER = 3
"""With fewer, a driver is hard to tell from an unusual day."""
_POWERTRAIN = frozenset((*ACCELERATORS, "engine_speed", "engine_load", "power", "motor_torque"))
_MOST_WEAK_COUNT, _MOST_WEAK_GROUP = 0.5, 0.85
"""Without any of those signals, no answer was surer than this on the Tehran set."""


class GroupedTrip(msgspec.Struct):
    recording: str
    trip: str
    group: int | None
    """From 1. None if the trip is in doubt, and `reason` then says why."""
    confidence: float | None
    """That it belongs to its group and not to another, if the number of drivers is right."""
    started_at: str | None
    driving_s: float
    reason: str | None = None
    position: tuple[float, float] | None = None
    """On a map where trips in a similar style lie close together."""


class Group(msgspec.Struct):
    group: int
    trips: list[str]
    ask_about: str
    """The trip that is most typical of the group: whoever drove it probably drove the rest."""
    driving_s: float


class Discovery(msgspec.Struct):
    drivers: int
    confidence: float
    """That so many people drove these trips."""
    trips: list[GroupedTrip]
    groups: list[Group]
    signals: list[str]
    """Those on which the trips were compared."""
    driver_probabilities: dict[int, float]
    """For each number of drivers that is not ruled out."""
    estimated_drivers: int
    """What the driving suggests, also where the number was given."""
    warnings: list[str]


class TripFeatures(NamedTuple):
    """All that grouping needs of a trip. It is far smaller than the signals."""

    info: TripInfo
    driving_s: float
    features: Floats | None
    """The identity app's summary; None if the trip lacks a speed."""

    @classmethod
    def of(cls, trip: Trip) -> "TripFeatures":
        app = Identity()
        features = None if app.lacks(trip.info.signals) else training_summary(app, trip)
        return cls(trip.info, driving_seconds(trip.signals), features)


def discover_trips(trips: Sequence[Trip], drivers: int | None = None) -> Discovery:
    """Group the trips of one vehicle. Copies of the same driving count once, and share a group."""
    standing = originals(trips)
    unique = {trip.info.id: trip for trip in standing}
    found = group_trips(_for_each(TripFeatures.of, list(unique.values())), drivers)
    by_id = {entry.trip: entry for entry in found.trips}
    found.trips = [
        msgspec.structs.replace(
            by_id[original.info.id], recording=trip.info.recording, trip=trip.info.id
        )
        for trip, original in zip(trips, standing, strict=True)
    ]
    return found


def discover_stored(store: Store, vehicle: str, drivers: int | None = None) -> Discovery:
    """Group a vehicle's stored trips that have ended and whose driver nobody has confirmed."""
    kept = distinct([trip for trip in store.trips(vehicle) if trip.has_signals])
    waiting = [trip for trip in kept if not trip.person and not trip.under_way]
    return group_trips([TripFeatures.of(store.load(stored)) for stored in waiting], drivers)


def group_trips(trips: Sequence[TripFeatures], drivers: int | None = None) -> Discovery:
    """Group distinct trips into `drivers` groups, or into as many as are estimated."""
    from threadpoolctl import threadpool_limits

    if drivers is not None and drivers < 1:
        raise DriveprintError(f"{drivers} is no number of drivers; give 1 or more, or leave it out")
    entries = [
        GroupedTrip(t.info.recording, t.info.id, None, None, t.info.started_at, t.driving_s)
        for t in trips
    ]
    signals = _common_signals(trips)
    # One BLAS thread, since the same trips must give the same groups on any number of cores.
    with threadpool_limits(1):
        periods_s = _common_periods(trips, signals)
        styled = _for_each(partial(_style, periods_s=periods_s, among=len(trips)), trips)
        for entry, style in zip(entries, styled, strict=True):
            entry.reason = style if isinstance(style, str) else None
        styles = [style for style in styled if isinstance(style, TripStyle)]
        if drivers and drivers > len(styles):
            raise DriveprintError(
                f"{counted(len(styles), 'usable trip')} cannot show {counted(drivers, 'driver')}; "
                "add trips, or give a smaller number"
            )
        if not styles:
            return Discovery(0, 0.0, entries, [], [], {}, 0, [])
        space = StyleSpace(styles)
        probabilities = space.count_probabilities()
        estimate = max(probabilities, key=probabilities.__getitem__)
        count = drivers or estimate
        groups = _groups([entry for entry in entries if not entry.reason], space.cluster(count))
    if is_weak := _POWERTRAIN.isdisjoint(signals):
        probabilities = {n: min(p, _MOST_WEAK_COUNT) for n, p in probabilities.items()}
        for entry in entries:
            entry.confidence = entry.confidence and min(entry.confidence, _MOST_WEAK_GROUP)
    notes = {
        f"the driving itself suggests {counted(estimate, 'driver')}, not {count}": (
            count != estimate
        ),
        f"a driver with fewer than {_TRIPS_A_DRIVER} trips is easily missed; add trips": (
            len(styles) < 2 * _TRIPS_A_DRIVER
        ),
        "with no pedal or engine signal, drivers are easily counted as one; give --drivers": (
            is_weak and not drivers
        ),
    }
    return Discovery(
        len(groups),
        round(probabilities.get(count, 0.0), 3),
        entries,
        groups,
        list(signals),
        {number: round(share, 3) for number, share in probabilities.items() if share >= 0.005},
        estimate,
        [note for note, applies in notes.items() if applies],
    )


def _for_each(work: Callable[[ItemT], ResultT], trips: Sequence[ItemT]) -> list[ResultT]:
    return list(in_parallel(work, trips, cost_s=_TRIP_COST_S * len(trips), local=True))


def _common_signals(trips: Iterable[TripFeatures]) -> tuple[str, ...]:
    """As for a model, a few trips with far fewer signals do not hold back all the others."""
    offers = (
        Offer(trip.info.id, working_controls(trip.info, trip.features), is_long=False)
        for trip in trips
        if trip.features is not None and not _obstacle(trip)
    )
    return best_signals(CONTROLS.keys() - JITTERS, offers, model_signals)


def _common_periods(trips: Iterable[TripFeatures], signals: Sequence[str]) -> dict[str, float]:
    """Faster logs are slowed to these, or a change of logger would look like a change of driver."""
    controls = [trip_controls(trip.info) for trip in trips if not _obstacle(trip)]
    periods_s = {name: [own[name] for own in controls if name in own] for name in signals}
    return {name: round(2 * np.quantile(each, 0.9)) / 2 for name, each in periods_s.items()}


def _obstacle(trip: TripFeatures) -> str | None:
    if trip.info.not_a_car:
        return f"it looks like {trip.info.not_a_car}"
    if trip.features is None:
        return "it has no speed"
    if trip.driving_s < Identity.MIN_DRIVING_S:
        return f"it has under {Identity.MIN_DRIVING_S} s of driving"
    return None


def _style(trip: TripFeatures, periods_s: Mapping[str, float], among: int) -> TripStyle | str:
    """The style of one among so many trips, or the reason why it cannot be compared."""
    if obstacle := _obstacle(trip):
        return obstacle
    assert trip.features is not None
    working = working_controls(trip.info, trip.features)
    if working and (lacking := [name for name in periods_s if name not in working]):
        return f"it lacks {', '.join(lacking)}, which the other trips have"
    if periods_s and working:
        inputs = FeatureReader(trip.info, periods_s).read(trip.features).usable_inputs()
        if len(inputs) >= _LEAST_USABLE_S:
            hidden = hidden_layer(tuple(periods_s), NEURONS, seed=0)
            return trip_style(_step_means(hidden, whole_steps(inputs)), among)
    return "too little of it was driven by hand, with working signals"


def _step_means(hidden: HiddenLayer, inputs: NDArray[np.int16]) -> NDArray[np.float32]:
    """Each step's mean activations, in floating point: twice as quick as the core's table."""
    gain = np.float32(SIGMOID_SPAN / 2 ** (hidden.activation_bits + hidden.shift + 1))
    weights = np.vstack((hidden.weights, hidden.biases)).astype(np.float32) * gain
    rows = np.column_stack((inputs.astype(np.float32), np.ones(len(inputs), np.float32)))
    shares, means = np.full(STEP_S, 1 / STEP_S, np.float32), []
    for start in range(0, len(rows), _CHUNK_S):
        sums = rows[start : start + _CHUNK_S] @ weights
        means.append(shares @ np.tanh(sums, out=sums).reshape(-1, STEP_S, NEURONS))
    return np.concatenate(means)


def _groups(entries: Sequence[GroupedTrip], clustering: Clustering) -> list[Group]:
    """Fills in the entries of the clustered trips. A group's most typical trip is never doubted."""
    groups = []
    for label in range(clustering.labels.max() + 1):
        rows = np.flatnonzero(clustering.labels == label).tolist()
        typical = max(rows, key=lambda row: clustering.typicality[row] - clustering.is_outlier[row])
        for row in rows:
            entry, (x, y) = entries[row], clustering.positions[row].round(4).tolist()
            entry.position = x, y
            if row != typical and clustering.is_outlier[row]:
                entry.reason = "it is unlike every group"
            elif row != typical and clustering.confidence[row] < LEAST_CONFIDENCE:
                entry.reason = "it lies between two groups"
            else:
                entry.group = label + 1
                entry.confidence = round(float(clustering.confidence[row]), 3)
        kept = [entries[row] for row in rows if entries[row].group]
        driving_s = sum(entry.driving_s for entry in kept)
        groups.append(Group(label + 1, [e.trip for e in kept], entries[typical].trip, driving_s))
    return groups
