import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from driveprint.codec import decode, encode
from driveprint.learning.normal_equations import NormalEquations, leave_one_out_errors
from driveprint.learning.oselm import OSELM

H = np.random.default_rng(0).normal(size=(90, 24))
T = np.random.default_rng(1).normal(size=(90, 2))


def stored(rows):
    sums = NormalEquations.empty(24, 2)
    sums.add(H[rows], T[rows])
    return decode(encode(sums), NormalEquations)


def batch(weights):
    from sklearn.linear_model import Ridge

    return Ridge(0.5).fit(H, T, sample_weight=weights).predict(H)


@given(st.integers(1, 5), st.sampled_from([1.0, 0.25, 6.0]))
def test_stored_sums_then_new_rows_give_the_weighted_batch(size, weight):
    elm = OSELM(stored(slice(0, 20)) + stored(slice(20, 60)), 0.5)
    for start in range(60, 90, size):
        elm.output_layer()
        elm.learn(H[start : start + size], T[start : start + size], weight)
    assert_allclose(elm.output_layer().predict(H), batch([1] * 60 + [weight] * 30), atol=1e-9)


def test_fading_lightens_the_earlier_rows():
    elm = OSELM(stored(slice(0, 30)), 0.5)
    elm.learn(H[30:60], T[30:60])
    elm.fade(0.1)
    elm.learn(H[60:], T[60:])
    assert_allclose(elm.output_layer().predict(H), batch(np.repeat([0.1, 0.1, 1], 30)), atol=1e-9)


@pytest.mark.parametrize("count", [10, 90], ids=["fewer rows than features", "more"])
def test_leave_one_out_errors_are_those_of_a_fit_without_the_row(count):
    errors = leave_one_out_errors(H[:count], T[:count, 0], np.array([3, 0.5]))
    others = (np.arange(90) != 7) & (np.arange(90) < count)
    assert_allclose(errors[7, 1], (T - batch(others))[7, 0])
