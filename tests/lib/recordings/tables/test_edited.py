"""Tables that somebody has cut down, converted or put together."""

import pytest

from driveprint.recordings.segmenting import trips_of

KIA = {
    "Time(s)": None,
    "Vehicle_speed": 36,
    "Accelerator_Pedal_value": 20,
    "Throttle_position_signal": 10,
    "Indication_of_brake_switch_ON/OFF": 1,
    "Engine_speed": 1500,
}


def table(columns):
    """A value of None is the time."""
    rows = ([t if value is None else value for value in columns.values()] for t in range(1, 61))
    return "".join(",".join(map(str, row)) + "\n" for row in (columns, *rows))


def renamed(old, new):
    return {new if header == old else header: value for header, value in KIA.items()}


@pytest.mark.parametrize("left_out", list(KIA)[2:])
def test_a_kia_table_needs_no_one_column(read, left_out):
    recording = read(table({header: KIA[header] for header in KIA if header != left_out}))
    assert (recording.format, recording.samples["speed"].values[0]) == ("kia", 10)
    assert len(recording.samples) == 4


def test_headers_that_anybody_might_write_do_not_make_a_kia_table(refusal):
    columns = {"Time(s)": None, "Vehicle_speed": 36, "Engine_speed": 1500}
    assert "is not clear" in refusal(table(columns))


@pytest.mark.parametrize(
    ("old", "new", "speed"),
    [
        ("Vehicle_speed", "Vehicle_speed (mph)", 36 * 0.44704),
        ("Vehicle_speed", "Vehicle_speed [m/s]", 36),
        ("Vehicle_speed", "speed_mph", 36 * 0.44704),
        ("Time(s)", "Time", 10),
    ],
)
def test_a_headers_unit_wins_over_the_presets(read, old, new, speed):
    recording = read(table(renamed(old, new)))
    assert recording.samples["speed"].values[0] == pytest.approx(speed)
    assert recording.duration_s == 59


def test_a_recoded_brake_is_not_taken_for_dropouts(read, refusal):
    switch = "Indication_of_brake_switch_ON/OFF"
    assert "such as 'brake'" in refusal(table(KIA | {switch: 0}))
    assert read(table(renamed(switch, "brake") | {"brake": 0})).samples["brake"].values[0] == 0


@pytest.mark.parametrize("header", ["Driver", "driver_id"])
def test_a_new_name_in_a_driver_column_starts_a_new_trip(read, header):
    names = ["", "Ada", "", "ADA", "Ben", "", "Ada"]
    rows = "".join(f"{t},36,{name}\n" for t, name in enumerate(names))
    recording = read(f"Time (s),Speed (km/h),{header}\n{rows}")
    assert recording.drivers == ("Ada", "Ben", "Ada")
    assert recording.restarts_us == (4_000_000, 6_000_000)


def test_a_name_does_not_carry_over_a_restart_of_the_clock(read):
    rows = "".join(f"{t},36,{name}\n" for name in ("Ada", "") for t in range(100))
    assert read(f"Time (s),Speed (km/h),Driver\n{rows}").drivers == ("Ada", "")


def test_the_calendar_holds_across_a_change_of_driver(read):
    days = {21: "Ada", 22: "Ben"}
    rows = "".join(f"2024-05-{d} 08:00:{s:02},36,{days[d]}\n" for d in days for s in range(60))
    trips = trips_of([read(f"Time,Speed (km/h),Driver\n{rows}")])
    assert [t.info.started_at for t in trips] == ["2024-05-21T08:00:00", "2024-05-22T08:00:00"]


def test_wide_rows_of_quoted_cells_are_split_rightly(read):
    """polars 1.30 took some of these commas for separators."""
    header = "".join(f'"c{n} x",' for n in range(40)) + '"time (s)","speed (km/h)"\n'
    recording = read(
        header + "".join('"1,5",' * 40 + f'"{t}","{30 + t % 9}"\n' for t in range(300))
    )
    assert (len(recording.samples["speed"].values), recording.skipped) == (300, {})
