from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.recording import Origin, Recording
from driveprint.recordings.segmenting import Segmenter, driving_seconds, trips_of
from driveprint.recordings.trip import SignalBlock, digest, join_blocks

NOON = datetime(2024, 5, 21, 12)


@pytest.fixture(scope="session")
def drive(samples):
    """A recording at 1 Hz, from stretches of (seconds, speed); a speed of None is silence."""

    def drive(*stretches, name="drive", start_s=None):
        speeds = np.concatenate([np.full(seconds, speed, float) for seconds, speed in stretches])
        heard = np.flatnonzero(~np.isnan(speeds))
        signals = {"speed": samples(heard, speeds[heard])}
        started_at = None if start_s is None else NOON + timedelta(seconds=start_s)
        return Recording(name, "csv", signals, {"speed": Origin("v", 1)}, started_at)

    return drive


@pytest.mark.parametrize(
    ("stretches", "spans"),
    [
        ([(900, 0), (10, 5), (590, 0), (170, None), (10, 5)], [(0, 1679)]),
        ([(10, 5), (200, None), (10, 0)], [(0, 9), (210, 9)]),
        ([(10, 5), (2000, 0), (10, 5)], [(0, 609), (2010, 9)]),
        ([(10, 5), (2000, 0)], [(0, 609)]),
    ],
)
def test_only_long_stops_and_gaps_end_a_trip(drive, stretches, spans):
    trips = trips_of([drive(*stretches)])
    assert [(trip.info.offset_us / 1e6, round(trip.duration_s)) for trip in trips] == spans
    assert all(trip.signals.samples["speed"].times_us[0] == 0 for trip in trips)


def test_files_whose_times_run_on_are_one_trip_in_any_order(drive):
    first, second = drive((60, 5), name="a", start_s=0), drive((60, 6), name="b", start_s=60)
    later = drive((60, 7), name="c", start_s=900)
    joined, other = trips_of([second, first, later], "van")
    assert joined.info.id == digest(drive((60, 5), (60, 6)).samples)
    assert (joined.info.recording, joined.info.vehicle, other.info.recording) == ("a", "van", "c")
    assert (joined.info.started_at, other.info.offset_us) == ("2024-05-21T12:00:00", 0)


@pytest.mark.parametrize("start_s", [None, 0])
def test_undated_or_simultaneous_files_stay_apart(drive, start_s):
    assert len(trips_of([drive((60, speed), start_s=start_s) for speed in (5, 6)])) == 2


def test_a_file_given_twice_counts_once(drive):
    trips = trips_of([drive((60, 5), start_s=0), drive((60, 5), start_s=0)])
    assert [round(trip.duration_s) for trip in trips] == [59]


def test_driving_time_leaves_out_stops_and_silence(drive):
    (trip,) = trips_of([drive((10, 0), (20, 5), (100, None), (10, 0))])
    assert driving_seconds(trip.signals) == 19 + 8


@given(
    stretches=st.lists(
        st.tuples(st.sampled_from([1, 179, 180, 599, 700]), st.sampled_from([0, 5, None])),
        max_size=8,
    ),
    step_s=st.sampled_from([13, 77.7, 600]),
)
def test_live_blocks_give_the_same_trips_as_a_file(drive, stretches, step_s):
    recording = drive((5, 5), *stretches)
    whole, segmenter = SignalBlock(0, 6_000_000_000, recording.samples), Segmenter()
    edges = range(0, 6_600_000_000, round(step_s * 1e6))
    parts = [part for pair in pairwise(edges) for part in segmenter.push(whole.between(*pair))]
    parts += segmenter.finish()
    firsts = [place for place, part in enumerate(parts) if part.is_first]
    live = [
        join_blocks(part.signals for part in parts[first:end])
        for first, end in pairwise([*firsts, None])
    ]
    expected = [(trip.info.id, trip.signals.until_us) for trip in trips_of([recording])]
    assert [(digest(block.samples), block.until_us) for block in live] == expected
    assert sum(part.is_last for part in parts) == len(expected)


@pytest.mark.parametrize(("seconds", "is_kept"), [(100, True), (200, False)])
def test_a_pedal_that_never_stirs_in_minutes_is_not_a_signal(read, seconds, is_kept):
    rows = "".join(f"{t},{9 + t % 2},0\n" for t in range(seconds))
    (trip,) = trips_of([read("t,speed (m/s),pedal (%)\n" + rows)])
    assert ("pedal" in trip.info.signals, "pedal" in trip.signals.samples) == (is_kept, is_kept)
