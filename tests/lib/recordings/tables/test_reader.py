import math
from datetime import UTC, datetime

import numpy as np
import pytest

from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.trip import digest

CLEAN = "Time (s),Speed (km/h),Engine RPM\n0,36,1500\n0.5,37.8,1650.5\n1,72,3000\n"
KIA_HEADER = (
    "Fuel_consumption,Accelerator_Pedal_value,Engine_coolant_temperature,Vehicle_speed,"
    "Indication_of_brake_switch_ON/OFF,Acceleration_speed_-_Longitudinal,Current_Gear,"
    "Time(s),Class\n"
)


def timed(*times, header="time"):
    return f"{header};speed (m/s)\n" + "".join(f"{t};{n + 1}\n" for n, t in enumerate(times))


def seconds(recording):
    return (recording.samples["speed"].times_us / 1e6).tolist()


def test_values_come_in_si_units(read):
    recording = read(CLEAN)
    assert seconds(recording) == [0, 0.5, 1]
    assert recording.samples["speed"].values.tolist() == [10, 10.5, 20]
    assert recording.samples["engine_speed"].values[0] == pytest.approx(50 * math.pi)
    assert recording.origins["speed"].rate_hz == 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.upper(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"),
        CLEAN.replace("1500", '"1,500"'),
        "Speed and time, Monday\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "t,speed,rpm\nms,km/h,\n0,36,1500\n500,37.8,1650.5\n1000,72,3000\n",
        CLEAN.replace("RPM\n", "RPM\n-,km/h,-\n"),
        "time_s  speed_kmh rpm\n  0 36 1500\n0.5  37.8 1650.5 \n1 72 3000\n",
        "time_s,speed_kmh,rpm\n1,72,3000\n0.5,37.8,1650.5\n0,36,1500\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert digest(read(text).samples) == digest(read(CLEAN).samples)


@pytest.mark.parametrize(
    ("times", "start"),
    [
        (("2024-05-21 23:59:59", "2024-05-22 00:00:00.5"), datetime(2024, 5, 21, 23, 59, 59)),
        (("21.05.2024 08:00:00", "21.05.2024 08:00:01,5"), datetime(2024, 5, 21, 8)),
        (("5/21/24 12:59:59 PM", "5/21/24 1:00:00.5 PM"), datetime(2024, 5, 21, 12, 59, 59)),
        (("21-May-2024 08:00:00", "21-May-2024 08:00:01.5"), datetime(2024, 5, 21, 8)),
        (
            ("2024-05-21T02:00:00+02:00", "2024-05-21T00:00:01.5Z"),
            datetime(2024, 5, 21, tzinfo=UTC),
        ),
        ((1716249600000, 1716249601500), datetime(2024, 5, 21, tzinfo=UTC)),
        ((45433.5, 45433.5000173611), datetime(2024, 5, 21, 12)),
        (("23:59:59", "00:00:00.5"), None),
        (("59:59.0", "00:00.5"), None),
    ],
)
def test_usual_spellings_of_time_are_understood(read, times, start):
    recording = read(timed(*times))
    assert (seconds(recording), recording.started_at) == ([0, 1.5], start)


def test_date_and_time_may_have_a_column_each(read):
    recording = read("Date,Time,Speed (mph)\n2024-05-21,08:00:00,1\n2024-05-21,08:00:01,2\n")
    assert recording.started_at == datetime(2024, 5, 21, 8)


def test_an_unclear_date_is_not_guessed(read):
    text = timed("01/02/2024 08:00:00", "01/02/2024 08:00:01")
    assert read(text).started_at is None
    assert "date_format" in read(text).warnings[0]
    assert read(text, 'date_format = "%m/%d/%Y"').started_at == datetime(2024, 1, 2, 8)


@pytest.mark.parametrize(
    ("text", "named", "speed"),
    [
        ("time,speed\n0,36\n1,36\n", "'speed'", 10),
        ("time,Speed (furlongs)\n0,36\n1,36\n", "furlongs", 10),
        ("time,speed_kmh,Vehicle speed (mph)\n0,36,1\n1,36,1\n", "'Vehicle speed (mph)'", 10),
        ("time,speed_kmh\n0,36\n100,36\n", "'time'", 10),
    ],
)
def test_a_doubt_is_named_with_a_line_that_settles_it(read, refusal, text, named, speed):
    message = refusal(text)
    assert named in message
    assert read(text, message.split("such as: ")[1]).samples["speed"].values[0] == speed


def test_a_comma_that_may_mark_thousands_is_not_guessed(read, refusal):
    text = "time;rpm\n0;1,500\n1;900\n"
    assert "'1,500'" in refusal(text)
    assert read(text, 'decimal = "."').samples["engine_speed"].values[0] == pytest.approx(
        157.08, 1e-4
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "empty"),
        ("\0\1\2", "binary"),
        ("time,speed_kmh\n", "no rows"),
        ("speed_kmh,rpm\n1,2\n", "no column of times"),
        ("time,colour\n1,2\n", "no known signal"),
        ("1,2\n3,4\n", "no header"),
        ("time,speed_kmh\n0,9999\n1,9999\n", "check its unit"),
        ("time,speed_kmh\nsoon,1\nlater,2\n", "holds no times"),
        (timed("2024-05-21 08:00", "2024-05-21 08:01"), "seconds"),
        ("x" * 200_000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_useless_table_is_refused_with_the_cause(refusal, text, cause):
    assert cause in refusal(text)


def test_damaged_rows_are_counted_and_give_no_value(read):
    recording = read("t,speed_mps,rpm\n0,1,900\n1,2,5,900\n2,oops,900\n,4,900\n4,5,900\n5,6")
    assert recording.samples["speed"].values.tolist() == [1, 5]
    assert recording.skipped == {
        "cut-off line": 1,
        "more cells than headers": 1,
        "no number in speed_mps": 1,
        "row without a time": 1,
    }


@pytest.mark.parametrize("place", range(6))
@pytest.mark.parametrize("wild", [-9e9, 9e8, 1e30])
def test_one_wild_timestamp_costs_only_its_row(read, place, wild):
    times = [10, 11, 12, 13, 14]
    times.insert(place, wild)
    recording = read(timed(*times, header="time (s)"))
    assert seconds(recording) == [0, 1, 2, 3, 4]
    assert sum(recording.skipped.values()) == 1


def test_gps_speed_serves_as_speed_when_alone(read):
    recording = read("time,GPS speed (m/s)\n0,3\n1,4\n")
    assert recording.samples["speed"].values.tolist() == [3, 4]


def test_words_and_travel_give_a_brake_switch(read):
    for header, cells in (("brake", ("FALSE", "On")), ("Brake (%)", (0, 35))):
        recording = read(f"time,{header}\n0,{cells[0]}\n1,{cells[1]}\n")
        assert recording.samples["brake"].values.tolist() == [0, 1]


def test_the_kia_table_splits_where_its_clock_starts_again(read):
    trip = "9,0,90,0,2,-8.5,0,1,{0}\n9,0,90,0,2,6,14,2,{0}\n9,50,90,36,1,1,1,3,{0}\n"
    dropout = "0,0,0,0,0,0,0,4,B\n"
    recording = read(KIA_HEADER + trip.format("A") + trip.format("B") + dropout)
    first, second = (trip.signals.samples for trip in trips_of([recording]))
    assert (recording.format, recording.drivers) == ("kia", ("A", "B"))
    assert digest(first) == digest(read(KIA_HEADER + trip.format("A")).samples)
    np.testing.assert_equal(
        {name: part.values.tolist() for name, part in second.items()},
        {
            "speed": [0, 0, 10, np.nan],
            "pedal": [0, 0, 0.5, np.nan],
            "brake": [1, 1, 0, np.nan],
            "gear": [0, -1, 1, np.nan],
            "acceleration_x": [np.nan, np.nan, 1, np.nan],
        },
    )
