"""The plausibility stage: corrects, blanks or refuses what a reader found, and says what it did."""

import re
from typing import TYPE_CHECKING

import numpy as np

from driveprint.recordings.clock import DAY_US
from driveprint.recordings.plausibility.accelerations import check_axes
from driveprint.recordings.plausibility.samples import SPEEDS, SampleCheck
from driveprint.recordings.plausibility.speeds import changes_too_fast, check_speeds
from driveprint.recordings.recording import LONG_GAP_US, MICROSECONDS
from driveprint.signals import CATALOGUE

if TYPE_CHECKING:
    from driveprint.recordings.builder import RecordingBuilder

MAX_RECORDED_DAYS = 31
LARGE_SHARE = 0.1
"""Losing more than this of a signal, or of the rows or frames, is worth a warning."""
_OTHER_LOSSES = ("{} out of reach", "code for no {}")
# The reasons in `skipped` that count values. All others count rows or frames.
_ABOUT_VALUES = re.compile(r" out of r|^no number in |^code for no |^signal past|^leg ")


def check_recording(builder: "RecordingBuilder") -> None:
    """Change the builder's samples in place, or raise `RecordingError`."""
    samples, found = builder.samples, {name: len(s.values) for name, s in builder.samples.items()}
    for name in builder.given.ignored & {*SPEEDS}:
        samples.pop(name, None)
    _check_clock(builder)
    check_speeds(builder)
    check_axes(builder)
    for name in builder.given.ignored - {*SPEEDS}:
        samples.pop(name, None)
    others = {name: part for name, part in samples.items() if name not in SPEEDS}
    builder.replace(SampleCheck(builder.skipped).push(others))
    builder.check_mapped()
    if "speed" in samples:
        _check_pace(builder)
        _check_gear(builder)
    _warn_of_losses(builder, found)
    _warn_of_short_signals(builder)


def _check_clock(builder: "RecordingBuilder") -> None:
    for samples in builder.samples.values():
        times_us = samples.times_us
        # Long gaps cost nothing to analyse, so they do not count.
        if times_us.item(-1) - times_us.item(0) > MAX_RECORDED_DAYS * DAY_US:
            steps = np.diff(times_us)
            if steps[steps <= LONG_GAP_US].sum() > MAX_RECORDED_DAYS * DAY_US:
                raise builder.error(
                    f"it records more than {MAX_RECORDED_DAYS} days; "
                    "check the unit of its times, or split it"
                )
    moments = {s.times_us.item(end) for s in builder.samples.values() for end in (0, -1)}
    if len(moments) == 1 and max(len(s.values) for s in builder.samples.values()) >= 5:
        raise builder.error(
            "its clock stands still: every sample has the same time; record it with timestamps"
        )


def _check_pace(builder: "RecordingBuilder") -> None:
    speed, stale_after_s = builder.samples["speed"], CATALOGUE["speed"].stale_after_s
    if changes_too_fast(speed):
        builder.warnings.append(
            "its speed changes faster than a car's; check the unit of its times"
        )
    steps_us = np.diff(speed.times_us[:10_000])
    if np.count_nonzero(steps_us > stale_after_s * MICROSECONDS) > max(len(steps_us) / 2, 3):
        builder.warnings.append(
            f"its speed comes only every {np.median(steps_us) / MICROSECONDS:.0f} s, and counts as "
            f"missing after {stale_after_s} s; log it more often, or check the unit of its times"
        )


def _check_gear(builder: "RecordingBuilder") -> None:
    """A selector's code for "drive" holds from a crawl to the open road, as no high gear does."""
    if "gear" not in builder.samples or "gear" in builder.given.rules:
        return
    gear, speed = builder.samples["gear"], builder.samples["speed"]
    speeds = speed.held_at(gear.times_us[:50_000], CATALOGUE["speed"].stale_after_s)
    gears = gear.values[:50_000][speeds > 3]
    if len(gears) < 20 or not (usual := np.sort(gears)[len(gears) // 2]) >= 3:
        return
    held = speeds[speeds > 3][gears == usual]
    if len(held) > 0.95 * len(gears) and held.min() < 4.5 and held.max() > 14:
        del builder.samples["gear"]
        builder.warnings.append(
            f"{builder.sources['gear']} is {usual:g} at every speed, so it holds the selector's "
            "codes and not the gear, and was left out"
        )


def _warn_of_losses(builder: "RecordingBuilder", found: dict[str, int]) -> None:
    """`found` counts each signal's samples before the checks."""
    skipped = +builder.skipped
    for name, count in found.items():
        out_of_range = skipped.pop(f"{name} out of range", 0)
        lost = out_of_range + sum(skipped.pop(why.format(name), 0) for why in _OTHER_LOSSES)
        if lost > LARGE_SHARE * count:
            builder.warnings.append(
                f"{min(lost / count, 1):.0%} of the values of {builder.sources[name]} are "
                f"impossible for {name} or mark no reading, and count as missing"
                + "; check its unit"
                * (out_of_range > lost / 2)
            )
    rows = {why: count for why, count in skipped.items() if not _ABOUT_VALUES.search(why)}
    if builder.rows and (lost := sum(rows.values())) > max(LARGE_SHARE * (lost + builder.rows), 3):
        builder.warnings.append(
            f"{lost / (lost + builder.rows):.0%} of the file could not be used, mostly for this "
            f"reason: {max(rows, key=rows.__getitem__)}"
        )


def _warn_of_short_signals(builder: "RecordingBuilder") -> None:
    """A signal that stops early or starts late."""
    spans_us = {n: s.times_us.item(-1) - s.times_us.item(0) for n, s in builder.samples.items()}
    for name, span_us in spans_us.items():
        stale_after_us = CATALOGUE[name].stale_after_s * MICROSECONDS
        if span_us + 4 * stale_after_us < (whole_us := max(spans_us.values())) / 2:
            builder.warnings.append(
                f"{builder.sources[name]} has values for only {span_us / whole_us:.0%} "
                "of the recording"
            )
