import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import driveprint
from driveprint.recordings.overlap import originals
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest

KMH = 1 / 3.6


def trip(times_s, speeds):
    times_us = np.round((times_s - times_s[0]) * 1e6).astype(np.int64)
    samples = {"speed": Samples(times_us, np.asarray(speeds, np.float32))}
    info = TripInfo(digest(samples), "car", {"speed": Origin("speed", 1)})
    return Trip(info, SignalBlock(0, int(times_us[-1]) + 1, samples))


def wander(seed, scale, over_s=12):
    """Ten minutes of a smooth random curve, at 10 Hz."""
    window = np.hanning(20 * over_s)
    noise = np.random.default_rng(seed).normal(size=5999 + len(window))
    return scale * np.convolve(noise, window / np.linalg.norm(window), "valid")


def are_copies(first, second):
    one, other = originals([first, second])
    return one is other


def rounded(values, step):
    return np.round(values / step) * step


T = np.arange(6000) / 10
COPIES = {
    "without its last row": lambda t, v: (t[:-1], v[:-1]),
    "a part": lambda t, v: (t[len(t) // 7 : len(t) // 2], v[len(t) // 7 : len(t) // 2]),
    "with a hole": lambda t, v: (t[abs(t - 200) > 40], v[abs(t - 200) > 40]),
    "in whole km/h": lambda t, v: (t, rounded(v, KMH)),
    "in whole m/s": lambda t, v: (t, v.round()),
    "every 3 s": lambda t, v: (g := np.arange(0.4, t[-1], 3), np.interp(g, t, v)),
    "held at 4 Hz": lambda t, v: (
        g := np.arange(0, t[-1], 0.25),
        v[t.searchsorted(g, "right") - 1],
    ),
    "means of 5": lambda t, v: (t[4::5], v[: len(v) // 5 * 5].reshape(-1, 5).mean(axis=1)),
    "all at once": lambda t, v: (g := np.arange(61, 400, 2), rounded(np.interp(g, t, v), KMH)),
}


@pytest.mark.parametrize("kind", COPIES)
@pytest.mark.parametrize("step", [1, 10])
def test_a_copy_is_found(kind, step):
    t, speeds = T[::step], (14 + wander(1, 5) + wander(2, 0.3, 2)).clip(0)[::step]
    assert are_copies(trip(t, speeds), trip(*COPIES[kind](t, speeds)))


def test_two_drives_of_one_route_are_not_copies():
    route = 14 + wander(0, 5, 20)
    drives = [trip(T[::10], rounded(route + wander(k, 0.5, 4), KMH)[::10]) for k in range(1, 9)]
    assert len({id(each) for each in originals(drives)}) == len(drives)


def test_steady_cruising_is_a_copy_only_of_itself():
    speeds = [rounded(100 * KMH + wander(seed, 0.1, 3), KMH)[::10] for seed in range(8)]
    cruises = [trip(T[::10], each) for each in speeds]
    assert len({id(each) for each in originals(cruises)}) == len(cruises)
    assert are_copies(cruises[0], trip(T[500::10], speeds[0][50:]))
    assert not are_copies(*(trip(T[:n], np.full(n, 25.0)) for n in (5000, 6000)))


def test_one_speed_profile_with_another_foot_is_no_copy(moody):
    speed = 14 + wander(1, 4)
    drives = (moody.trip({"speed": speed, "pedal": 0.3 + wander(k, 0.05, 2)}) for k in (2, 3))
    assert not are_copies(*drives)


def test_real_trips_of_one_route_differ_and_their_copies_are_found(real_data):
    trips = driveprint.read_trips(sorted(real_data.glob("kia/*/*.csv")))
    assert len({id(each) for each in originals(trips)}) == len(trips) == 34
    for whole in trips[::8]:
        speed = whole.signals.samples["speed"]
        for copy in COPIES.values():
            assert are_copies(whole, trip(*copy(speed.times_us / 1e6, speed.values)))


def test_a_repeating_cycle_is_a_copy_only_from_the_same_start():
    cycle = 14 + 5 * np.sin(T / 15)
    assert are_copies(trip(T, cycle), trip(T[:-9], cycle[:-9]))
    assert not are_copies(trip(T, cycle), trip(T[200:], cycle[200:]))


@given(st.integers(0, 99), st.integers(1, 400), st.sampled_from([0, 0.01, 1, 30]), st.floats(0, 1))
def test_any_signals_can_be_compared(seed, count, step_s, missing):
    random = np.random.default_rng(seed)
    times = random.exponential(step_s, count).cumsum()
    speeds = np.where(random.random(count) < missing, np.nan, 14 + wander(seed, 5)[::10][:count])
    first, second = trip(times, speeds), trip(times[: count // 2 + 1], speeds[: count // 2 + 1])
    assert all(each is first or each is second for each in originals([first, second]))
