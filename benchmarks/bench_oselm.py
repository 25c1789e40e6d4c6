"""The OS-ELM beside hpelm: an update with its solve, and the classifier's prediction."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

import hpelm
import numpy as np
from threadpoolctl import threadpool_limits
from timing import Comparison, in_turns

from driveprint.learning.elm import InputScale, RandomLayer
from driveprint.learning.estimators import OSELMClassifier
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import OSELM

TOPOLOGIES = ((8, 32, 11), (64, 512, 11))
CHUNK_ROWS = (1, 32, 400)
ROWS = 10_000
# Timing several updates at once charges each side for work that it does only now and then.
UPDATES = 70


def measure() -> Iterator[Comparison]:
    with threadpool_limits(1):
        for topology in TOPOLOGIES:
            yield from _compare(*topology)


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

    def update_peer(chunks: list[slice]) -> None:
        for chunk in chunks:
            peer.add_data(x[chunk], one_hot[chunk])
            peer.nnet.solve()

    name = f"OS-ELM {inputs}-{neurons}-{classes}"
    for rows in CHUNK_ROWS:
        starts = cycle(range(0, ROWS - rows, rows))
        chunks = [slice(start := next(starts), start + rows) for _ in range(UPDATES)]
        for update, through in ((update_ours, ""), (update_classifier, ", by OSELMClassifier")):
            own_s, peer_s = in_turns(partial(update, chunks), partial(update_peer, chunks))
            work = f"{name}, update and solve, chunk of {rows}{through}"
            yield Comparison(work, own_s / UPDATES, "hpelm", peer_s / UPDATES)
    own_s, peer_s = in_turns(lambda: ours.predict(x), lambda: peer.predict(x).argmax(axis=1))
    yield Comparison(f"{name}, predict {ROWS:,} rows", own_s, "hpelm", peer_s)
