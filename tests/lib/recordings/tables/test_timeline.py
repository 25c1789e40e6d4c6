from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from driveprint.recordings.segmenting import trips_of

T = np.arange(200)
SPEED = {"speed (m/s)": 15 + 8 * np.sin(T / 8)}
START = datetime(2024, 5, 21, 8, 59, 30)


def written(layout, start=START):
    return [f"{start + timedelta(seconds=int(t)):{layout}}" for t in T]


@pytest.mark.parametrize(
    ("clock", "start"),
    [
        ({"time": written("%H%M%S")}, None),
        ({"time": written("%H%M%S000")}, None),
        ({"time": written("%H%M%S.00"), "date": "2024-05-21"}, START),
        ({"time": written("%Y%m%d%H%M%S")}, START),
        ({"time": written("%Y%m%dT%H%M%S")}, START),
        ({"time": written("%Y-%m-%d_%H-%M-%S")}, START),
        ({"time": written("%d.%m.%Y %H.%M.%S")}, START),
        ({"time": written("%Y-%m-%d %H:%M:%S CEST")}, START),
        ({"time": written("%Y-%m-%d %H:%M:%S +0000")}, START.replace(tzinfo=UTC)),
        ({"recorded": written("%Y-%m-%d %H:%M:%S")}, START),
        ({"time (s)": T, "utc": written("%Y-%m-%d %H:%M:%S")}, START),
        ({"time": "1.71628E+12", "elapsed (s)": T}, None),
        ({"time (s)": T - 100}, None),
        ({"time": T * 1000}, None),
        ({"time (s)": (T + 30) % 60}, None),
        ({"time (ms)": (T * 1000 + 60_000) % 2**16}, None),
        ({"dt (ms)": 1000}, None),
        ({"dt": T + 1_716_281_970}, START.replace(tzinfo=UTC)),
    ],
    ids=lambda value: str(next(iter(value.items())))[:40] if isinstance(value, dict) else "",
)
def test_each_kind_of_clock_gives_the_same_seconds(read, columns, clock, start):
    recording = read(columns(clock | SPEED))
    np.testing.assert_array_equal(recording.samples["speed"].times_us, T * 10**6)
    assert (recording.started_at, recording.restarts_us) == (start, ())


def test_steps_that_vary_are_added_up(read, columns):
    recording = read(columns({"time (s)": 1 + T % 2 / 10} | SPEED))
    assert recording.duration_s == pytest.approx(209)
    assert "steps in place of times" in recording.warnings[0]


def test_equal_steps_are_refused_with_the_line_that_adds_them_up(read, refusal, columns):
    text = columns({"time": 0.5} | SPEED)
    assert read(text, refusal(text).split("such as: ")[1]).duration_s == 99.5


def test_rows_that_share_a_whole_second_are_spread_over_it(read, columns):
    recording = read(columns({"time (s)": (T + 2) // 4, "speed (m/s)": 9}))
    np.testing.assert_array_equal(recording.samples["speed"].times_us, T * 250_000)


def test_milliseconds_after_a_colon_need_no_padding(read):
    recording = read("time,rpm\n08:00:00:5,900\n08:00:00:50,900\n08:00:00:505,900\n")
    assert recording.samples["engine_speed"].times_us.tolist() == [0, 45_000, 500_000]


@pytest.mark.parametrize(("day", "hour", "shift"), [((3, 31), 1, 1), ((10, 27), 2, -1)])
def test_a_change_of_the_clocks_splits_no_trip_and_moves_no_later_one(
    read, columns, day, hour, shift
):
    start, layout = datetime(2024, *day, hour, 58, 20), "%Y-%m-%d %H:%M:%S"
    night = np.where(
        T < 100, written(layout, start), written(layout, start + timedelta(hours=shift))
    )
    noon = start.replace(hour=12)
    trips = trips_of([read(columns({"time": [*night, *written(layout, noon)], "speed (m/s)": 9}))])
    assert [(t.info.started_at, round(t.duration_s)) for t in trips] == [
        (start.isoformat(), 199),
        (noon.isoformat(), 199),
    ]


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        ({"time": 1_716_281_970 + T // 100 * 100}, "spreadsheet has rounded it"),
        ({"time": 0}, "stands still"),
        ({"time": T / 60}, "unit of 'time' is not clear"),
        ({"time (s)": T % 8 / 20}, "counter that loops"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_clock_that_cannot_be_right_is_refused_with_the_cause(refusal, columns, clock, cause):
    assert cause in refusal(columns(clock | SPEED))


def test_a_mapped_clock_is_never_replaced_but_a_better_one_is_offered(refusal, columns):
    message = refusal(columns({"tick": 0, "elapsed (s)": T} | SPEED), 'time = "tick"')
    assert message.endswith('time = "elapsed (s)"')
