"""Teaching the state app from labelled trips: what `train state` does."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from driveprint.apps.state import STATES, DrivingState
from driveprint.apps.state.sources import LEAST_S
from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.recordings.inputs import MappingInput
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.store.enrolment import enroll_trips
from driveprint.store.merging import relabel
from driveprint.store.store import Store, StoredTrip, open_store
from driveprint.training.labelled_trips import LabelledSet, LabelledTrip, LabelsInput, load_labelled
from driveprint.training.models import Training


@dataclass(frozen=True)
class StateTraining:
    trips: int
    seconds: dict[str, int]
    """What was labelled this time."""
    states: tuple[str, ...]
    """What the model now tells apart, from all labels so far. Empty if there is no model yet."""
    sources: tuple[str, ...]
    personal: tuple[str, ...]
    """The drivers who have a model of their own."""
    warnings: list[str]


def train_state(
    dataset: LabelsInput,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    home: str | Path | None = None,
) -> StateTraining:
    """Add labelled trips to those that every real vehicle's state model learns from.

    Nobody is enrolled by this but the drivers whom a label file names.

    Args:
        dataset: A label file, its folder, its rows as a list of dicts, or UAH-DriveSet.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> labels = [{"recording": "trip.csv", "state": "normal", "end": 300}]
        >>> driveprint.train_state(labels).seconds["normal"]
        300
    """
    vehicle = checked_name(vehicle, of="vehicle")
    labelled = load_labelled(dataset, vehicle=vehicle, dbc=dbc, mapping=mapping)
    with open_store(home) as store:
        with store.transaction():
            kept = [_keep(store, item) for item in labelled.trips]
        Training(store).summarize(store.by_keys(trip.key for trip in kept))
        return _outcome(store, labelled, vehicle)


def _keep(store: Store, item: LabelledTrip) -> StoredTrip:
    info = item.trip.info
    if lacking := DrivingState().lacks(info.signals):
        raise ProfileError(f"{info.recording}: lacks {', '.join(lacking)}; leave it out")
    if info.driver:
        enroll_trips(store, info.driver, [item.trip])
    # The file replaces what was said before, so that a line taken out of it is unlearned.
    return relabel(store, item.trip, DrivingState.name, item.labels)


def _outcome(store: Store, labelled: LabelledSet, vehicle: str) -> StateTraining:
    """Fits the model too, so that the next trip with such signals need not wait for it."""
    seconds: Counter[str | float] = Counter()
    for label in (label for item in labelled.trips for label in item.labels):
        seconds[label.value] += round(label.end_s - label.start_s)
    richest = max((item.trip.info for item in labelled.trips), key=lambda info: len(info.signals))
    training = Training(store)
    plan = training.plan(replace(richest, vehicle=vehicle), only=[DrivingState.name])
    model = training.load(plan)[1].get(DrivingState.name)
    classifier = model and model.classifier
    no_model = (
        f"there is no model for these signals yet: it takes {LEAST_S} s of normal driving and "
        f"{LEAST_S} s of another state, from trips that share signals at like rates"
    )
    return StateTraining(
        len(labelled.trips),
        {state: seconds[state] for state in STATES},
        classifier.states if classifier else (),
        classifier.sources if classifier else (),
        tuple(filter(None, classifier.submodels)) if classifier else (),
        labelled.warnings + ([] if classifier else [no_model]),
    )
