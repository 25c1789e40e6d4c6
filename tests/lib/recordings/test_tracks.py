from datetime import UTC, datetime
from functools import reduce
from operator import xor
from pathlib import Path

import numpy as np
import pytest

from driveprint.recordings.reading import read_recording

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


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\n"


def test_damaged_and_fixless_sentences_give_no_speed(read):
    fixes = [f"GNRMC,08000{t}.00,A,1000.00{t}0,N,02000.0,E,3.6,0.0,210524,,,A" for t in range(9)]
    lines = [sentence("GNRMC,075959.00,V,,,,,,,210524,,,N"), *map(sentence, fixes)]
    lines[4] = lines[4].replace("3.6", "9.6")
    recording = read("".join(f"NMEA,{line}" for line in lines))
    assert recording.samples["speed"].values.tolist() == pytest.approx([1.852] * 8)
    assert recording.skipped == {"sentence without a fix": 1, "damaged sentence": 1}


def test_gga_alone_gives_the_speed_of_its_positions(read):
    fixes = [f"GPGGA,08000{t},1000.00{t}0,N,02000.0,E,1,08,0.9,5.0,M,4.0,M,," for t in range(9)]
    recording = read("".join(map(sentence, fixes)))
    assert recording.samples["speed"].values.tolist() == pytest.approx([1.853] * 9, abs=1e-3)
    assert recording.started_at is None


def test_a_fit_file_that_is_cut_off_is_read_that_far(tmp_path):
    (tmp_path / "a").write_bytes((Path(__file__).parent / "cases/garmin.fit").read_bytes()[:-100])
    recording = read_recording(tmp_path / "a")
    assert (recording.duration_s, recording.skipped) == (33, {"cut-off end": 1})
