"""Checks that a recording's speeds agree with each other, with its positions and with its clock."""

import math
from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.mapping import mapping_line
from driveprint.recordings.plausibility.gps_fallback import fall_back_on_gps
from driveprint.recordings.plausibility.samples import GREATEST_ACCELERATION, SPEEDS, SampleCheck
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import STANDSTILL_SPEED

if TYPE_CHECKING:
    from driveprint.recordings.builder import RecordingBuilder

_MOVING_SPEED, _LEAST_COMPARED, _MOST_COMPARED = 3.0, 5, 2000
# A speedometer reads up to a tenth high, and the chords of a winding track are short.
_AGREEING_RATIO = 1.3
# A speed's ratio to the truth when it is in the first unit, and was taken to be in the second.
_MIXED_UP = {
    3.6: ("km/h", "m/s"),
    1 / 3.6: ("m/s", "km/h"),
    1.609344: ("km/h", "mph"),
    1 / 1.609344: ("mph", "km/h"),
    1 / 0.44704: ("mph", "m/s"),
    0.44704: ("m/s", "mph"),
    3600 / 1852: ("knots", "m/s"),
}


def check_speeds(builder: "RecordingBuilder") -> None:
    """Correct a wrong unit, blank impossible speeds, and settle which source `speed` is."""
    samples = builder.samples
    _reconcile_units(builder)
    _add_speed_from_positions(builder)
    for name in [name for name in SPEEDS if name in samples]:
        edges = [0, *samples[name].times_us.searchsorted(builder.restarts_us).tolist(), None]
        times_us, values = samples[name].times_us, samples[name].values
        runs = [Samples(times_us[a:b], values[a:b]) for a, b in pairwise(edges)]
        checked = [_possible(name, run, builder.skipped) for run in runs]
        builder.replace({name: Samples(times_us, np.concatenate(checked))})
    builder.check_mapped()
    if "gps_speed" in samples:
        builder.warnings += fall_back_on_gps(
            samples, may_replace="speed" not in builder.given.rules
        )
        if samples["speed"] is samples["gps_speed"]:
            builder.sources["speed"] = builder.sources["gps_speed"]


def _possible(name: str, run: Samples, skipped: Counter[str]) -> NDArray[np.float32]:
    """The values of one run of the clock, with NaN for the speeds that cannot be true."""
    if len(spikes := _spikes(run)):
        skipped[f"{name} out of reach"] += len(spikes)
        run = Samples(run.times_us, run.values.copy())
        run.values[spikes] = np.nan
    return SampleCheck(skipped).push({name: run})[name].values


def speed_ratio(speed: Samples, reference: Samples, least_share: float = 0.5) -> float | None:
    """The usual ratio of one speed to another while the car moves, or None if there is none.

    At least `least_share` of the moments must lie within a fifth of that ratio.
    """
    moving = np.flatnonzero(np.isfinite(reference.values) & (reference.values > _MOVING_SPEED))
    moving = moving[:: len(moving) // _MOST_COMPARED + 1]
    # Some apps write a zero between each two readings.
    known = np.isfinite(speed.values) & (speed.values > 0)
    if len(moving) < _LEAST_COMPARED or not known.any():
        return None
    at_us, true = reference.times_us[moving], reference.values[moving].astype(float)
    own = np.interp(at_us, speed.times_us[known], speed.values[known])
    is_compared = speed.held_at(at_us, 90) > 0
    if np.ptp(true[is_compared] if is_compared.any() else 0) > _MOVING_SPEED:
        # A frozen speed has any ratio.
        is_compared &= (np.diff(own, prepend=0) != 0) & (np.diff(true, prepend=0) != 0)
    if np.count_nonzero(is_compared) < _LEAST_COMPARED:
        return None
    ratios = own[is_compared] / true[is_compared]
    usual = float(np.median(ratios))
    return usual if (np.abs(ratios / usual - 1) < 0.2).mean() >= least_share else None


def nearest_ratio(ratio: float, candidates: list[float]) -> float | None:
    """The candidate that a measured ratio of speeds stands for, if any is close enough."""
    nearest = min(candidates, key=lambda candidate: abs(math.log(ratio / candidate)))
    return nearest if 0.88 < ratio / nearest < 1.15 else None


def changes_too_fast(speed: Samples) -> bool:
    """Whether a smooth speed changes faster than any car's, as it does if its clock runs short."""
    times_us, values = speed.times_us[:20_000], speed.values[:20_000].clip(-1000, 1000)
    per_second = len(values) * MICROSECONDS // max(times_us.item(-1) - times_us.item(0), 1)
    if (lag := min(per_second, len(values)) // 4) < 4:
        return False
    change = np.abs(values[lag:] - values[:-lag])
    is_fast = (change > 2) & (change > 10 * (times_us[lag:] - times_us[:-lag]) / MICROSECONDS)
    return bool(is_fast.mean() > 0.15 and (np.abs(np.diff(values)) < 2).mean() > 0.8)


def _reconcile_units(builder: "RecordingBuilder") -> None:
    samples, names = builder.samples, [name for name in SPEEDS if name in builder.samples]
    mutual = speed_ratio(samples["speed"], samples["gps_speed"]) if len(names) == 2 else None
    reference = builder.reference_speed
    if builder.track and names:
        reference = "the positions", builder.track.rough_speeds
    ratios = {name: speed_ratio(samples[name], reference[1]) for name in names} if reference else {}
    for name, ratio in ratios.items():
        if reference and ratio and not _agrees(ratio):
            # Two speeds that agree outvote the positions.
            is_settled = name in builder.given.rules or bool(mutual and _agrees(mutual))
            _correct_unit(builder, name, ratio, reference[0], may_correct=not is_settled)
    if not mutual and reference:
        for name in [name for name in names if not ratios[name]]:
            if speed_ratio(samples[name], reference[1], 0) and not speed_ratio(
                samples[name], reference[1], 0.35
            ):
                source = builder.sources[name]
                builder.warnings.append(
                    f"{source} does not follow the speed that {reference[0]} show"
                )
    if mutual and not _agrees(mutual) and not any(ratios.values()):
        own, gps = (builder.sources[name] for name in SPEEDS)
        conflict = f"{own} is {mutual:.3g} times {gps}"
        if nearest_ratio(mutual, list(_MIXED_UP)) and not builder.given.rules.keys() & SPEEDS:
            raise builder.error(
                f"{conflict}, so one has the wrong unit; state the right one in a --mapping file "
                f"with a line such as: {mapping_line('speed', own, 'km/h')}"
            )
        builder.warnings.append(f"{conflict}; check their units")


def _agrees(ratio: float) -> bool:
    return 1 / _AGREEING_RATIO < ratio < _AGREEING_RATIO


def _correct_unit(
    builder: "RecordingBuilder", name: str, ratio: float, witness: str, *, may_correct: bool
) -> None:
    part, source = builder.samples[name], builder.sources[name]
    conflict = f"{source} is {ratio:.3g} times the speed that {witness} show"
    if may_correct and (factor := nearest_ratio(ratio, list(_MIXED_UP))):
        builder.add(name, source, part.times_us, part.values.astype(float) / factor)
        builder.warnings.append(
            "{}, so it was read as {}, not {}".format(conflict, *_MIXED_UP[factor])
        )
    else:
        builder.warnings.append(f"{conflict}; check its unit, and that of the times")


def _add_speed_from_positions(builder: "RecordingBuilder") -> None:
    """Where the recording has no other speed, or only one that is always zero."""
    own = [builder.samples[name] for name in SPEEDS if name in builder.samples]
    chosen = builder.given.rules.keys() | builder.given.ignored
    if (
        not builder.track
        or chosen & {*SPEEDS}
        or any((s.values > STANDSTILL_SPEED).any() for s in own)
    ):
        return
    if own:
        if np.count_nonzero(builder.track.rough_speeds.values > _MOVING_SPEED) < _LEAST_COMPARED:
            return
        builder.samples.pop("speed", None)
        builder.warnings.append(
            "its speed is zero while its positions move, so they give the speed"
        )
    builder.add("gps_speed", "distance between positions", *builder.track.speeds(builder.skipped))


def _spikes(speed: Samples) -> NDArray[np.intp]:
    """The places of lone speeds that the samples after them show to be wrong.

    One leaves the course of its neighbours and comes back, harder than a car can. Another is the
    first, or the first after a gap, and the next is out of its reach.
    """
    places = np.flatnonzero((speed.values >= 0) & (speed.values < 120))
    changes = np.diff(speed.values[places])
    large = np.flatnonzero(np.abs(changes) > 4)
    if not len(large):
        return large
    # Of each sample before a large change: the change and the time that lead to it, and from it.
    steps_s = np.diff(speed.times_us[places]) / MICROSECONDS
    changes, steps_s = (np.concatenate(([0], each, [0])) for each in (changes, steps_s))
    rise, fall, following = (changes[large + shift] for shift in range(3))
    since_s, until_s, next_s = (steps_s[large + shift] for shift in range(3))
    size = np.minimum(np.abs(rise), np.abs(fall))
    is_lone = (np.abs(rise + fall) < size / 2) & (size > 2 + 4 * np.maximum(since_s, until_s))
    is_first = ((large == 0) | (since_s > 5)) & (next_s > 0)
    is_first &= np.abs(fall) > GREATEST_ACCELERATION * np.maximum(until_s, 1)
    is_first &= np.abs(following) < GREATEST_ACCELERATION * np.maximum(next_s, 1)
    return np.asarray(places[large[is_lone | is_first]])
