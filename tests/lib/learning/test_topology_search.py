import random
from itertools import combinations

from driveprint.learning.topology_search import Budget, Topology, pareto_front, search

WORTH = {2: 0.3, 7: 0.2, 11: 0.1}


def errors_of(topologies):
    """Three features help, each other one harms a little, and neurons help up to four."""
    return [
        0.9 - sum(WORTH.get(place, -0.01) for place in features) * min(neurons, 4) / 4
        for features, neurons in topologies
    ]


def test_it_finds_the_true_front_in_a_small_share_of_the_space():
    tried = search(errors_of, 16, Budget(most_neurons=12, population=60, generations=120))
    subsets = [subset for size in (1, 2, 3) for subset in combinations(WORTH, size)]
    space = [Topology(subset, neurons) for subset in subsets for neurons in range(1, 13)]
    assert pareto_front(tried) == pareto_front(dict(zip(space, errors_of(space), strict=True)))
    assert len(tried) < 0.01 * 12 * 2**16


def test_a_seed_fixes_the_search_whoever_else_draws_random_numbers():
    def while_drawing(topologies):
        random.random()
        return errors_of(topologies)

    first, other = (search(errors_of, 16, Budget(8, 20, 3, seed)) for seed in (1, 2))
    assert search(while_drawing, 16, Budget(8, 20, 3, 1)) == first != other


def test_nothing_is_tried_twice_even_once_all_has_been():
    asked = []
    search(lambda new: asked.extend(new) or errors_of(new), 3, Budget(2, 10, 30))
    assert len(asked) == len(set(asked)) == 7 * 2


def test_the_front_keeps_one_of_equals_and_none_that_is_bettered():
    best, twin, small = Topology((0, 1), 9), Topology((0, 2), 9), Topology((0,), 3)
    errors = {twin: 0.1, best: 0.1, small: 0.5, Topology((0,), 4): 0.5, Topology((1, 2), 3): 0.6}
    assert pareto_front(errors) == [best, small]
