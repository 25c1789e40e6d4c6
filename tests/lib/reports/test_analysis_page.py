import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from driveprint.analysis import Analysis, TripAnalysis
from driveprint.apps.base import Alert
from driveprint.pipeline import by_app
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint.reports.analysis_page import MOST_DETAILED_TRIPS, trip_report
from driveprint_cli.main import main

NAMES = ["<script>", "=1+1", "../x", "Zoë"]


def restless_trip(seconds, number=0):
    """Every decision changes every second, which makes the largest page."""
    random = np.random.default_rng(number)
    times_us = np.arange(seconds) * 10**6
    samples = {
        name: Samples(times_us, random.uniform(6, 40, seconds).astype(np.float32))
        for name in ("speed", "gap")
    }
    info = TripInfo(f"t{number}", "car", {name: Origin(name, 1) for name in samples}, "a.csv")
    states, decisions = ("normal", "drowsy", "aggressive"), []
    for t, scores in enumerate(random.random((seconds, 8)).tolist()):
        driver, state = NAMES[t % 4], states[t % 3]
        identity = {"status": "known", "driver": driver, "best_match": driver, "alarm": False}
        identity |= {"evidence": dict(zip(NAMES, scores, strict=False)), "strangeness": scores[7]}
        driving = {"state": state, "scores": dict(zip(states, scores[4:], strict=False))}
        driving |= {"alert": None, "events": ["harsh_braking"] * (t % 2), "unusual": False}
        decisions += [
            {"app": "identity", "t": t, "confidence": 0.9, "reason": None, **identity},
            {"app": "state", "t": t, "reason": None, **driving},
        ]
    trip = Trip(info, SignalBlock(0, seconds * 10**6, samples))
    return TripAnalysis(trip, by_app(decisions), {}, False)


def report_on(*trips):
    return trip_report([Analysis("a.csv", list(trips), [])]).html()


def write_drive(path, seconds, top_kmh):
    speeds = top_kmh - 10 + 10 * np.cos(np.arange(seconds) / 20)
    rows = (f"{t},{speed:.2f},{speed / 3.6 * 1.5:.2f}" for t, speed in enumerate(speeds))
    path.write_text("\n".join(["time (s),speed (km/h),gap (m)", *rows]))
    return str(path)


@pytest.mark.parametrize("trips", [1, 120])
def test_ten_hours_give_a_report_under_5_mb(trips):
    html = report_on(*(restless_trip(36_000 // trips, number) for number in range(trips)))
    assert len(html.encode()) < 5e6
    assert html.count("<h2>Trip ") == (min(trips, MOST_DETAILED_TRIPS) if trips > 1 else 0)


def test_a_fleets_report_keeps_each_vehicles_trips_apart():
    car = restless_trip(60)
    in_the_van = replace(car.trip, info=msgspec.structs.replace(car.trip.info, vehicle="van"))
    html = report_on(car, car, replace(car, trip=in_the_van))
    assert "Report on 2 trips" in html
    assert "2 vehicles" in html


def test_many_trips_open_with_totals_and_a_linked_list_in_time_order():
    def on(day, number, **changes):
        analysis = restless_trip(120, number)
        info = msgspec.structs.replace(analysis.trip.info, started_at=f"2025-03-{day}T08:00:00")
        return replace(analysis, trip=replace(analysis.trip, info=info), **changes)

    trips = on(20, 0), on(14, 1, alarms=[Alert("identity", "alarm", 30, 100)])
    opening = report_on(*trips).split('on-demand"')[0]
    km = sum(trip.trip.signals.samples["speed"].values[:-1].sum() for trip in trips) / 1000
    assert f"<dt>distance</dt><dd>{km:.1f} km" in opening
    assert "<dt>alarms</dt><dd>1<" in opening
    links = re.findall(r'href="#(trip-\d)">([^<]+)', opening)
    assert links == [("trip-1", "Fri 14 Mar 2025, 08:00"), ("trip-2", "Thu 20 Mar 2025, 08:00")]
    assert re.search(r'id="trip-1".*Alarm</span>.*0:30.*1:40.*id="trip-2"', report_on(*trips), re.S)


def test_the_apps_that_cannot_be_fed_share_one_line(made_up_log, tmp_path):
    assert not main(["analyze", str(made_up_log("a.csv")), "--report", str(tmp_path / "a.html")])
    lines = (tmp_path / "a.html").read_text().lower().splitlines()
    (line,) = (line for line in lines if "cruise" in line or "cabin" in line or "comfort" in line)
    assert "cabin air (needs humidity" in line
    assert "cruise control (needs gap)" in line


def test_drivers_names_stay_text():
    html = report_on(restless_trip(60))
    assert "<script" not in html
    for name in ("&lt;script&gt;", *NAMES[1:]):
        assert f"</i>{name}</span>" in html
        assert f"{name} is driving" in html


def test_analyze_reports_a_trips_figures_and_following_style(tmp_path):
    report = tmp_path / "trip.html"
    assert not main(["analyze", write_drive(tmp_path / "a.csv", 600, 82), "--report", str(report)])
    html = report.read_text()
    for words in ("10 min", "11.9 km", "82 km/h", "Not sure", "50 to 90 km/h</dt><dd>1.5 s"):
        assert words in html


def test_several_recordings_share_one_report_and_a_bad_one_is_passed_over(tmp_path):
    drives = []
    for folder, top_kmh in (("town", 60), ("motorway", 120)):
        (tmp_path / folder).mkdir()
        drives.append(write_drive(tmp_path / folder / "a.csv", 200, top_kmh))
    report = tmp_path / "trips.html"
    assert main(["analyze", drives[0], "absent.csv", drives[1], "--report", str(report)]) == 2
    assert "Trip 1: town/a.csv" in report.read_text()
    assert "Trip 2: motorway/a.csv" in report.read_text()
    assert str(tmp_path) not in report.read_text()


def test_a_report_never_replaces_its_recording(tmp_path, capsys):
    drive = write_drive(tmp_path / "a.csv", 200, 60)
    assert main(["analyze", drive, "--report", drive]) == 2
    assert "is also an input" in capsys.readouterr().err
    assert (tmp_path / "a.csv").read_text().startswith("time")


def test_no_report_is_written_when_nothing_could_be_read(tmp_path):
    assert main(["analyze", "absent.csv", "--report", str(tmp_path / "trip.html")]) == 2
    assert not (tmp_path / "trip.html").exists()
