import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import driveprint
from driveprint import DriveprintError, HeldOutTrips

QUICK = {"baselines": False, "settings": {"neurons": 32}}


@pytest.fixture
def drivers(made_up_log):
    def drivers(names="ABC", alike=False):
        """With `alike`, each trip has a habit of its own, which says nothing of its driver."""
        habits = iter(np.random.default_rng(1).permutation(12) / 3)
        return {
            name: [
                pl.read_csv(made_up_log("t.csv", 0, 10 * place + trip)).with_columns(
                    pl.col("Accelerator pedal (%)") * (1 + (next(habits) if alike else 1.5 * place))
                )
                for trip in range(3)
            ]
            for place, name in enumerate(names)
        }

    return drivers


def score(found, method, **conditions):
    return found.to_frame().filter(method=method, **conditions).row(0, named=True)


def test_estimators_take_part_under_the_folds_that_the_splitter_gives(drivers):
    models = {"bayes": GaussianNB(), "ridge!": RidgeClassifier(), "dummy": DummyClassifier()}
    found = driveprint.evaluate("identity", drivers(), models=models, households=[], **QUICK)
    assert not hasattr(models["bayes"], "classes_")
    assert score(found, "bayes", length_s=128)["value"] > 0.8
    assert score(found, "ridge!", length_s=128)["value"] > 0.6
    assert score(found, "dummy", length_s=128)["value"] == pytest.approx(1 / 3)
    rows = found.to_frame("predictions").filter(method="bayes")
    assert (rows["right"] == (rows["predicted"] == rows["driver"])).all()
    assert len(rows) == 9 >= rows["right"].sum() >= 7
    trips, names = rows.sort("driver", maintain_order=True).select("trip", "driver")
    tested = [set(trips[test]) for _, test in HeldOutTrips().split(trips, names, trips)]
    assert tested == [set(fold.test) for fold in found.folds]
    assert not any(set(fold.training) & set(fold.test) for fold in found.folds)
    assert len(repr(found)) < 200
    assert "bayes" in found._repr_html_()


def test_shuffled_windows_find_drivers_where_there_are_none_and_are_marked(drivers):
    options = {"models": {"near": KNeighborsClassifier(1)}, "shuffled_windows": True}
    found = driveprint.evaluate("identity", drivers(alike=True), households=[], **options, **QUICK)
    honest = score(found, "near", length_s=128)
    leaky = score(found, "near, shuffled windows (LEAKS)", length_s=128)
    assert (honest["leaks"], leaky["leaks"]) == (False, True)
    assert honest["value"] < 0.6 < 0.85 < leaky["value"]


def test_an_estimator_tells_impostors(drivers):
    options = {"models": GaussianNB(), "households": [1]}
    found = driveprint.evaluate("impostor", drivers("ABCD"), **options, **QUICK)
    assert 0 <= score(found, "GaussianNB", length_s=128)["equal_error_rate"] < 0.5
    assert set(found.to_frame("predictions").filter(method="GaussianNB")["impostor"]) == {
        True,
        False,
    }


@pytest.mark.slow
def test_an_aeon_estimator_gets_series(drivers):
    based = pytest.importorskip("aeon.classification.feature_based")
    found = driveprint.evaluate(
        "identity", drivers(), models=based.SummaryClassifier(), households=[], **QUICK
    )
    assert score(found, "SummaryClassifier", length_s=128)["value"] > 0.9


@pytest.mark.slow
def test_an_aeon_estimator_gets_the_last_minute_of_the_cues(small_uah):
    based = pytest.importorskip("aeon.classification.feature_based")
    options = {
        "models": {"aeon": based.SummaryClassifier(estimator=GaussianNB())},
        "baselines": False,
    }
    found = driveprint.evaluate("state", small_uah, protocols=["new_driver"], **options)
    assert score(found, "aeon")["value"] > score(found, "always_normal")["value"] + 0.2


def test_state_takes_labelled_frames_and_an_estimator(small_uah):
    rows = [
        {"recording": driveprint.read_recording(trip).to_frame(), "driver": trip.parent.name}
        | {"state": next((s for s in ("drowsy", "aggressive") if s.upper() in trip.name), "normal")}
        for trip in sorted(small_uah.glob("D*/*"))
    ]
    options = {"models": GaussianNB(), "protocols": ["new_driver"], "baselines": False}
    found = driveprint.evaluate("state", rows, **options)
    assert score(found, "GaussianNB")["value"] > score(found, "always_normal")["value"] + 0.2
    assert len(found.to_frame("predictions").filter(method="GaussianNB")) == len(rows)
    assert len(found.folds) == 2
    assert "GaussianNB" in found.report().html()


def test_a_regressor_follows_in_closed_loop():
    t = np.arange(1500) / 10
    speed = 20 + 2 * np.sin(t / 6)
    frame = {"time (s)": t, "speed (m/s)": speed, "gap (m)": 1.5 * speed + np.sin(t / 9)}
    found = driveprint.evaluate("cruise", frame, models=LinearRegression(), shuffled_windows=True)
    assert score(found, "LinearRegression")["gap_rmse_m"] < score(found, "idm")["gap_rmse_m"]
    assert found.to_frame().filter("leaks")["method"].len() == 1
    assert "LinearRegression" in found.figures["baselines"]


@pytest.mark.slow
def test_a_regressor_learns_the_simulated_drivers_air():
    found = driveprint.evaluate("comfort", models=LinearRegression())
    ours, theirs = (score(found, name, adjustments=500) for name in ("default", "LinearRegression"))
    assert ours["rmse"] < theirs["rmse"] < 0.2
    assert "LinearRegression" in found.report().html()


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["drivers"], {}, "first argument is the task"),
        (["identity"], {}, "needs a dataset"),
        (["cruise", "x"], {"households": [2]}, "takes no households"),
        (["identity", "x"], {"models": GaussianNB}, "no estimator"),
        (["identity", "x"], {"models": [GaussianNB(), GaussianNB()]}, "as a dict"),
        (["state", [{"state": "drowsy"}]], {}, "list of dicts"),
    ],
)
def test_a_wrong_call_is_refused_with_the_cause(arguments, options, cause):
    with pytest.raises(DriveprintError, match=cause):
        driveprint.evaluate(*arguments, **options)


def test_the_splitter_serves_scikit_learn_and_needs_two_trips_of_each():
    names, trips = np.repeat(["Ada", "Ben"], 20), np.arange(40) // 10
    rows = (names == "Ada")[:, None] + trips[:, None] / 100
    scores = cross_val_score(KNeighborsClassifier(), rows, names, groups=trips, cv=HeldOutTrips())
    assert scores.tolist() == [1, 1]
    with pytest.raises(ValueError, match="only one trip"):
        list(HeldOutTrips().split(rows, names, names))
