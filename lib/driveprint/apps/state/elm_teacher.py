"""The default model: an online sequential ELM with direct links from its inputs.

One set of sums gives an expert for each choice of the intermittent signals, by leaving out the
inputs and neurons that need the others. So a lost camera costs what it knew, and nothing more.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import INTERMITTENT, UNIT, columns_of
from driveprint.apps.state.extractor import Rows
from driveprint.apps.state.learner import LEAST_S
from driveprint.apps.state.model import EVERYONE, STATES, Calm, ElmExpert, Expert, State
from driveprint.apps.state.settings import StateSettings
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer, Network
from driveprint.learning.normal_equations import LinearModel, NormalEquations
from driveprint.learning.oselm import solve_balanced

_INPUTS_PER_NEURON = 3
_SHIFT = 1
"""A sum of one `UNIT` then moves the sigmoid's argument by 1."""
_NOISE = UNIT / 8
"""As if each feature were this uncertain, so that one which hardly varied earns no huge weight."""
_NEURON_NOISE = 0.5
"""Of a neuron's own variance. The direct links then carry what they can, and carry over better."""


class ElmTeacher:
    def __init__(self, sources: tuple[str, ...], settings: StateSettings) -> None:
        self._sources = sources
        self._settings = settings
        self._columns = columns_of(sources)
        self._hidden = _hidden_layer(len(self._columns), settings.neurons, settings.seed)
        self._empty = NormalEquations.empty(settings.neurons + len(self._columns))
        self._sums: dict[str, dict[State, NormalEquations]] = defaultdict(dict)
        self.seen_mask = sum(1 << bit for bit, name in enumerate(INTERMITTENT) if name in sources)

    def add(self, driver: str, state: State, rows: Rows) -> None:
        inputs = rows[:, self._columns]
        own = self._sums[driver]
        if state not in own:
            own[state] = self._empty.weighted(1)
        own[state].add(np.hstack((self._hidden.activate(inputs), inputs)))

    def experts(self, states: Sequence[State]) -> dict[str, dict[int, Expert]]:
        def sums(driver: str, state: State) -> NormalEquations:
            return self._sums[driver].get(state, self._empty)

        generic = [reduce(add, (sums(driver, state) for driver in self._sums)) for state in states]
        experts = {EVERYONE: dict(self._fit(states, generic))}
        extra = self._settings.personal_weight - 1
        for driver in sorted(self._sums.keys() - {EVERYONE}):
            own = [sums(driver, state) for state in states]
            has_others = any(a.count < b.count for a, b in zip(own, generic, strict=True))
            if extra and has_others and sum(part.count for part in own) >= LEAST_S:
                leaning = [a + b.weighted(extra) for a, b in zip(generic, own, strict=True)]
                experts[driver] = dict(self._fit(states, leaning))
        return experts

    def _fit(
        self, states: Sequence[State], classes: Sequence[NormalEquations]
    ) -> Iterator[tuple[int, Expert]]:
        outputs = np.array([STATES.index(state) for state in states])
        noisy = [self._with_noise(sums) for sums in classes]
        for seen in (bits for bits in range(self.seen_mask + 1) if not bits & ~self.seen_mask):
            kept = self._features_for(seen)
            solved = solve_balanced([sums.select(kept) for sums in noisy], self._settings.ridge)
            fitted = LinearModel(
                np.zeros((len(self._empty.gram), len(STATES))), np.zeros(len(STATES))
            )
            fitted.weights[np.ix_(kept, outputs)] = solved.weights
            fitted.intercepts[outputs] = solved.intercepts
            yield seen, self._quantized(fitted, _calm(fitted, classes[states.index("normal")]))

    def _with_noise(self, sums: NormalEquations) -> NormalEquations:
        variances = sums.gram.diagonal() / sums.count - (sums.feature_sums / sums.count) ** 2
        variances[self._settings.neurons :] = 0
        noise = sums.count * (_NOISE**2 + _NEURON_NOISE * variances)
        return replace(sums, gram=sums.gram + np.diag(noise))

    def _features_for(self, seen: int) -> NDArray[np.intp]:
        unseen = [name for bit, name in enumerate(INTERMITTENT) if not seen >> bit & 1]
        lost = np.isin(self._columns, columns_of(unseen))
        return np.flatnonzero(~np.concatenate((self._hidden.weights[lost].any(axis=0), lost)))

    def _quantized(self, fitted: LinearModel, calm: Calm) -> ElmExpert:
        weights, shift = quantize_weights(fitted.weights)
        output_weights, direct_weights = np.split(weights, [self._settings.neurons])
        intercepts = np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64)
        network = Network(self._hidden, output_weights)
        return ElmExpert(network, direct_weights, intercepts, shift, calm)


def _calm(fitted: LinearModel, normal: NormalEquations) -> Calm:
    """The scores are linear in the features, so the sums give their mean and deviation."""
    means = normal.feature_sums @ fitted.weights / normal.count
    squares = (normal.gram @ fitted.weights * fitted.weights).sum(axis=0) / normal.count
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    return Calm(*(tuple(row.round(4).tolist()) for row in (means + fitted.intercepts, deviations)))


def _hidden_layer(inputs: int, neurons: int, seed: int) -> HiddenLayer:
    """Each neuron weighs a few cues against each other, such as weaving against a winding road."""
    random = np.random.default_rng(seed)
    chosen = random.random((inputs, neurons)).argsort(axis=0) < _INPUTS_PER_NEURON
    weights = np.where(chosen, random.choice((-1, 1), chosen.shape), 0)
    biases = random.normal(0, UNIT, neurons).round()
    return HiddenLayer(weights.astype(np.int16), biases.astype(np.int32), _SHIFT)
