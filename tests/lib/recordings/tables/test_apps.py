import math
from datetime import UTC, datetime

import polars as pl
import pytest

from driveprint.recordings.reading import read_recording

TORQUE = "GPS Time, Device Time,GPS Speed (Meters/second), G(x),Speed (GPS)(mph),{}\n"
SCANNER = '"SECONDS";"PID";"VALUE";"UNITS";\n'
RACECHRONO = "This file is created using RaceChrono Pro\nFormat,{}\nNote,\n\n"
NOON = datetime(2024, 5, 21, 12)


def scanner(speed, unit, rpm, rpm_unit):
    rows = [
        (43200, speed, 36, unit),
        (43200, rpm, 1200, rpm_unit),
        (43200, "Average speed", 3, unit),
    ]
    rows += [(43200.5, f"{rpm} x1000", 1.2, rpm_unit), (43201, speed, 72, unit)]
    return SCANNER + "".join("".join(f'"{cell}";' for cell in row) + "\n" for row in rows)


# Each holds speeds of 10 and 20 m/s a second apart, and an engine at 1,200 rpm.
FILES = {
    "torque": (
        TORQUE.format("Speed (OBD)(km/h),Engine RPM(rpm)")
        + "-,21-mai-2024 12:00:00.000,-,1,-,36,1200\n-,21-mai-2024 12:00:01.000,9,1,20,72,∞\n",
        NOON,
    ),
    "torque through Excel": (
        TORQUE.format("Speed (OBD)(km/h),Engine RPM(rpm)")
        + "-,59:59.5,-,1,-,36,1200\nTue May 21 12:00:01 CDT 2024,00:00.5,9,1,20,72,-\n",
        NOON,
    ),
    "torque with minutes only": (
        TORQUE.format("Speed (OBD)(km/h),Engine RPM(rpm)")
        + "Tue May 21 12:00:00 GMT+02:00 2024,21/05/2024 12:00,9,1,20,36,1200\n"
        + "Tue May 21 12:00:01 GMT+02:00 2024,21/05/2024 12:00,9,1,20,72,-\n",
        NOON,
    ),
    "torque resumed with other columns": (
        TORQUE.format("Speed (OBD)(km/h),Engine RPM(rpm)")
        + "-,21-May-2024 12:00:00.000,-,1,-,36,1200\n"
        + TORQUE.format("Engine Load(%),Speed (OBD)(km/h)")
        + "-,21-May-2024 12:00:01.000,-,1,-,5,72\n",
        NOON,
    ),
    "car_scanner": (scanner("Vehicle speed", "km/h", "Engine RPM", "rpm"), NOON),
    "car_scanner in Russian": (
        scanner("Скорость автомобиля", "км/ч", "Обороты двигателя", "rpm"),
        NOON,
    ),
    "car_scanner in Turkish": (scanner("ARAÇ HIZI", "km/sa", "Motor devri", "dev/dk"), NOON),
    "car_scanner by reading": (
        SCANNER + "43200;Vehicle speed;36;km/h;\n43201;Vehicle speed;72,0;km/h;\n"
        "43200;Engine RPM;1200;rpm;\n",
        NOON,
    ),
    "car_scanner with a column a reading": (
        "time,Vehicle speed (km/h),Engine RPM (rpm),Engine RPM x1000 (rpm)\n"
        "12:00:00.000,36,1200,1.2\n12:00:01.000,72,,\n",
        NOON,
    ),
    "obd_fusion": (
        "\ufeff# StartTime = 05/21/2024 12:00:00.0000 PM\n"
        "Time (sec), Vehicle speed (km/h), Engine RPM (RPM), Accel X (ft/s²)\n"
        "0.000,36,1200,1\n1.000,72,,2\n",
        NOON,
    ),
    "kit": (
        "Time,Engine RPM [RPM],Vehicle Speed Sensor [km/h],Absolute Throttle Position [%],"
        "Accelerator Pedal Position D [%]\n12:00:00.000,1200,36,,\n12:00:01.000,,72,30,14.1\n",
        NOON,
    ),
    "racechrono 3": (
        RACECHRONO.format(3) + "timestamp,fragment_id,lap_number,speed,speed,rpm\n"
        "unix time,,,m/s,m/s,rpm\n,,,200: obd,100: gps,200: obd\n"
        "1716292800,0,1,9,10,1200\n1716292801,0,1,9,20,\n",
        NOON.replace(tzinfo=UTC),
    ),
    "racechrono 2": (
        RACECHRONO.format(2)
        + "Time (s),Session fragment #,Lap #,Speed (m/s),Speed (m/s) *obd,RPM (rpm) *obd\n"
        "1716292800,0,1,10,9,1200\n1716292801,0,1,20,9,\n",
        NOON.replace(tzinfo=UTC),
    ),
    "csv with a row a reading": (
        "t,signal,value,unit\n0,speed,10,m/s\n0,rpm,1200,\n1,speed,20,m/s\n",
        None,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_apps_layout_gives_the_same_signals(write, name):
    text, start = FILES[name]
    recording = read_recording(write("2024-05-21 11-59-50.csv", text))
    speed = recording.samples["speed"]
    assert (speed.times_us.tolist(), speed.values.tolist()) == ([0, 1_000_000], [10, 20])
    assert recording.samples["engine_speed"].values.tolist() == pytest.approx([40 * math.pi])
    assert (recording.format, recording.started_at) == (name.split()[0], start)
    assert "acceleration_x" not in recording.samples
    assert (recording.warnings, recording.skipped) == ([], {})


def test_a_reading_in_an_unknown_language_is_offered_and_not_guessed(read, refusal):
    text = scanner("Ajoneuvon nopeus", "km/h", "Kierrosluku", "rpm")
    line = refusal(text).split("such as: ")[1]
    assert read(text, line).samples["speed"].values.tolist() == [10, 20]


def test_seconds_since_midnight_run_on_into_the_next_day(read):
    recording = read(SCANNER + "86399.5;Vehicle speed;36;km/h;\n0.5;Vehicle speed;72;km/h;\n")
    assert (recording.duration_s, recording.restarts_us) == (1, ())


@pytest.mark.parametrize(("before", "cut"), [("12.50", "12.5"), ("12.50", "1"), ("108", "10")])
def test_a_last_cell_that_lost_digits_gives_no_value(read, before, cut):
    recording = read("t,speed_kmh\n" + "".join(f"{t},{before}\n" for t in range(9)) + f"9,{cut}")
    assert (recording.duration_s, recording.skipped) == (8, {"cut-off line": 1})


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_parquet_keeps_its_own_types(tmp_path, zone):
    times = pl.Series([NOON, NOON.replace(second=1)]).dt.replace_time_zone(zone)
    columns = {"timestamp": times, "speed_kmh": [36, 72], "brake": [True, None], "tags": [[1], [2]]}
    pl.DataFrame(columns).write_parquet(tmp_path / "drive")
    recording = read_recording(tmp_path / "drive")
    assert (recording.format, recording.started_at) == ("parquet", times[0])
    assert recording.samples["speed"].values.tolist() == [10, 20]
    assert recording.samples["brake"].values.tolist() == [1]
