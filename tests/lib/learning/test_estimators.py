import copy
import subprocess
import sys

import joblib
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from driveprint.learning.elm import solve_batch
from driveprint.learning.estimators import OSELMClassifier, OSELMRegressor
from driveprint.learning.scaled_elm import CALIBRATION_ROWS

chunk_sizes = st.lists(st.sampled_from([1, 1, 2, 3, 7, 40, 300]), min_size=1, max_size=6)


def table(rows, seed=0):
    """Inputs in wildly different units, two smooth targets, and three classes."""
    z = np.random.default_rng(seed).uniform(-2, 2, (rows, 3))
    targets = np.column_stack((np.sin(2 * z[:, 0]) + z[:, 1], z[:, 1] * z[:, 2]))
    labels = np.array(["inner", "middle", "outer"])[np.digitize(np.hypot(*z.T[:2]), [1.2, 1.8])]
    return z * [1e-3, 1, 1e5] + [0, 50, 3e6], targets, labels


def learn_in_chunks(model, x, y, sizes):
    cuts = np.cumsum(np.resize(sizes, len(x)))
    for rows in np.split(np.arange(len(x)), cuts[cuts < len(x)]):
        model.partial_fit(x[rows], y[rows]).output_layer()
    return model


def assert_same_layer(layer, expected):
    assert_allclose(layer.weights, expected.weights, rtol=0, atol=1e-8)
    assert_allclose(layer.intercepts, expected.intercepts, rtol=0, atol=1e-8)


@settings(max_examples=15)
@given(chunk_sizes, st.integers(1, 300), st.sampled_from([1, 8, 64]))
def test_any_chunking_gives_the_batch_solution(sizes, rows, neurons):
    x, y, _ = table(rows)
    model = learn_in_chunks(OSELMRegressor(neurons), x, y, sizes)
    batch = OSELMRegressor(neurons).fit(x, y)
    assert_same_layer(model.output_layer(), solve_batch(batch.transform(x), y, batch.ridge))
    assert_allclose(model.predict(x), batch.predict(x), rtol=0, atol=1e-8)


@pytest.mark.parametrize("inputs", [1, 2, 15, 64, 1000])
def test_a_row_has_the_same_activations_alone_and_in_a_batch(inputs):
    x = np.random.default_rng(inputs).standard_t(2, (300, inputs))
    model = OSELMRegressor().fit(x[:64], x[:64, 0])
    assert_array_equal([model.transform(row[None])[0] for row in x], model.transform(x))


def test_an_input_beyond_float32_is_only_far():
    model = OSELMRegressor().fit([[0, 0], [1, 2]], [0, 1])
    assert np.isfinite(model.predict([[1e100, -1e100]])).all()


@settings(max_examples=10)
@given(chunk_sizes)
def test_classes_may_arrive_in_any_chunk(sizes):
    x, _, labels = table(400)
    order = np.argsort(labels)[::-1]
    model = learn_in_chunks(OSELMClassifier(48), x[order], labels[order], sizes)
    batch = OSELMClassifier(48).fit(x[order], labels[order])
    assert list(model.classes_) == ["inner", "middle", "outer"]
    assert_same_layer(model.output_layer(), batch.output_layer())


@given(chunk_sizes)
def test_updates_follow_equation_10_to_the_letter(sizes):
    x, y, _ = table(CALIBRATION_ROWS + sum(sizes))
    start = CALIBRATION_ROWS
    model = OSELMRegressor(64).fit(x[:start], y[:start])
    model.output_layer()
    h = np.column_stack((model.transform(x), np.ones(len(x))))
    k = h[:start].T @ h[:start] + np.diag([model.ridge] * 64 + [0])
    b = np.linalg.inv(k) @ h[:start].T @ y[:start]
    for size in sizes:
        new = slice(start, start := start + size)
        k += h[new].T @ h[new]
        b += np.linalg.inv(k) @ h[new].T @ (y[new] - h[new] @ b)
        assert_allclose(np.vstack(model.partial_fit(x[new], y[new]).output_layer()), b, atol=1e-8)


@pytest.mark.slow
def test_a_long_parked_stretch_then_driving_row_by_row_stays_exact():
    x, y, _ = table(9000)
    x[500:6000], y[500:6000] = x[500], y[500]
    model = learn_in_chunks(OSELMRegressor(), x, y, [1])
    assert_same_layer(model.output_layer(), solve_batch(model.transform(x), y, model.ridge))


def test_without_a_ridge_the_batch_solution_is_the_pseudoinverse():
    h, t = np.hsplit(np.random.default_rng(0).normal(size=(40, 9)), [7])
    expected = np.linalg.pinv(np.column_stack((h, np.ones(40)))) @ t
    assert_allclose(np.vstack(solve_batch(h, t)), expected)


def test_unscaled_inputs_and_targets_are_learned():
    (x, y, labels), (new_x, new_y, new_labels) = table(2000), table(500, seed=1)
    assert OSELMRegressor().fit(x, 1e6 + y).score(new_x, 1e6 + new_y) > 0.98
    assert OSELMClassifier().fit(x, labels).score(new_x, new_labels) > 0.88


def test_an_input_that_first_moves_after_calibration_is_learned():
    x = np.random.default_rng(0).uniform(0, 30, (3 * CALIBRATION_ROWS, 2))
    x[:CALIBRATION_ROWS, 0] = 0
    assert OSELMRegressor().fit(x, x[:, 0]).score(x, x[:, 0]) > 0.95


def test_large_batches_are_labelled_as_in_float64_even_on_the_boundary():
    model = OSELMClassifier().fit([[-1], [-2], [1], [2]], [0, 0, 1, 1])
    low, high = -1.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (low, middle) if model.predict([[middle]])[0] else (middle, high)
    x = np.concatenate((np.linspace(-1e-7, 1e-7, 500) + low, np.linspace(-2, 2, 500)))[:, None]
    assert_array_equal(model.predict(x), model.outputs(x).argmax(axis=1))


def test_the_callers_buffers_may_be_reused():
    x, y, _ = table(100)
    model, row, target = OSELMRegressor(), np.empty((1, 3)), np.empty((1, 2))
    for place in range(100):
        row[:], target[:] = x[place], y[place]
        model.partial_fit(row, target)
        if place % 5 == 0:
            model.output_layer()
    assert_same_layer(model.output_layer(), OSELMRegressor().fit(x, y).output_layer())


def test_predictions_keep_the_kind_of_the_targets():
    x = [[0.0], [1.0]]
    assert OSELMRegressor().fit(x, [1, 2]).predict(x).shape == (2,)
    assert OSELMRegressor().fit(x, [[1], [2]]).predict(x).shape == (2, 1)
    for labels in ([True, False], [7, -3], ["Zoë", "007"]):
        assert OSELMClassifier().fit(x, labels).predict(x).tolist() == labels
    declared = OSELMClassifier().partial_fit(x, [3, 1], classes=[1, 2, 3])
    assert declared.outputs(x).shape == (2, 3)


@pytest.mark.parametrize("kind", [OSELMClassifier, OSELMRegressor])
@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([[1, np.nan]], [9], "NaN"),
        ([[1, 1e200]], [9], "huge"),
        ([[1, 2, 3]], [9], "3 features"),
        ([1, 2], [9], "2D array"),
        ([["a", "b"]], [9], "string"),
        ([[1, 2]], [9, 9], "inconsistent"),
        ([[1, 2]], [[9, 9]], "1d array|2 columns"),
        ([[1, 2]], [np.nan], "NaN"),
        ([[1, 2]], [None], "NaN|Unknown label"),
        ([[1, 2]], ["text"], "string"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(kind, x, y, cause):
    model = kind(8).fit([[0, 1], [2, 3]], [0, 1])
    untouched = copy.deepcopy(model)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(x, y)
    for each in (model, untouched):
        each.partial_fit([[4, 4], [5, 0]], [1, 0])
    assert_array_equal(np.vstack(model.output_layer()), np.vstack(untouched.output_layer()))


@pytest.mark.parametrize(
    "setting", [{"hidden_neurons": 0}, {"hidden_neurons": 2.5}, {"ridge": 0}, {"seed": None}]
)
def test_a_fit_with_a_bad_parameter_keeps_the_old_model(setting):
    model = OSELMClassifier().fit([[0], [1]], ["a", "b"]).set_params(**setting)
    with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
        model.fit([[0], [1]], ["c", "d"])
    assert model.predict([[1]]) == ["b"]


def test_a_model_that_has_learned_nothing_says_so():
    with pytest.raises(NotFittedError):
        OSELMRegressor().predict([[1]])
    with pytest.raises(ValueError, match="0 sample"):
        OSELMClassifier().fit(np.empty((0, 2)), [])


def test_the_fixed_point_form_follows_the_model():
    x, y, _ = table(1000)
    model = OSELMRegressor().fit(x, y)
    fixed = model.to_fixed_point()
    outputs = fixed.decode(fixed.network.evaluate(fixed.encode(x)))
    assert np.std(outputs - model.predict(x)) < 0.03 * y.std()


def test_scikit_learn_can_clone_search_and_chain_them():
    from sklearn.model_selection import GridSearchCV, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler

    x, y, labels = table(600)
    pipeline = make_pipeline(MinMaxScaler(), OSELMClassifier())
    search = GridSearchCV(pipeline, {"oselmclassifier__hidden_neurons": [1, 64]}, cv=2)
    assert search.fit(x, labels).best_params_ == {"oselmclassifier__hidden_neurons": 64}
    assert cross_val_score(OSELMRegressor(), x, y, cv=2).min() > 0.9


@parametrize_with_checks([OSELMClassifier(), OSELMRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_reordered_columns_are_refused():
    x, _, labels = table(100)
    frame = pl.DataFrame(x, ["speed", "pedal", "rpm"])
    model = OSELMClassifier().fit(frame, labels)
    assert model.feature_names_in_.tolist() == frame.columns
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.select("rpm", "pedal", "speed"))


def test_probabilities_mean_what_they_say():
    chance = np.random.default_rng(0)
    labels = chance.integers(3, size=6000)
    x = chance.normal(1.5 * np.eye(3)[labels])
    model = OSELMClassifier(32).fit(x[:2000], labels[:2000])
    confidence = model.predict_proba(x[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(x[2000:], labels[2000:]), abs=0.07)


def test_weights_count_in_every_chunk():
    x, y, _ = table(600)
    weights, model = np.arange(600) % 3 * 2.5 + 0.1, OSELMRegressor(16)
    for rows in np.split(np.arange(600), 200):
        model.partial_fit(x[rows], y[rows], sample_weight=weights[rows]).output_layer()
    assert_same_layer(model.output_layer(), OSELMRegressor(16).fit(x, y, weights).output_layer())
    assert not np.allclose(model.predict(x), OSELMRegressor(16).fit(x, y).predict(x), atol=1e-3)


def test_a_memory_mapped_model_predicts_and_learns(tmp_path):
    x, y, _ = table(300)
    joblib.dump(learn_in_chunks(OSELMRegressor(), x, y, [290, 1]), tmp_path / "model")
    use = "m.predict([[0, 50, 3e6]]); m.partial_fit([[0, 50, 3e6]], [[0, 0]]).predict([[0, 1, 2]])"
    load = "import joblib, sys; m = joblib.load(sys.argv[1], mmap_mode='r')"
    subprocess.run([sys.executable, "-c", f"{load}; {use}", tmp_path / "model"], check=True)
