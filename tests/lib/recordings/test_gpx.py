from datetime import UTC, datetime

import numpy as np
import pytest

TEN_METRES = 10 / 111_195


def gpx(*points):
    rows = "".join(
        f'<trkpt lat="{1 + tens * TEN_METRES}" lon="2"><time>2024-05-21T00:00:{second:02}Z</time>'
        f"{extra}</trkpt>\n"
        for second, tens, extra in points
    )
    return f'<?xml version="1.0"?>\n<gpx xmlns="urn:gpx" xmlns:x="urn:x"><trk>{rows}</trk></gpx>'


def test_a_track_without_speeds_gives_a_smooth_one_that_covers_each_leg(read):
    recording = read(gpx((0, 0, ""), (10, 10, ""), (20, 30, "")))
    speeds = recording.samples["speed"].values
    assert [speeds[:10].sum(), speeds[10:20].sum()] == pytest.approx([100, 200], 1e-4)
    assert np.abs(np.diff(speeds)).max() < 2
    assert recording.started_at == datetime(2024, 5, 21, tzinfo=UTC)


@pytest.mark.parametrize(
    "field", ["<speed>7</speed>", "<extensions><x:speed>7</x:speed></extensions>"]
)
def test_the_receivers_own_speed_comes_first(read, field):
    assert read(gpx((0, 0, field), (1, 1, field))).samples["speed"].values.tolist() == [7, 7]


def test_a_track_that_breaks_off_is_read_that_far(read):
    recording = read(gpx((0, 0, ""), (1, 1, ""), (2, 2, ""))[:-40])
    assert (recording.duration_s, recording.skipped) == (1, {"cut-off end": 1})


def test_a_route_is_refused(refusal):
    assert "not a route" in refusal('<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>')


def test_a_table_of_positions_gives_a_speed_although_it_repeats_each_fix(read):
    rows = "".join(f"{n / 2},{1 + n // 2 * TEN_METRES},2\n" for n in range(7))
    speeds = read("time,lat,lon\n" + rows).samples["speed"].values
    assert speeds.tolist() == pytest.approx([10] * 4, 1e-4)
