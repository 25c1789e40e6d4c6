"""The OS-ELM beside hpelm: an update with its solve, and the classifier's prediction.

Those are the eight cases. Further rows give the same updates through the scikit-learn estimator,
and the bare BLAS and LAPACK calls of a fresh solution: no code on this BLAS does that in less.
"""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from statistics import geometric_mean

import hpelm
import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits
from timing import Comparison, Figure, in_turns

from driveprint.learning.elm import InputScale, RandomLayer
from driveprint.learning.estimators import OSELMClassifier
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import OSELM

TOPOLOGIES = ((8, 32, 11), (64, 512, 11))
CHUNK_ROWS = (1, 32, 400)
ROWS = 10_000
# Timing several updates at once charges each side for work that it does only now and then.
UPDATES = 70
ESTIMATOR, BLAS_ALONE = ", by OSELMClassifier", ", the BLAS's calls alone"


def measure() -> Iterator[Comparison | Figure]:
    with threadpool_limits(1):
        rows = [row for topology in TOPOLOGIES for row in _compare(*topology)]
    yield from rows
    leads = [row.peer / row.ours for row in rows if not row.work.endswith((ESTIMATOR, BLAS_ALONE))]
    for name, lead in (("geometric mean", geometric_mean(leads)), ("least", min(leads))):
        yield Figure(f"OS-ELM against hpelm, {name} of {len(leads)} cases", lead, "times")


def _compare(inputs: int, neurons: int, classes: int) -> Iterator[Comparison]:
    chance = np.random.default_rng(0)
    x, labels = chance.standard_normal((ROWS, inputs)), chance.integers(classes, size=ROWS)
    one_hot = np.eye(classes)[labels]
    ours = OSELMClassifier(neurons).fit(x, labels)
    layer, scaled = RandomLayer.draw(inputs, neurons, seed=0), InputScale.of(x).apply(x)
    elm = OSELM(NormalEquations.empty(neurons, classes), ours.ridge)
    elm.learn(layer.activate(scaled), one_hot)
    peer = hpelm.ELM(inputs, classes, norm=ours.ridge)
    peer.add_neurons(
        neurons,
        "sigm",
        chance.standard_normal((inputs, neurons)) / np.sqrt(inputs),
        chance.standard_normal(neurons),
    )
    peer.add_data(x, one_hot)

    def update_ours(chunks: list[slice]) -> None:
        """As in the apps, and in hpelm, the inputs are scaled already."""
        for chunk in chunks:
            elm.learn(layer.activate(scaled[chunk]), one_hot[chunk])
            elm.output_layer()

    def update_classifier(chunks: list[slice]) -> None:
        for chunk in chunks:
            ours.partial_fit(x[chunk], labels[chunk]).output_layer()

    design = np.column_stack((np.ones(ROWS), layer.activate(scaled)))
    gram = np.asfortranarray(design.T @ design + ours.ridge * np.eye(neurons + 1))
    cross = np.asfortranarray(one_hot.T @ design)

    def call_blas(chunks: list[slice]) -> None:
        """Nothing is checked or converted: the sums take in one prepared chunk each time."""
        h, t = (np.asfortranarray(table[chunks[0]]) for table in (design, one_hot))
        for chunk in chunks:
            layer.activate(scaled[chunk])
            blas.dsyrk(1.0, h, 1.0, gram, 1, 1, 1)
            blas.dgemm(1.0, t, h, 1.0, cross, 1, 0, 1)
            lapack.dposv(gram, cross.T, 1)

    def update_peer(chunks: list[slice]) -> None:
        for chunk in chunks:
            peer.add_data(x[chunk], one_hot[chunk])
            peer.nnet.solve()

    name = f"OS-ELM {inputs}-{neurons}-{classes}"
    for rows in CHUNK_ROWS:
        starts = cycle(range(0, ROWS - rows, rows))
        chunks = [slice(start := next(starts), start + rows) for _ in range(UPDATES)]
        ways = {"": update_ours, ESTIMATOR: update_classifier}
        if rows >= neurons / 2:  # With fewer, updating the last solution is far less work.
            ways[BLAS_ALONE] = call_blas
        for way, update in ways.items():
            own_s, peer_s = in_turns(partial(update, chunks), partial(update_peer, chunks))
            work = f"{name}, update and solve, chunk of {rows}{way}"
            yield Comparison(work, own_s / UPDATES, "hpelm", peer_s / UPDATES)
    own_s, peer_s = in_turns(lambda: ours.predict(x), lambda: peer.predict(x).argmax(axis=1))
    yield Comparison(f"{name}, predict {ROWS:,} rows", own_s, "hpelm", peer_s)
