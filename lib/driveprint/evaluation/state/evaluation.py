"""What `evaluate state` measures: the app and its baselines, under each protocol."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from driveprint.apps.registry import load_app
from driveprint.apps.state import STATES, DrivingState
from driveprint.evaluation.estimators import Estimators, Row, check_names
from driveprint.evaluation.state.accuracy import ANSWERS, Accuracy, score_seconds
from driveprint.evaluation.state.alert_scores import AlertScores, score_alerts
from driveprint.evaluation.state.app_trials import GPS_AND_IMU, AppTrial, TripAnswers
from driveprint.evaluation.state.ordinary import OrdinaryDriving, score_ordinary
from driveprint.evaluation.state.paper_forests import VARIANTS, ForestTrial
from driveprint.evaluation.state.paper_table import PaperTable, paper_table
from driveprint.evaluation.state.protocols import PROTOCOLS, StateFold
from driveprint.evaluation.trials import Trial, run_all
from driveprint.recordings.datasets import DatasetError
from driveprint.recordings.trip import Trip
from driveprint.training.labelled_trips import LabelledSet, LabelledTrip

BASELINE_TREES = 100
MODELS = {
    "all_signals": "Driveprint, all signals",
    "personal": "Driveprint, all signals, personal",
    "gps_imu": "Driveprint, GPS and IMU only",
    "rule": "Built-in rule, all signals",
    "rule_gps_imu": "Built-in rule, GPS and IMU only",
    "cue_logistic": "Logistic regression on the cues",
    "cue_forest": "Random forest on the cues",
    "paper_forest": "The paper's forest",
    "paper_forest_personal": "The paper's forest, personal by road",
    "always_normal": "Always normal",
}
ACTED = (
    "UAH-DriveSet's states were acted: each driver was asked to drive a whole trip normally, "
    "drowsily or aggressively. Real drowsiness may look different, and comes on slowly. "
    "The cues and the built-in rule were designed on that set, so it does not test them fairly."
)


@dataclass(frozen=True)
class StateEvaluation:
    dataset: str
    drivers: int
    trips: int
    settings: dict[str, Any]
    baseline_trees: int
    protocols: dict[str, dict[str, Accuracy]]
    """By protocol, then by model."""
    alerts: dict[str, dict[str, AlertScores]]
    """For a new driver; by model, then by state."""
    notes: list[str]
    ordinary: dict[str, OrdinaryDriving]
    """The built-in rule on each set of ordinary driving."""


def evaluate_state(
    labelled: LabelledSet,
    protocols: Sequence[str] = tuple(PROTOCOLS),
    settings: Mapping[str, Any] | None = None,
    baseline_trees: int = BASELINE_TREES,
    ordinary: Mapping[str, Sequence[Trip]] | None = None,
    *,
    others: Estimators | None = None,
    record: Callable[[Row], None] | None = None,
) -> StateEvaluation:
    """Measure the app, its rule and the baselines on `labelled`, and the rule on `ordinary` trips.

    With no `baseline_trees`, the forests are left out, which saves most of the time.
    `others` take part on the cues, and `record` is given what each model said of each trip.
    """
    chosen = msgspec.to_builtins(load_app(DrivingState.name, settings).settings)
    trips, notes = labelled.trips, [ACTED] if labelled.is_uah else []
    if len({label.value for item in trips for label in item.labels} | {"normal"}) < 2:
        raise DatasetError(f"{labelled.name}: all of it is normal; label another state too")
    check_names(others or (), MODELS)
    seconds = paper_table(labelled) if baseline_trees else None
    trials: dict[tuple[str, str], list[Trial[Any]]] = {}
    for name in protocols:
        if not (folds := list(PROTOCOLS[name].folds(trips))):
            notes.append(f"The protocol {name} was left out: it needs {PROTOCOLS[name].needs}.")
        for fold in folds:
            for model, trial in _trials(name, trips, fold, chosen, seconds, baseline_trees):
                trials.setdefault((name, model), []).append(trial)
            for model, estimator in (others or {}).items():
                trial = AppTrial(trips, fold, chosen, learner=estimator)
                trials.setdefault((name, model), []).append(trial)
    if not trials:
        raise DatasetError(f"{labelled.name}: {notes[-1]}")

    people = {item.person.casefold() for item in trips}
    alerted = score_ordinary(ordinary or {}, chosen)
    found = StateEvaluation(
        labelled.name, len(people), len(trips), chosen, baseline_trees, {}, {}, notes, alerted
    )
    for (name, model), results in run_all(trials, "Evaluating").items():
        _record(found, name, model, trials[name, model], results)
        if record and isinstance(trials[name, model][0], AppTrial):
            for fold_number, outcome in enumerate(results, 1):
                for own in (own for own in outcome.answers if len(own.truth)):
                    place = {"protocol": name, "method": model, "fold": fold_number}
                    record(place | _prediction(trips[own.trip], own))
    for name, accuracies in found.protocols.items():
        found.protocols[name] = {
            model: accuracies[model] for model in (*MODELS, *(others or ())) if model in accuracies
        }
    return found


def _trials(
    protocol: str,
    trips: Sequence[LabelledTrip],
    fold: StateFold,
    settings: Mapping[str, Any],
    seconds: PaperTable | None,
    trees: int,
) -> Iterator[tuple[str, Trial[Any]]]:
    personal = PROTOCOLS[protocol].knows_drivers
    generic = AppTrial(trips, fold, settings, splices=not personal)
    yield "all_signals", generic
    yield "gps_imu", generic._replace(only=GPS_AND_IMU)
    yield "rule", generic._replace(learner="rule")
    yield "rule_gps_imu", generic._replace(learner="rule", only=GPS_AND_IMU)
    baseline = generic._replace(splices=False, baseline_trees=trees)
    yield "cue_logistic", baseline._replace(learner="cue_logistic")
    if trees:
        yield "cue_forest", baseline._replace(learner="cue_forest")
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
    accuracies = found.protocols.setdefault(protocol, {})
    if isinstance(trials[0], ForestTrial):
        accuracies[model] = trials[0].seconds.accuracy([trial.test for trial in trials], results)
        return
    answers = [own for outcome in results for own in outcome.answers]
    accuracies[model] = _score_answers(trials[0].trips, answers)
    if model == "all_signals":
        normal = STATES.index("normal")
        unmoved = [own._replace(states=np.full_like(own.states, normal)) for own in answers]
        accuracies["always_normal"] = _score_answers(trials[0].trips, unmoved)
    if trials[0].splices:
        spliced = [own for outcome in results for own in outcome.after_normal]
        found.alerts[model] = {state: score_alerts(state, answers, spliced) for state in STATES[1:]}


def _prediction(item: LabelledTrip, own: TripAnswers) -> Row:
    """The commonest true and given states of a trip's tested seconds, and the share that agree."""
    truth, said = (ANSWERS[np.bincount(states).argmax()] for states in (own.truth, own.states))
    info, right = item.trip.info, float(np.mean(own.truth == own.states))
    about = {"trip": info.id, "recording": info.recording, "driver": item.person}
    return about | {"state": truth, "predicted": said, "accuracy": right, "seconds": len(own.truth)}


def _score_answers(trips: Sequence[LabelledTrip], answers: Sequence[TripAnswers]) -> Accuracy:
    numbers = np.repeat([own.trip for own in answers], [len(own.truth) for own in answers])
    return score_seconds(
        np.concatenate([own.truth for own in answers]),
        np.concatenate([own.states for own in answers]),
        numbers,
        np.array([item.person for item in trips])[numbers],
    )
