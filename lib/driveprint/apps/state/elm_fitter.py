"""The default model: an OS-ELM with direct links from its inputs to its outputs.

It has a submodel for each choice of the intermittent signals, which leaves out the inputs and
neurons that need the others. So losing the camera loses only what the camera showed.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import INTERMITTENT, UNIT, columns_of, seen_bits
from driveprint.apps.state.model import (
    EVERYONE,
    STATES,
    ElmSubmodel,
    NormalScores,
    State,
    Submodel,
    Submodels,
)
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.sources import LEAST_S, Sources, StateSeconds, best_sources
from driveprint.apps.state.training_set import Sample
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer, Network
from driveprint.learning.normal_equations import LinearModel, NormalEquations
from driveprint.learning.oselm import solve_balanced

# The constants were chosen on UAH-DriveSet.
_INPUTS_PER_NEURON = 3
_SHIFT = 1
"""A sum of one `UNIT` then moves the sigmoid's argument by 1."""
_NOISE = UNIT / 8
"""As if each feature were this uncertain, so that one which hardly varied earns no huge weight."""
_NEURON_NOISE = 0.5
"""Of a neuron's own variance. The direct links then carry what they can, and generalise better."""

_Sums = Mapping[tuple[str, State, Sources], NormalEquations]
"""By driver, state, and the intermittent signals that the trips record."""


def fit_elms(
    samples: Sequence[Sample],
    states: Sequence[State],
    sources: Sequence[str],
    settings: StateSettings,
) -> Submodels:
    """Submodels for everyone, and for each driver with labels, in which theirs weigh more."""
    fitter = _Fitter(states, sources, settings)
    sums = fitter.sums(samples)
    submodels = {EVERYONE: fitter.submodels(sums)}
    seconds = dict.fromkeys(sorted(sample.driver for sample in samples), 0)
    for sample in samples:
        seconds[sample.driver] += sample.seconds
    weight = settings.personal_weight
    for driver, own_s in seconds.items():
        if driver != EVERYONE and weight > 1 and len(seconds) > 1 and own_s >= LEAST_S:
            leaning = {key: own.weighted(weight) for key, own in sums.items() if key[0] == driver}
            submodels[driver] = fitter.submodels(sums, leaning)
    return submodels


class _Fitter:
    def __init__(
        self, states: Sequence[State], sources: Sequence[str], settings: StateSettings
    ) -> None:
        self._states = states
        self._settings = settings
        self._seen_mask = seen_bits(sources)
        self._columns = columns_of(sources)
        self._hidden = _hidden_layer(len(self._columns), settings.neurons, settings.seed)
        self._features = settings.neurons + len(self._columns)

    def sums(self, samples: Sequence[Sample]) -> _Sums:
        """They are whole numbers, and so the same in any order."""
        parts = defaultdict(list)
        for sample in samples:
            inputs, own = sample.rows[:, self._columns], NormalEquations.empty(self._features)
            own.add(np.hstack((self._hidden.activate(inputs), inputs)))
            key = sample.driver, sample.state, sample.sources.intersection(INTERMITTENT)
            parts[key].append(own.weighted(sample.seconds_per_row))
        ordered = sorted(parts, key=lambda key: (*key[:2], sorted(key[2])))
        return {key: reduce(add, parts[key]) for key in ordered}

    def submodels(self, sums: _Sums, in_place: _Sums | None = None) -> dict[int, Submodel]:
        """One for each value of `SEEN`, with some of the sums replaced by those `in_place`."""
        weighted = {**sums, **(in_place or {})}
        fitted: dict[Sources, Submodel] = {}
        by_seen = {}
        for seen in (bits for bits in range(self._seen_mask + 1) if not bits & ~self._seen_mask):
            used = _best_intermittent(sums, seen)
            if used not in fitted:
                serving = [(key[1], own) for key, own in weighted.items() if key[2] >= used]
                classes = [
                    reduce(add, (own for s, own in serving if s == state)) for state in self._states
                ]
                fitted[used] = self._solve(classes, used)
            by_seen[seen] = fitted[used]
        return by_seen

    def _solve(self, classes: Sequence[NormalEquations], intermittent: Sources) -> Submodel:
        kept = self._features_for(intermittent)
        noisy = [self._with_noise(sums).select(kept) for sums in classes]
        solved = solve_balanced(noisy, self._settings.ridge)
        outputs = np.array([STATES.index(state) for state in self._states])
        fitted = LinearModel(np.zeros((self._features, len(STATES))), np.zeros(len(STATES)))
        fitted.weights[np.ix_(kept, outputs)] = solved.weights
        fitted.intercepts[outputs] = solved.intercepts

        weights, shift = quantize_weights(fitted.weights)
        output_weights, direct_weights = np.split(weights, [self._settings.neurons])
        intercepts = np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64)
        usual = _normal_scores(fitted, classes[self._states.index("normal")])
        network = Network(self._hidden, output_weights)
        return ElmSubmodel(network, direct_weights, intercepts, shift, usual)

    def _with_noise(self, sums: NormalEquations) -> NormalEquations:
        variances = sums.gram.diagonal() / sums.count - (sums.feature_sums / sums.count) ** 2
        variances[self._settings.neurons :] = 0
        noise = sums.count * (_NOISE**2 + _NEURON_NOISE * variances)
        return replace(sums, gram=sums.gram + np.diag(noise))

    def _features_for(self, intermittent: Sources) -> NDArray[np.intp]:
        """The neurons and direct links that need no other intermittent signal."""
        lost = np.isin(self._columns, columns_of(set(INTERMITTENT) - intermittent))
        return np.flatnonzero(~np.concatenate((self._hidden.weights[lost].any(axis=0), lost)))


def _best_intermittent(sums: _Sums, seen: int) -> Sources:
    """Which of the signals in `seen` a submodel should use, given the trips that record each."""
    labelled: dict[Sources, StateSeconds] = defaultdict(StateSeconds)
    for (_, state, recorded), own in sums.items():
        labelled[frozenset(s for s in recorded if seen_bits([s]) & seen)][state] += int(own.count)
    return best_sources(labelled) or frozenset()


def _normal_scores(fitted: LinearModel, normal: NormalEquations) -> NormalScores:
    """The scores are linear in the features, so the sums give their mean and deviation."""
    means = normal.feature_sums @ fitted.weights / normal.count
    squares = (normal.gram @ fitted.weights * fitted.weights).sum(axis=0) / normal.count
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    rows = (means + fitted.intercepts, deviations)
    return NormalScores(*(tuple(row.round(4).tolist()) for row in rows))


def _hidden_layer(inputs: int, neurons: int, seed: int) -> HiddenLayer:
    """Each neuron weighs a few cues against each other, such as weaving against a winding road."""
    random = np.random.default_rng(seed)
    chosen = random.random((inputs, neurons)).argsort(axis=0) < _INPUTS_PER_NEURON
    weights = np.where(chosen, random.choice((-1, 1), chosen.shape), 0)
    biases = random.normal(0, UNIT, neurons).round()
    return HiddenLayer(weights.astype(np.int16), biases.astype(np.int32), _SHIFT)
