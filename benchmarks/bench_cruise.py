"""Learning a driver's following, and a trip's advice, beside what a researcher would use."""

from collections.abc import Iterator

import hpelm
import numpy as np
from threadpoolctl import threadpool_limits
from timing import Comparison, in_turns

from driveprint.apps.cruise import Cruise, CruiseModel
from driveprint.evaluation.cruise.baselines import fit_idm, paper_examples
from driveprint.evaluation.cruise.following import Follower, Run
from driveprint.evaluation.cruise.scores import learn
from driveprint.pipeline import decide_trip


def measure() -> Iterator[Comparison]:
    with threadpool_limits(1):
        for minutes in (5, 60):
            yield from _compare(minutes)


def _compare(minutes: int) -> Iterator[Comparison]:
    t = np.arange(minutes * 600) / 10
    speed, gap = 20 + 3 * np.sin(t / 7), 30 + 6 * np.sin(t / 7) + 3 * np.sin(t / 19)
    run = Run(gap, speed, speed + np.gradient(gap) * 10)
    follower, trip = Follower("Ada", [run], []), run.as_trip("Ada")
    ours, theirs = in_turns(lambda: learn(follower), lambda: fit_idm([run]))
    work = f"Fit a controller to {minutes} min of following, by radar"
    yield Comparison(work, ours, "IDM by SciPy's least_squares", theirs)
    model = learn(follower)
    assert model is not None
    models, examples = {"cruise": CruiseModel({"Ada": model})}, paper_examples([run])
    peer = hpelm.ELM(2, 1)
    peer.add_neurons(8, "sigm")
    peer.train(examples[:, :2], examples[:, 2:], "r")
    # A controller's next step depends on its last, so the peer too is asked step by step.
    ours, theirs = in_turns(
        lambda: decide_trip(trip, [Cruise()], models),
        lambda: [peer.predict(row[None, :2]) for row in examples],
    )
    work = f"Cruise advice for {minutes} min, with tracking, learning and safety limits"
    yield Comparison(work, ours, "hpelm, the bare 2-8-1 network a step at a time", theirs)
