"""What `evaluate state` measures: the app and its baselines, under each protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from driveprint.apps.registry import load_app
from driveprint.apps.state import STATES, DrivingState
from driveprint.evaluation.state.alert_tally import AlertTally, tally_alerts
from driveprint.evaluation.state.app_trials import GPS_AND_IMU, Answers, AppTrial
from driveprint.evaluation.state.paper_forests import VARIANTS, ForestTrial
from driveprint.evaluation.state.protocols import PROTOCOLS, Fold
from driveprint.evaluation.state.seconds import Seconds, paper_seconds
from driveprint.evaluation.state.tally import Tally, tally
from driveprint.evaluation.trials import Trial, run_all
from driveprint.recordings.datasets import DatasetError
from driveprint.training.labelled_trips import LabelledSet, LabelledTrip

BASELINE_TREES = 100
MODELS = {
    "all_signals": "Driveprint, all signals",
    "personal": "Driveprint, all signals, personal",
    "gps_imu": "Driveprint, GPS and IMU only",
    "paper_forest": "The paper's forest",
    "paper_forest_personal": "The paper's forest, personal by road",
    "always_normal": "Always normal",
}
ACTED = (
    "UAH-DriveSet's states were acted: each driver was asked to drive a whole trip normally, "
    "drowsily or aggressively. Real drowsiness may look different, and comes on slowly."
)


@dataclass(frozen=True)
class StateEvaluation:
    dataset: str
    drivers: int
    trips: int
    settings: dict[str, Any]
    baseline_trees: int
    protocols: dict[str, dict[str, Tally]]
    """By protocol, then by model."""
    alerts: dict[str, dict[str, AlertTally]]
    """For a new driver; by model, then by state."""
    notes: list[str]


def evaluate_state(
    labelled: LabelledSet,
    protocols: Sequence[str] = tuple(PROTOCOLS),
    settings: Mapping[str, Any] | None = None,
    baseline_trees: int = BASELINE_TREES,
) -> StateEvaluation:
    """With no `baseline_trees`, the paper's forests are left out, which saves most of the time."""
    chosen = msgspec.to_builtins(load_app(DrivingState.name, settings).settings)
    trips, notes = labelled.trips, [ACTED] if labelled.is_uah else []
    if len({label.value for item in trips for label in item.labels} | {"normal"}) < 2:
        raise DatasetError(f"{labelled.name}: all of it is normal; label another state too")
    seconds = paper_seconds(labelled) if baseline_trees else None
    trials: dict[tuple[str, str], list[Trial[Any]]] = {}
    for name in protocols:
        if not (folds := list(PROTOCOLS[name].folds(trips))):
            notes.append(f"The protocol {name} was left out: it needs {PROTOCOLS[name].needs}.")
        for fold in folds:
            for model, trial in _trials(name, trips, fold, chosen, seconds, baseline_trees):
                trials.setdefault((name, model), []).append(trial)
    if not trials:
        raise DatasetError(f"{labelled.name}: {notes[-1]}")

    people = {item.person.casefold() for item in trips}
    found = StateEvaluation(
        labelled.name, len(people), len(trips), chosen, baseline_trees, {}, {}, notes
    )
    for (name, model), results in run_all(trials, "Evaluating").items():
        _record(found, name, model, trials[name, model], results)
    for name, tallies in found.protocols.items():
        found.protocols[name] = {model: tallies[model] for model in MODELS if model in tallies}
    return found


def _trials(
    protocol: str,
    trips: Sequence[LabelledTrip],
    fold: Fold,
    settings: Mapping[str, Any],
    seconds: Seconds | None,
    trees: int,
) -> Iterator[tuple[str, Trial[Any]]]:
    personal = PROTOCOLS[protocol].knows_drivers
    generic = AppTrial(trips, fold, settings, splices=not personal)
    yield "all_signals", generic
    yield "gps_imu", generic._replace(only=GPS_AND_IMU)
    if personal:
        yield "personal", generic._replace(personal=True)
    if seconds is not None and len(seconds.states):
        sides = seconds.within(fold.training), seconds.within(fold.test)
        yield "paper_forest", ForestTrial(seconds, *sides, VARIANTS["generic"], trees)
        if personal:
            variant = VARIANTS["personal_by_road"]
            yield "paper_forest_personal", ForestTrial(seconds, *sides, variant, trees)


def _record(
    found: StateEvaluation, protocol: str, model: str, trials: Sequence[Any], results: Sequence[Any]
) -> None:
    tallies = found.protocols.setdefault(protocol, {})
    if isinstance(trials[0], ForestTrial):
        tallies[model] = trials[0].seconds.tally([trial.test for trial in trials], results)
        return
    answers = [own for outcome in results for own in outcome.answers]
    tallies[model] = _tally_answers(trials[0].trips, answers)
    if model == "all_signals":
        normal = STATES.index("normal")
        unmoved = [own._replace(states=np.full_like(own.states, normal)) for own in answers]
        tallies["always_normal"] = _tally_answers(trials[0].trips, unmoved)
    if trials[0].splices:
        spliced = [own for outcome in results for own in outcome.after_normal]
        found.alerts[model] = {state: tally_alerts(state, answers, spliced) for state in STATES[1:]}


def _tally_answers(trips: Sequence[LabelledTrip], answers: Sequence[Answers]) -> Tally:
    numbers = np.repeat([own.trip for own in answers], [len(own.truth) for own in answers])
    return tally(
        np.concatenate([own.truth for own in answers]),
        np.concatenate([own.states for own in answers]),
        numbers,
        np.array([item.person for item in trips])[numbers],
    )
