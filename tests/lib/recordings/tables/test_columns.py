"""Which column is which, in which unit, and what is asked where that is not clear."""

import numpy as np
import pytest

from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording
from driveprint_cli.main import main

T = np.arange(100)
SPEED = 15 + 8 * np.sin(T / 8)
NORTH = 10 + (15 * T - 64 * np.cos(T / 8)) / 111_195
KMH, RPM = (SPEED * 3.6).round(2), (1500 + 40 * SPEED).round()


def is_right(recording):
    return np.allclose(recording.samples["speed"].values, SPEED, atol=0.01)


@pytest.mark.parametrize(
    "header",
    ["KPH", "[ECM] Vehicle Speed (km/h)", "Vehicle Speed (SAE) [km/h]", "010D Speed value (km/h)"],
)
def test_words_around_a_known_name_do_not_hide_it(read, columns, header):
    assert is_right(read(columns({"time": T, header: KMH})))


@pytest.mark.parametrize(
    "head",
    [
        "Time,Vehicle,Engine\n,Speed,Speed\ns,km/h,rpm\n",
        "s,km/h,rpm\nTime,Speed,Engine speed\n",
        "Time,Speed,Engine speed\nsince start,as the car says,crankshaft\ns,km/h,rpm\n\n[Data]\n",
    ],
)
def test_a_header_may_take_several_rows(read, columns, head):
    recording = read(head + columns({"a": T, "b": KMH, "c": RPM}).partition("\n")[2])
    assert is_right(recording)
    assert (set(recording.samples), recording.skipped) == ({"speed", "engine_speed"}, {})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_the_encoding_makes_no_difference(tmp_path, columns, encoding):
    named = {"t": T, "Vitesse du véhicule (km/h)": KMH, "steering (°)": T, "az (m/s²)": 0.5}
    (tmp_path / "a").write_bytes(columns(named, "\t").replace("\n", "\r\n").encode(encoding))
    assert set(read_recording(tmp_path / "a").samples) == {
        "speed",
        "steering_angle",
        "acceleration_z",
    }


def test_units_in_cells_go_with_a_decimal_comma(read, columns):
    named = {"t": T, "SPEED": [f"{v} km/h" for v in KMH], "ENGINE_LOAD": "33.5%"}
    recording = read(columns(named, ";").replace(".", ","))
    assert is_right(recording)
    assert recording.samples["engine_load"].values[0] == pytest.approx(0.335)


def test_a_spreadsheets_negative_numbers_keep_their_sign(read):
    recording = read("t,ay (m/s2)\n0,(1.5)\n1,1.5-\n2,1.5\n")
    assert recording.samples["acceleration_y"].values.tolist() == [-1.5, -1.5, 1.5]


@pytest.mark.parametrize("factor", [1, 3.6, 1 / 0.44704, 3600 / 1852])
@pytest.mark.parametrize("header", ["speed", "spd"])
def test_the_positions_show_a_speeds_unit(read, columns, header, factor):
    places = {"LATITUDE N/S": [f"{north:.7f}N" for north in NORTH], "LONGITUDE E/W": "030.0W"}
    assert is_right(read(columns({"t": T, header: SPEED * factor} | places)))


def test_evident_units_are_used_and_told(read, columns):
    recording = read(columns({"t": T, "speed (km/h)": KMH, "engine speed": RPM, "throttle": T}))
    assert recording.samples["throttle"].values.max() == pytest.approx(0.99)
    assert recording.samples["engine_speed"].values[0] == pytest.approx(2100 * np.pi / 30)
    assert len(recording.warnings) == 2


def test_an_unclear_column_other_than_the_speed_only_costs_its_signal(read, columns):
    recording = read(columns({"t": T, "speed (km/h)": KMH, "throttle": T / 25}))
    assert set(recording.samples) == {"speed"}
    assert recording.warnings[0].endswith('throttle = { source = "throttle", unit = "%" }')


def test_all_questions_come_at_once_as_a_mapping_that_reads_the_file(write, columns, capsys):
    path = write("a.csv", columns({"tick": T * 20, "speed": KMH, "throttle": T / 25, "b": T % 2}))
    given, asked = write("given.toml", 'brake = "b"'), path.with_name("asked.toml")
    assert main(["inspect", str(path), "--mapping", str(given), "--write-mapping", str(asked)]) == 2
    assert asked.read_text() in capsys.readouterr().err
    recording = read_recording(path, mapping=asked)
    assert is_right(recording)
    assert (set(recording.samples), recording.duration_s) == ({"speed", "throttle", "brake"}, 1.98)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ('speed = { source = "note", unit = "km/h" }', "holds no number"),
        ('pedal = "note"', "holds no number"),
        ('driver = "who"', "no column 'who'"),
        ('only = { source = "lon", value = 3 }', "in no row"),
        ("speed = " + "[" * 5000, "nested too deeply"),
        ("speed = [" + '"a", ' * 5000 + "]", "alternatives"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mapping_is_used_or_the_reading_fails(refusal, columns, mapping, cause):
    assert cause in refusal(columns({"t": T, "lat": NORTH, "lon": 20, "note": "fine"}), mapping)


def test_one_of_an_apps_vehicles_is_read_at_a_time(read, refusal):
    rows = "".join(
        f"2024-05-21 08:00:0{t},{car}0,5,9,{car},{car}\n" for t in range(9) for car in (1, 2)
    )
    text = "date,speed,power,odometer,car_id,drive_id\n" + rows
    speeds = read(text, refusal(text).split("such as: ")[1]).samples["speed"].values
    assert speeds.tolist() == pytest.approx([10 / 3.6] * 9)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'<?xml version="1.0"?>\n<kml xmlns="a"><Document/></kml>', "KML"),
        (b'{"type": "FeatureCollection"}', "JSON"),
        (b"File created on 01/02/2024\n\n[header]\nvelocity kmh\n[column names]\ntime\n", "VBO"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\0\0\0\x20ftypmp42", "video"),
        (b"\xd0\xcf\x11\xe0 a letter", "no workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named_and_not_taken_for_a_table(tmp_path, content, name):
    (tmp_path / "drive.csv").write_bytes(content)
    with pytest.raises(RecordingError, match=name):
        read_recording(tmp_path / "drive.csv")


@pytest.mark.parametrize(
    "text",
    ["Dear Ada, hello\nsee you, Ben\n", "12:00:01 INFO 7 rpm=900\n12:00:02 INFO 8 rpm=950\n"],
)
def test_other_text_is_not_taken_for_a_table(refusal, text):
    assert "no header was found" in refusal(text)


def test_a_gear_ratio_is_no_gear(read):
    assert set(read("t,rpm,Gear ratio\n0,900,3.4\n").samples) == {"engine_speed"}
