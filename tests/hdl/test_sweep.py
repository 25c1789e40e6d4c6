import numpy as np
import pytest

from driveprint.evaluation.splits import comparable
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import Network
from driveprint.recordings.datasets import DatasetError, load_dataset
from driveprint.training.labelled_trips import load_labelled
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_inputs, random_network
from driveprint_hdl.sweep.folds import identity_fold_tests, state_fold_tests
from driveprint_hdl.sweep.word_lengths import WORDS, Score, in_floating_point, narrowed, sweep

NETWORK, INPUTS = random_network(SHIPPED, Topology(6, 40, 5)), random_inputs(SHIPPED, 500, 6)


def error(outputs):
    exact = NETWORK.evaluate(INPUTS)
    return np.std(outputs - exact) / np.std(exact)


@pytest.mark.parametrize("word", WORDS)
def test_each_two_bits_cut_the_error_about_fourfold_until_the_shipped_length(word):
    errors = [error(narrowed(bits, [word], 16, NETWORK, INPUTS)) for bits in (4, 6, 8, 19)]
    assert 2.5 < errors[0] / errors[1] < 6
    assert 2.5 < errors[1] / errors[2] < 6
    assert errors[3] == 0


def test_floating_point_is_close_to_the_table_but_not_the_same():
    assert 0 < error(in_floating_point(NETWORK, INPUTS)) < 0.005


def test_a_sweep_pools_its_folds():
    def agreement(evaluate):
        same = evaluate(NETWORK, INPUTS).argmax(axis=1) == NETWORK.evaluate(INPUTS).argmax(axis=1)
        return Score(same.sum(), len(same))

    found = sweep([agreement, lambda _: Score(0, 500)])
    assert (found.answers, found.shipped) == (1000, 0.5)
    assert found.narrowed[4]["all"] < found.narrowed[8]["all"] <= found.narrowed[16]["all"]
    with pytest.raises(DatasetError, match="no held-out driving"):
        sweep([])


def fold_tests_of(app, real_data):
    if app == "identity":
        return identity_fold_tests(comparable(load_dataset(real_data / "kia")))
    return state_fold_tests(load_labelled(real_data / "uah"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("app", "published"),
    [("identity", [26.3, 56.9, 74.5, 76.3, 76.5]), ("state", [88.2, 89.1, 89.1, 89.2, 89.2])],
)
def test_shorter_words_cost_what_is_published(app, published, real_data):
    found = sweep(fold_tests_of(app, real_data))
    measured = [*(found.narrowed[bits]["all"] for bits in (4, 6, 8, 10)), found.shipped]
    assert [100 * share for share in measured] == pytest.approx(published, abs=2)


@pytest.mark.slow
@pytest.mark.parametrize("app", ["identity", "state"])
def test_the_shipped_core_is_within_half_a_point_of_floating_point(app, real_data, monkeypatch):
    """Here the reference is not even given the fitted model's rounded output weights."""

    def accuracy(evaluate):
        fold_tests = fold_tests_of(app, real_data)
        right, total = np.sum([fold_test(evaluate) for fold_test in fold_tests], axis=0)
        return right / total

    shipped = accuracy(Network.evaluate)
    monkeypatch.setattr(quantize_weights, "__defaults__", (28,))
    floating = accuracy(in_floating_point)
    print(f"{app}: shipped {shipped:.2%}, floating point {floating:.2%}")
    assert shipped > 0.5
    assert abs(shipped - floating) <= 0.005
