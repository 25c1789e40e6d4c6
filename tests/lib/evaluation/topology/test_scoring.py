import numpy as np
import pytest

from driveprint.apps.identity.paper_inputs import FEATURES
from driveprint.apps.identity.paper_model import hidden_layer
from driveprint.evaluation.topology.scoring import DriverWindows, Scorer
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import solve_balanced
from driveprint.learning.topology_search import Topology

DRIVERS = 3


@pytest.fixture(scope="module")
def parts():
    """Of unequal lengths, with saturated inputs, a constant last one, and a short last fold."""
    random = np.random.default_rng(0)
    habits = random.normal(0, 120, (DRIVERS, len(FEATURES)))
    made = []
    for driver, fold in [*np.ndindex(DRIVERS, 2), (1, 2)]:
        inputs = random.normal(habits[driver], 300, (random.integers(80, 300), len(FEATURES)))
        inputs[:, -1] = 0
        made.append(DriverWindows(driver, fold, inputs.clip(-511, 511).astype(np.int16)))
    return made


def refitted_error(parts, topology):
    columns = list(topology.features)
    hidden = hidden_layer([FEATURES[place] for place in columns], topology.neurons, seed=5)
    wrong = [[] for _ in range(DRIVERS)]
    for tested in parts:
        classes = [NormalEquations.empty(topology.neurons) for _ in range(DRIVERS)]
        for part in parts:
            if part.fold != tested.fold:
                classes[part.driver].add(hidden.activate(part.inputs[:, columns]))
        weights, shift = quantize_weights(solve_balanced(classes, 0.001).weights, 10)
        means = np.mean([sums.feature_sums / sums.count for sums in classes], axis=0)
        intercepts = np.rint(2.0**shift / DRIVERS - means @ weights)
        outputs = hidden.activate(tested.inputs[:, columns]).astype(int) @ weights + intercepts
        wrong[tested.driver] += list(outputs.argmax(axis=1) != tested.driver)
    return np.mean([np.mean(own) for own in wrong])


def test_shared_sums_give_the_errors_of_fitting_each_network_anew(parts):
    subsets = (4,), (0, 9, 30), tuple(range(len(FEATURES)))
    topologies = [Topology(subset, neurons) for neurons in (20, 2, 64) for subset in subsets]
    expected = [refitted_error(parts, topology) for topology in topologies]
    assert Scorer(parts, FEATURES, seed=5)(topologies) == pytest.approx(expected, abs=1e-8)


def test_a_network_that_tells_nothing_gets_no_credit(parts):
    assert Scorer(parts, FEATURES, seed=5)([Topology((len(FEATURES) - 1,), 4)]) == [1]
