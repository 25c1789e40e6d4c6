import numpy as np
import pytest

import driveprint
from driveprint.api.settings import configure
from driveprint.apps.identity import Identity, paper_inputs
from driveprint.apps.identity.paper import PaperPreset
from driveprint.codec import encode
from driveprint.errors import DriveprintError
from driveprint.evaluation.splits import trip_folds
from driveprint.extraction import TripExtractor
from driveprint.features import paper
from driveprint.pipeline import (
    TripDecider,
    confirmed,
    decide_trip,
    fit_model,
    on_model,
    whole_frame,
)
from driveprint.recordings.datasets import driven_by, driver_of, load_dataset
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint_hdl.limits import check_fits

APP = Identity({"preset": "paper"})


@pytest.fixture
def trip(made_up_log):
    def read(driver, habit, number=0, **options):
        (made,) = driveprint.read_trips([made_up_log("trip.csv", habit, number, **options)])
        return driven_by(made, driver)

    return read


def fitted(trips, app=APP):
    return fit_model(app, [confirmed(app, trip) for trip in trips], trips[0].info)


def decisions(trip, model, app=APP):
    return decide_trip(trip, [app], {"identity": model})


def instrumented(driver, telling):
    """All 14 signals at 32 Hz. Only `telling` differs between drivers; the gap comes and goes."""
    times_us = np.arange(260 * paper.RATE_HZ) * MICROSECONDS // paper.RATE_HZ
    noise = np.random.default_rng(ord(driver)).normal(5, 1, (len(paper.SIGNALS), len(times_us)))
    values = dict(zip(paper.SIGNALS, noise.astype(np.float32), strict=True))
    values[telling] += ord(driver) - ord("A")
    values["gap"][4500:4600] = np.nan
    samples = {name: Samples(times_us, own) for name, own in values.items()}
    origins = {name: Origin(name, paper.RATE_HZ) for name in samples}
    info = TripInfo(driver, "default", origins, driver=driver)
    return Trip(info, SignalBlock(0, 260 * MICROSECONDS, samples))


def test_the_network_is_8_32_m_in_words_of_10_bits():
    trips = [instrumented(driver, "brake_pressure") for driver in "ABC"]
    model = fitted(trips)
    hidden, output_weights = model.network.hidden, model.network.output_weights
    assert (hidden.weights.shape, output_weights.shape) == ((8, 32), (32, 3))
    inputs = model.scales.inputs(np.array([[-1e9] * 8, [1e9] * 8]))
    for words in (inputs, hidden.weights, hidden.activate(inputs), output_weights):
        assert 256 <= np.abs(words).max() < 512
    check_fits(model.network)
    assert {"brake_pressure_mean", "brake_pressure_energy"} & set(model.features)
    assert not any(feature.startswith("gap") for feature in model.features)


@pytest.mark.parametrize("columns", [2, 3])
def test_it_names_the_driver_three_minutes_into_a_new_trip(columns, trip):
    model = fitted([trip("Anna", 0, columns=columns), trip("Ben", 2)])
    made = decisions(trip(None, 2, 1), model)
    assert (made[127]["best_match"], made[128]["best_match"]) == (None, "Ben")
    assert [d["driver"] for d in made] == [None] * 179 + ["Ben"] * 221
    assert made[-1]["window"]["Ben"] == pytest.approx(1, abs=0.3)


def test_speed_alone_gives_three_inputs(trip):
    model = fitted([trip("Anna", 0, columns=1), trip("Ben", 2)])
    assert model.features == ("speed_mean", "speed_energy", "speed_cepstrum")


@pytest.mark.parametrize("armed", [False, True])
def test_the_others_output_catches_a_stranger(armed, made_up_log):
    configure("identity", {"preset": "paper"})
    driveprint.enroll("Anna", made_up_log("anna.csv", 0))
    stranger, owner = made_up_log("stranger.csv", 3), made_up_log("owner.csv", 0, 1)
    assert "no reference population" in driveprint.analyze(stranger).identity["reason"]
    for habit in (2, 4):
        driveprint.enroll(f"Other {habit}", made_up_log("other.csv", habit), reference=True)
    configure("identity", {"armed": armed})
    last = [d for d in driveprint.analyze(stranger).decisions if d["app"] == "identity"][-1]
    assert (last["status"], last["best_match"], last["alarm"]) == ("unknown", "Anna", armed)
    assert last["others"] > last["window"]["Anna"]
    assert driveprint.analyze(owner).identity["driver"] == "Anna"


def test_neither_the_order_of_trips_nor_the_cut_of_blocks_matters(trip):
    trips = [trip("Anna", 0), trip("Ben", 1), trip("Anna", 0, 1), trip(None, 3), trip(None, 4)]
    model, new = fitted(trips), trip(None, 1, 5, seconds=220)
    assert encode(fitted(trips[::-1])) == encode(model)
    extractor = TripExtractor(new.info, [APP])
    decider = TripDecider(new.info, [APP], {"identity": model})
    pieces = [on_model(decider.push(extractor.push(block))) for block in new.blocks(0.7)]
    assert [decision for piece in pieces for decision in piece] == decisions(new, model)


def test_another_rate_or_a_lost_signal_gives_no_name(trip):
    model = fitted([trip("Anna", 0), trip("Ben", 2)])
    faster = decisions(trip(None, 2, 1, rate_hz=10), model)
    assert {d["status"] for d in faster} == {"undecided"}
    assert "different rates" in faster[-1]["reason"]
    assert "pedal" in decisions(trip(None, 2, 1, columns=1), model)[-1]["reason"]
    whole = trip(None, 2, 1)
    pedal = whole.signals.samples["pedal"].between(0, 150 * MICROSECONDS)
    cut = SignalBlock(0, whole.signals.until_us, {**whole.signals.samples, "pedal": pedal})
    assert {d["status"] for d in decisions(Trip(whole.info, cut), model)} == {"undecided"}


def test_trips_shorter_than_a_window_give_no_model(trip):
    assert fitted([trip("Anna", 0, seconds=125), trip("Ben", 2, seconds=125)]) is None


def test_chosen_features_are_used_as_far_as_the_trips_have_them(trip):
    features = ["pedal_energy", "yaw_rate_mean", "pedal_mean"]
    app = Identity({"preset": "paper", "features": features, "paper_neurons": 5})
    model = fitted([trip("Anna", 0), trip("Ben", 2)], app)
    assert model.features == ("pedal_mean", "pedal_energy")
    assert model.network.hidden.weights.shape == (2, 5)
    with pytest.raises(DriveprintError, match="no feature 'pedal_median'"):
        configure("identity", {"preset": "paper", "features": ["pedal_median"]})


@pytest.mark.slow
def test_it_is_well_above_chance_on_held_out_kia_trips(real_data):
    dataset, hits = load_dataset(real_data / "kia"), []
    trips = {trip.info.id: confirmed(APP, trip) for trip in dataset.trips}
    for training, test in trip_folds(dataset):
        model = fit_model(APP, [trips[trip.info.id] for trip in training], test[0].info)
        for trip in test:
            rows = whole_frame(APP, trip).features
            windows = PaperPreset(APP.settings).reader(trip.info, model.features).read(rows)
            named = model.scores(windows[paper_inputs.complete(windows)]).argmax(axis=1)
            hits += list(named == model.drivers.index(driver_of(trip)))
    assert np.mean(hits) > 0.19
