"""`optimize`'s search beside the same NSGA-II that fits hpelm anew for each candidate and fold."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from hpelm import ELM
from timing import Comparison, real_data

from driveprint.apps.identity.paper_inputs import FEATURES
from driveprint.evaluation.topology.optimization import Problem
from driveprint.evaluation.topology.scoring import DriverWindows, Scorer
from driveprint.learning.topology_search import Budget, Topology, search
from driveprint.recordings.datasets import load_dataset

BUDGET = Budget(generations=5)


def measure() -> Iterator[Comparison]:
    yield _compare("3 drivers, 42 features", _made_up(drivers=3, windows=500), FEATURES[:42])
    yield _compare("11 drivers, 42 features", _made_up(drivers=11, windows=1400), FEATURES[:42])
    if data := real_data():
        problem = Problem.of(load_dataset(data / "kia"))
        yield _compare("KIA", problem.parts(), problem.features)


def _made_up(drivers: int, windows: int) -> list[DriverWindows]:
    random = np.random.default_rng(0)
    habits = random.normal(0, 40, (drivers, 42))
    return [
        DriverWindows(
            driver, fold, random.normal(habit, 150, (windows, 42)).clip(-511, 511).astype("int16")
        )
        for fold in range(3)
        for driver, habit in enumerate(habits)
    ]


def _hpelm_scorer(parts: Sequence[DriverWindows]) -> Callable[[Sequence[Topology]], list[float]]:
    """In single precision, with each fold's arrays made beforehand: hpelm's best."""
    inputs = np.concatenate([part.inputs for part in parts]).astype(np.float32) / 512
    drivers, folds = np.concatenate([np.tile(p[:2], (len(p.inputs), 1)) for p in parts]).T
    targets = np.eye(drivers.max() + 1, dtype=np.float32)[drivers]
    splits = [
        (inputs[~tested], targets[~tested], inputs[tested], drivers[tested])
        for tested in (folds == fold for fold in set(folds))
    ]

    def error(topology: Topology) -> float:
        wrong, columns = 0, list(topology.features)
        for training, aims, tested, truth in splits:
            elm = ELM(len(columns), aims.shape[1], precision="single", norm=0.01, batch=2000)
            elm.add_neurons(topology.neurons, "sigm")
            elm.train(training[:, columns], aims)
            wrong += (elm.predict(tested[:, columns]).argmax(axis=1) != truth).sum()
        return wrong / len(inputs)

    return lambda topologies: list(map(error, topologies))


def _seconds_a_candidate(scorer: Callable[..., Sequence[float]], features: int) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        scorer([Topology((0,), 2)])
        start = time.process_time()
        tried = search(scorer, features, BUDGET)
    return (time.process_time() - start) / len(tried)


def _compare(name: str, parts: Sequence[DriverWindows], features: Sequence[str]) -> Comparison:
    ours = _seconds_a_candidate(Scorer(parts, features, seed=0), len(features))
    peer = _seconds_a_candidate(_hpelm_scorer(parts), len(features))
    windows = sum(len(part.inputs) for part in parts)
    work = f"optimize, a candidate on one core: {name}, {windows:,} windows"
    return Comparison(work, ours, "deap with hpelm", peer)
