from dataclasses import replace

import msgspec
import pytest

from driveprint.apps.base import Label
from driveprint.apps.state import STATES, DrivingState
from driveprint.apps.state.learner import NEWEST_TRIPS
from driveprint.codec import decode, encode
from driveprint.pipeline import confirmed, fit_model, training_summary


def labelled(moody, state, seed, kept=None, **options):
    signals = moody.signals([(state, 300)], seed)
    trip = moody.trip({name: signals[name] for name in kept or signals}, **options)
    return trip, [Label("state", 0, 300, state)]


@pytest.mark.parametrize("settings", [{}, {"model": "forest", "trees": 3}])
@pytest.mark.parametrize(
    "poor",
    [{"kept": ["speed"]}, {"kept": ["speed", "acceleration_x"]}, {"rates_hz": {"yaw_rate": 1}}],
    ids=["speed alone", "no gyroscope", "slow gyroscope"],
)
def test_poor_trips_change_no_byte_of_a_model_that_they_cannot_serve(
    moody, lessons, fit, poor, settings
):
    more = [labelled(moody, state, 20 + seed, **poor) for seed, state in enumerate(STATES * 3)]
    rich = lessons[0][0]
    assert encode(fit(rich, lessons + more, **settings)) == encode(fit(rich, **settings))


def test_a_trip_without_a_camera_teaches_only_the_submodels_that_need_none(moody, lessons, fit):
    blind = labelled(moody, "drowsy", 30, ["speed", "acceleration_x", "acceleration_y", "yaw_rate"])
    before, after = (fit(lessons[0][0], trips).classifier for trips in (lessons, [*lessons, blind]))
    assert encode(after.submodel("", seen=1, road=0)) == encode(before.submodel("", seen=1, road=0))
    assert encode(after.submodel("", seen=0, road=0)) != encode(before.submodel("", seen=0, road=0))


def test_slow_logs_teach_a_model_of_their_own(moody, lessons, decide):
    slow = {"kept": ["speed", "yaw_rate"], "rates_hz": {"speed": 0.5, "yaw_rate": 1}}
    more = [labelled(moody, state, 40, **slow) for state in STATES]
    last = decide(labelled(moody, "drowsy", 41, **slow)[0], lessons + more)[-1]
    assert (last["state"], last["judged_by"]) == ("drowsy", "model")


def test_a_summary_is_small_however_long_the_trip(moody):
    app, trip = DrivingState(), moody.trip(moody.signals([("normal", 3000)]))
    assert len(encode(training_summary(app, trip))) < 1000
    packed = encode(training_summary(app, trip, [Label("state", 0, 3000, "normal")]))
    assert len(packed) < 60_000
    rows, seconds_per_row = decode(packed, app.summary_type).samples["normal"]
    assert len(rows) * seconds_per_row == 3000


def test_a_fit_reads_only_the_newest_summaries_of_each_kind(moody):
    app, read = DrivingState(), []

    def copies(trip, labels, count):
        original = confirmed(app, trip, labels)
        for number in range(count):
            name = f"{len(trip.info.signals)} signals, {number:03}"
            info = msgspec.structs.replace(trip.info, id=name, started_at=name)
            yield replace(
                original, info=info, load_summary=lambda n=name: read.append(n) or original.summary
            )

    rich, labels = labelled(moody, "normal", 50, driver="Ann")
    poor, _ = labelled(moody, "normal", 51, ["speed"], driver="Ann")
    fit_model(app, [*copies(rich, labels, 3), *copies(poor, [], 600)], rich.info)
    assert len(read) == 3 + NEWEST_TRIPS
    assert {"6 signals, 000", "1 signals, 599"} <= set(read)
