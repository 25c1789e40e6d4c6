"""Small made-up files, each with a fault that was seen in real ones."""

from pathlib import Path

import pytest

from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording
from driveprint.recordings.trip import digest
from driveprint.reports.inspection import inspect

CASES = Path(__file__).parent / "cases"


def case(name, *, mapped=False):
    path = CASES / name
    return inspect(path, mapping=path.with_suffix(".toml") if mapped else None)


@pytest.mark.parametrize(
    ("name", "mapped", "duration_s", "start"),
    [
        ("hhmmss-digits.csv", False, 156, "2025-03-14T09:00:30"),
        ("excel-rounded-unix-ms.csv", False, 156, None),
        ("colon-fraction.csv", False, 39, "2025-03-14T09:00:00.250000"),
        ("colon-fraction.csv", True, 39, "2025-03-14T09:00:00.250000"),
        ("epoch-column-unused.csv", False, 195, "2025-03-14T09:00:00+00:00"),
        ("dst-spring.csv", False, 39, "2025-03-30T01:59:40"),
        ("torque-late-gps-time.csv", False, 39, "2025-03-14T09:00:00.400000"),
    ],
)
def test_the_clock_is_read_rightly(name, mapped, duration_s, start):
    found = case(name, mapped=mapped)
    assert (found.duration_s, found.started_at) == (duration_s, start)
    assert (len(found.trips), found.gaps) == (1, [])


def test_a_clock_of_whole_minutes_is_refused_with_the_cause():
    with pytest.raises(RecordingError, match="do not show hours, minutes and seconds"):
        case("minutes-only.csv")


@pytest.mark.parametrize(
    ("name", "mapped", "signals"),
    [
        ("colon-fraction.csv", True, {"speed"}),
        ("units-in-cells.csv", False, {"speed", "engine_speed", "throttle"}),
        ("named-speed-unreadable.csv", True, {"speed"}),
        ("units-line-three-rows.csv", False, {"speed", "engine_speed"}),
        ("torque-no-gps-empty-pedals.csv", False, {"speed", "engine_speed"}),
        ("freematics.csv", False, {"speed", "engine_speed"}),
    ],
)
def test_the_cells_give_their_signals(name, mapped, signals):
    found = case(name, mapped=mapped)
    assert (found.signals.keys(), found.signals["speed"].max, found.warnings) == (signals, 20, [])


def test_a_selectors_codes_are_no_gears():
    assert case("leafspy-gear.csv").signals.keys() == {"speed"}


@pytest.mark.parametrize("mapped", [False, True])
def test_the_longitudinal_axis_is_found_from_the_speed(mapped):
    signals = case("trackaddict-axes.csv", mapped=mapped).signals
    forward, sideways = signals["acceleration_x"], signals["acceleration_y"]
    assert forward.source.startswith("Accel Y")
    assert (forward.min, forward.max) == pytest.approx((-1.96, 1.96), abs=0.01)
    assert max(-sideways.min, sideways.max) == pytest.approx(4.41, abs=0.01)


def test_a_reversing_car_has_a_speed():
    recording = read_recording(CASES / "reverse-negative.csv")
    assert recording.samples["speed"].values[:10].max() == pytest.approx(2.78, abs=0.01)
    assert (recording.skipped, recording.warnings) == ({}, [])


@pytest.mark.parametrize(
    ("name", "mapped", "warns"),
    [
        ("gpx-speed-minus-one.gpx", False, False),
        ("gpx-one-bad-fix.gpx", False, False),
        ("gpx-10hz-whole-seconds.gpx", False, False),
        ("gpx-speed-in-kmh.gpx", False, True),
        ("gpx-speed-in-kmh.gpx", True, False),
        ("track.nmea", False, False),
    ],
)
def test_a_steady_track_gives_a_steady_speed(name, mapped, warns):
    found = case(name, mapped=mapped)
    speed = found.signals["speed"]
    assert (speed.min, speed.max) == pytest.approx((15, 15), abs=0.21)
    assert bool(found.warnings) == warns


ENGINE, PHONE = {"engine_speed"}, {"gps_speed", "acceleration_z"}
GYROSCOPE, ACCELEROMETER = {"yaw_rate"}, {"acceleration_x", "acceleration_y"}
LOCAL, UTC = "2025-03-14T09:00:00", "2025-03-14T09:00:00+00:00"
# Each is the same drive, from 10 to 20 m/s in 40 s: its format, its start, and its other signals.
FORMATS = {
    "trackaddict.csv": ("trackaddict", UTC, ENGINE | PHONE | ACCELEROMETER | {"throttle"}),
    "androsensor.csv": ("androsensor", LOCAL, PHONE | GYROSCOPE),
    "physics_toolbox.csv": ("physics_toolbox", None, PHONE | GYROSCOPE),
    "vcds.csv": ("vcds", LOCAL, ENGINE | {"engine_load"}),
    "leafspy.csv": ("leafspy", UTC, {"gps_speed", "power", "motor_torque"}),
    "envirocar.csv": ("envirocar", UTC, ENGINE | {"gps_speed", "throttle", "engine_load"}),
    "teslafi.csv": ("teslafi", LOCAL, {"power"}),
    "teslamate.csv": ("teslamate", UTC, {"power"}),
    "garmin.fit": ("fit", UTC, {"gps_speed"}),
    "freematics-packed.csv": ("freematics", UTC, ENGINE | {"gps_speed"}),
    "freematics-lines.csv": ("freematics", None, ENGINE),
    "freematics-steps.csv": ("freematics", None, ENGINE),
    "workbook.xlsx": ("workbook", LOCAL, ENGINE),
    "phyphox.xlsx": ("phyphox", UTC, PHONE),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_opens_with_no_mapping(name):
    found, (format_name, start, signals) = case(name), FORMATS[name]
    assert (found.format, found.started_at) == (format_name, start)
    assert found.signals.keys() == {"speed", *signals}
    speed, (trip,) = found.signals["speed"], found.trips
    assert (speed.min, speed.max, trip.duration_s) == pytest.approx((10, 20, 40), abs=0.05)
    # So steady an acceleration cannot show which way a phone lies.
    assert [warning for warning in found.warnings if "forward direction" not in warning] == []
    assert found.skipped == {}


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda lines: [*lines[:5], "  ", ",,,,", *lines[5:]], id="empty rows"),
        pytest.param(lambda lines: ["sep=,", *lines], id="a line above the title"),
        pytest.param(lambda lines: [line.replace(",", "\t") for line in lines], id="tabs"),
        pytest.param(lambda lines: [line.replace(",", ", ") for line in lines], id="spaces"),
        pytest.param(lambda lines: ['"' + x.replace(",", '","') + '"' for x in lines], id="quotes"),
    ],
)
def test_a_vcds_log_reads_alike_however_it_was_saved(tmp_path, saved):
    lines = (CASES / "vcds.csv").read_text("cp1252").splitlines()
    (tmp_path / "saved.csv").write_text("\n".join([*saved(lines), ""]), "utf-16")
    original, copy = read_recording(CASES / "vcds.csv"), read_recording(tmp_path / "saved.csv")
    assert (digest(copy.samples), copy.started_at) == (
        digest(original.samples),
        original.started_at,
    )


@pytest.mark.parametrize("name", ["leafspy.csv", "teslafi.csv", "teslamate.csv"])
def test_an_electric_cars_power_is_in_watts(name):
    assert case(name).signals["power"].min == 12_000
