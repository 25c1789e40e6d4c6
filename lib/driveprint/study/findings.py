"""Repeats the experiments of Yi et al. on UAH-DriveSet, and collects their results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.preprocessing import scale

from driveprint.apps.state import STATES
from driveprint.apps.state.similarity import Population, Similarity
from driveprint.codec import Floats
from driveprint.evaluation.state.accuracy import Accuracy
from driveprint.evaluation.state.paper_forests import VARIANTS, ForestTrial
from driveprint.evaluation.state.paper_table import Indices, PaperTable, paper_table
from driveprint.evaluation.state.protocols import PROTOCOLS
from driveprint.evaluation.trials import run_all
from driveprint.recordings.datasets import DatasetError
from driveprint.study.classifiers import CLASSIFIERS, ClassifierTrial
from driveprint.study.error_curves import CrossValidation, ErrorCurves, measure_error_curves
from driveprint.study.tuning import Tuning, tune
from driveprint.training.labelled_trips import LabelledSet

KeyT = TypeVar("KeyT")
Sides = tuple[NDArray[np.bool_], NDArray[np.bool_]]

ANY_ROAD = "all"
_LEAST_SECONDS = 1000


class StudySize(NamedTuple):
    most_trees: int
    leak_free_trees: int
    evaluations: int
    tuning_rows: int
    classifier_rows: int
    svm_rows: int
    """An SVM's cost grows with the square of its training rows."""
    embedded_rows: int


FULL = StudySize(500, 100, 30, 5000, 10**6, 6000, 4000)
QUICK = StudySize(20, 8, 8, 2500, 1500, 600, 600)


@dataclass(frozen=True)
class Findings:
    dataset: str
    effort: StudySize
    seconds: PaperTable
    embedded: PaperTable
    embedding: Floats
    similarities: dict[str, Similarity]
    tuning: Tuning
    error_curves: ErrorCurves
    classifiers: dict[tuple[int, str], Accuracy]
    """By place in `CLASSIFIERS` and protocol."""
    models: dict[tuple[str, str, str], Accuracy]
    """By variant, protocol and the road type that was tested on."""

    def summary(self) -> dict[str, Any]:
        """What `study --json` prints."""
        models: dict[str, dict[str, Accuracy]] = {name: {} for name in VARIANTS}
        for (name, protocol, road), measured in self.models.items():
            if road == ANY_ROAD:
                models[name][protocol] = measured
        classifiers: dict[str, dict[str, float]] = {}
        for (place, protocol), measured in self.classifiers.items():
            family, variant, *_ = CLASSIFIERS[place]
            classifiers.setdefault(f"{family}, {variant}", {})[protocol] = measured.accuracy
        return {
            "dataset": self.dataset,
            "seconds": len(self.seconds.states),
            "quick": self.effort != FULL,
            "similarity": {name: own._asdict() for name, own in self.similarities.items()},
            "tuned": self.tuning.best._asdict(),
            "classifiers": classifiers,
            "models": models,
        }


def study(labelled: LabelledSet, effort: StudySize = FULL) -> Findings:
    seconds = _checked_seconds(labelled)
    sample = seconds.thinned(effort.tuning_rows)
    folds = CrossValidation(sample.values, sample.states)
    tuning = tune(lambda *size: folds.errors(*size)[-1], effort.most_trees, effort.evaluations)
    trees, leaf_size, _ = tuning.best
    blocked = _sides(labelled, seconds, "blocked")
    embedded = seconds.thinned(effort.embedded_rows)
    return Findings(
        labelled.name,
        effort,
        seconds,
        embedded,
        TSNE(random_state=0).fit_transform(scale(embedded.values.astype(np.float64))),
        _similarities(seconds),
        tuning,
        measure_error_curves(seconds, blocked[len(blocked) // 2], effort.most_trees, leaf_size),
        _compare_classifiers(labelled, seconds.thinned(effort.classifier_rows), effort.svm_rows),
        compare_models(labelled, seconds, trees, leaf_size, effort.leak_free_trees),
    )


def _checked_seconds(labelled: LabelledSet) -> PaperTable:
    if not labelled.is_uah:
        raise DatasetError(
            f"{labelled.name}: the study needs UAH-DriveSet, for the phone's angles; "
            "measure your own recordings with `driveprint evaluate state`"
        )
    seconds = paper_table(labelled)
    if len(seconds.states) < _LEAST_SECONDS or len(set(seconds.states.tolist())) < len(STATES):
        raise DatasetError(
            f"{labelled.name}: the study needs {_LEAST_SECONDS} s of GPS and accelerometer data, "
            "with trips in each state; give the whole data set"
        )
    return seconds


def _similarities(seconds: PaperTable) -> dict[str, Similarity]:
    drivers = np.unique(seconds.drivers).tolist()
    everyone = Population(seconds.values, len(seconds.values) // len(drivers))
    return {name: everyone.compare(seconds.values[seconds.drivers == name]) for name in drivers}


def _sides(labelled: LabelledSet, seconds: PaperTable, protocol: str) -> list[Sides]:
    folds = PROTOCOLS[protocol].folds(labelled.trips)
    return [(seconds.within(fold.training), seconds.within(fold.test)) for fold in folds]


def _compare_classifiers(
    labelled: LabelledSet, seconds: PaperTable, svm_rows: int
) -> dict[tuple[int, str], Accuracy]:
    sides = {protocol: _sides(labelled, seconds, protocol) for protocol in ("shuffled", "blocked")}
    trials = {
        (place, protocol): [ClassifierTrial(seconds, *fold, classifier, svm_rows) for fold in folds]
        for place, classifier in enumerate(CLASSIFIERS)
        for protocol, folds in sides.items()
    }
    return {key: seconds.accuracy(tests, said) for key, tests, said in _run(trials, "Classifiers")}


def compare_models(
    labelled: LabelledSet, seconds: PaperTable, trees: int, leaf_size: int, leak_free_trees: int
) -> dict[tuple[str, str, str], Accuracy]:
    """Tables 5 to 8. With no `leak_free_trees`, under the paper's protocol alone."""
    sizes = {"shuffled": trees, "blocked": leak_free_trees, "new_driver": leak_free_trees}
    trials = {
        (name, protocol): [ForestTrial(seconds, *fold, variant, size, leaf_size) for fold in folds]
        for protocol, size in sizes.items()
        if size and (folds := _sides(labelled, seconds, protocol))
        for name, variant in VARIANTS.items()
        if PROTOCOLS[protocol].knows_drivers or not variant.by_driver
    }
    accuracies = {}
    for key, tests, answers in _run(trials, "The four models"):
        accuracies[*key, ANY_ROAD] = seconds.accuracy(tests, answers)
        for road in np.unique(seconds.roads).tolist():
            on_it = seconds.roads == road
            own = [said[on_it[test]] for test, said in zip(tests, answers, strict=True)]
            accuracies[*key, road] = seconds.accuracy([test & on_it for test in tests], own)
    return accuracies


def _run(
    trials: Mapping[KeyT, Sequence[ForestTrial | ClassifierTrial]], title: str
) -> Iterator[tuple[KeyT, list[NDArray[np.bool_]], list[Indices]]]:
    """For each key, the seconds that its folds tested, and their answers."""
    for key, answers in run_all(trials, title).items():
        yield key, [trial.test for trial in trials[key]], answers
