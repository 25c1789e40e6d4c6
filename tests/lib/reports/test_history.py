import tracemalloc

import numpy as np
import pytest

from driveprint.apps.base import App
from driveprint.apps.charts import Band, Chart, Line
from driveprint.apps.registry import load_apps
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint.reports.history import MOST_CELLS, TripHistory


def trip_of(**signals):
    """A sample a second."""
    seconds = len(next(iter(signals.values())))
    samples = {n: Samples(np.arange(seconds) * 10**6, np.float32(v)) for n, v in signals.items()}
    info = TripInfo("t", "car", {name: Origin(name, 1) for name in signals})
    return Trip(info, SignalBlock(0, seconds * 10**6, samples))


def history_of(trip, block_s=1024):
    history = TripHistory(trip.info, load_apps())
    for block in trip.blocks(block_s):
        history.add_signals(block)
    return history


def chart_of(history, app):
    return history.timeline(app, history.apps[app].charts[0])


def test_any_app_gets_the_charts_that_it_declares():
    class Noise(App):
        name = "noise"
        charts = (
            Chart(
                "How loud it is.",
                "dB",
                [Line("bel", "cabin", scale=10, when=("status", "loud")), Line("wheels")],
                [Band("status", "Noise")],
                limit=("too loud", 85),
            ),
        )
        bands = (Band("horn", "Alerts", "hooting", alert=True),)

        def decider(self, trip, model): ...

    history = TripHistory(trip_of(speed=[20]).info, [Noise()])
    history.add_decisions(
        [
            {"app": "noise", "t": 0, "status": "loud", "bel": 9, "wheels": {"rear": 3}},
            {"app": "noise", "t": 1, "status": "quiet", "bel": 4, "wheels": None, "horn": True},
        ]
    )
    chart = chart_of(history, "noise")
    lines = {line.label: line.cells for line in chart.lines}
    assert lines == {"cabin": {0: 90}, "rear": {0: 3}, "too loud": {0: 85}}
    assert chart.ribbons[0].cells == {0: "loud", 1: "quiet"}
    assert history.overview().ribbons[0].cells == {1: "hooting"}
    assert history.ongoing_alerts() == ["hooting"]
    assert Noise().charted_keys() == {"bel", "status", "wheels", "horn"}


def test_the_time_gap_is_the_gap_over_the_speed_and_absent_at_a_crawl():
    history = history_of(trip_of(speed=[20, 10, 1, 20], gap=[30, 30, 5, np.nan]))
    assert chart_of(history, "cruise").lines[0].cells == {0: 1.5, 1: 3}
    assert history.signals == {"speed": 20}


def test_a_phones_speed_stands_in_for_the_cars():
    assert history_of(trip_of(gps_speed=[10])).overview().lines[0].cells == {0: 36}


@pytest.mark.parametrize("block_s", [0.7, 33])
def test_how_a_trip_is_cut_changes_no_chart(block_s):
    trip = trip_of(speed=np.random.default_rng(0).uniform(5, 30, 1100))
    cut, whole = history_of(trip, block_s).overview(), history_of(trip).overview()
    assert cut.cell_s == whole.cell_s == 4
    assert cut.lines[0].cells == pytest.approx(whole.lines[0].cells)


def test_a_warning_of_one_tick_still_shows_after_ten_hours():
    history = history_of(trip_of(speed=[20]))
    history.add_decisions(
        ({"app": "cruise", "t": t, "warning": t == 100} for t in range(0, 36_000, 10)),
        described=False,
    )
    (ribbon,) = history.overview().ribbons
    assert ribbon.cells == {0: "collision warning"}


def test_a_long_alert_does_not_hide_a_brief_warning():
    history = history_of(trip_of(speed=[20] * 4000))
    history.add_decisions(
        [{"app": "state", "t": t, "alert": "drowsy"} for t in range(16)], described=False
    )
    history.add_decisions([{"app": "cruise", "t": 15, "warning": True}])
    (ribbon,) = history.overview().ribbons
    assert ribbon.cells == {0: "drowsy driving", 1: "collision warning"}


def test_a_flickering_warning_is_told_once_and_what_it_interrupts_is_not_told_again():
    history = TripHistory(trip_of(speed=[20]).info, load_apps())
    following = {"app": "cruise", "status": "personal", "driver": "Ada", "reason": None}
    history.add_decisions({**following, "t": t, "warning": t in (5, 7, 30)} for t in range(40))
    assert [change.t for change in history.changes] == [0, 5, 30]


def test_memory_stays_flat_over_a_long_drive():
    def decisions(start, end):
        for t in range(start, end, 4):
            driver = "Ada" if t % 8 else "Ben"
            known = {"status": "known", "driver": driver, "best_match": driver, "alarm": False}
            yield {"app": "identity", "t": t, "evidence": {"Ada": 0.5, "Ben": 0.4}, **known}

    history, sizes = TripHistory(trip_of(speed=[20]).info, load_apps()), []
    tracemalloc.start()
    for start, end in ((0, 4 * MOST_CELLS), (4 * MOST_CELLS, 128 * MOST_CELLS)):
        history.add_decisions(decisions(start, end))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.5 * sizes[0]
    assert len(chart_of(history, "identity").lines[0].cells) == MOST_CELLS


@pytest.mark.parametrize("at_once", [1, 7, 3000])
def test_decisions_give_the_same_means_and_counts_however_they_arrive(at_once):
    history = TripHistory(trip_of(speed=[20]).info, load_apps())
    decisions = [
        {"app": "state", "t": t, "scores": {"drowsy": t}, "events": ["harsh_braking"] * (t == 9)}
        for t in range(2000)
    ]
    for start in range(0, len(decisions), at_once):
        history.add_decisions(decisions[start : start + at_once], described=False)
    assert chart_of(history, "state").lines[0].cells == {
        cell: 4 * cell + 1.5 for cell in range(500)
    }
    assert history.overview().ribbons[0].cells == {2: "harsh braking"}
    assert history.alerts == {"state": {"harsh braking": 1}}
