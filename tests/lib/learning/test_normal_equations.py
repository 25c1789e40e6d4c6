import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from driveprint.learning.errors import LearningError
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import solve_balanced, solve_ridge

H = np.random.default_rng(0).integers(-511, 512, (200, 6), dtype=np.int16)
T = np.random.default_rng(1).integers(-5, 5, (200, 2))


def sums(h, t=None):
    equations = NormalEquations.empty(h.shape[1], 0 if t is None else t.shape[1])
    equations.add(h, t)
    return equations


def by_scikit_learn(h, t, ridge, weights):
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    z = StandardScaler().fit(h, sample_weight=weights).transform(h.astype(float))
    return Ridge(ridge * weights.sum()).fit(z, t, sample_weight=weights).predict(z)


@given(st.lists(st.integers(0, 200)).map(sorted))
def test_integer_sums_do_not_depend_on_chunks_or_order(cuts):
    equations = NormalEquations.empty(6, 2)
    for rows in reversed(np.split(np.arange(200), cuts)):
        equations.add(H[rows], T[rows])
    assert_equal(vars(equations), vars(sums(H, T)))


def test_merging_weighting_and_selecting_act_as_on_the_rows():
    rows = np.r_[0:200, 50:200]
    combined = (sums(H[:50], T[:50]) + sums(H[50:], T[50:]).weighted(2)).select([4, 1])
    assert_equal(vars(combined), vars(sums(H[rows][:, [4, 1]], T[rows])))


def test_the_ridge_is_standardised_and_spares_the_intercept():
    expected = by_scikit_learn(H, T + 100, 0.3, np.ones(200))
    assert_allclose(solve_ridge(sums(H, T + 100), 0.3).predict(H), expected)


def test_balanced_classes_weigh_the_same():
    rare = np.arange(200) < 20
    expected = by_scikit_learn(H, np.c_[rare, ~rare], 0.03, np.where(rare, 9.0, 1.0))
    assert_allclose(solve_balanced([sums(H[rare]), sums(H[~rare])], 0.03).predict(H), expected)


@pytest.mark.parametrize("constant", [0, 0.1, 12345.678])
def test_a_constant_feature_gets_no_weight(constant):
    model = solve_ridge(sums(np.c_[H, np.full(200, constant)], T), 1e-6)
    assert not model.weights[-1].any()


@pytest.mark.parametrize(
    ("h", "t"),
    [
        ([[np.nan] * 6], [[0, 0]]),
        ([[1e200] * 6], [[0, 0]]),
        ([[0] * 6], [[np.inf, 0]]),
        ([[0] * 5], [[0, 0]]),
        ([[0] * 6], None),
    ],
)
def test_bad_rows_never_reach_the_sums(h, t):
    equations = sums(H, T)
    with pytest.raises(LearningError):
        equations.add(h, t)
    assert_equal(vars(equations), vars(sums(H, T)))


def test_a_class_without_rows_is_refused():
    with pytest.raises(LearningError, match="nothing to learn"):
        solve_balanced([sums(H), sums(H[:0])], 0.1)


def test_scipy_is_not_loaded_until_a_solve():
    modules = "driveprint.learning.normal_equations, driveprint.learning.fixed_point"
    check = f"import sys, {modules}; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
