"""Checks that the accelerations are on the car's axes, and turns them there if they are not."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.phones.axes import ACCELERATIONS, RATES, CarAxes, Motion
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.units import STANDARD_GRAVITY

if TYPE_CHECKING:
    from driveprint.recordings.builder import RecordingBuilder

_MOST_COMPARED = 500_000
_GPS_LAGS_S = range(4)
_LEAST_S, _AMPLE_S, _LEAST_CHANGE = 20, 120, 0.25
_CLEAR_CORRELATION = 0.7
# Within 15° of an axis, the fit errs by more than the sensor is askew.
_ON_AXIS_COSINE = 0.966


def check_axes(builder: "RecordingBuilder") -> None:
    """The builder's speed is settled already."""
    samples = builder.samples
    names = [name for name in ACCELERATIONS if name in samples]
    if len(names) == 3:
        force = _rows(samples, names, samples[names[0]].times_us)
        lengths = np.linalg.norm(force[:: len(force) // 500 + 1], axis=1)
        if (lengths > 0.8 * STANDARD_GRAVITY).sum() > (lengths > 0).sum() / 2:
            _turn_phone(builder, force)
            return
    if "acceleration_x" in samples and "speed" in samples:
        _follow_speed(builder, names)
    if all(name in samples for name in RATES) and not _yaw_is_vertical(samples):
        _drop(builder, RATES, "the gyroscope is not level, and no gravity shows which way is up")


def _rows(samples: dict[str, Samples], names: list[str], times_us: NDArray[np.int64]) -> Floats:
    """A column for each signal, at these times."""
    parts = [samples[name] for name in names]
    columns = [
        p.values if np.array_equal(p.times_us, times_us) else p.held_at(times_us, 1) for p in parts
    ]
    return np.column_stack(columns).astype(float)


def _turn_phone(builder: "RecordingBuilder", force: Floats) -> None:
    """Accelerations that hold gravity are a loose sensor's, whichever way it lay."""
    samples, times_us = builder.samples, builder.samples["acceleration_x"].times_us
    rates = [*RATES] if all(name in samples for name in RATES) else []
    rows = np.hstack((force, _rows(samples, rates, times_us))) if rates else force
    # Some apps write zeros until the sensor's first reading.
    known = (np.abs(rows) < 1000).all(axis=1) & force.any(axis=1)
    motion = Motion(times_us[known], rows[known, :3], rows[known, 3:] if rates else None)
    turned = CarAxes().push(motion, samples.get("speed"))
    for group in (ACCELERATIONS, rates):
        source = ", ".join(dict.fromkeys(builder.sources[name] for name in group))
        for name in group:
            del samples[name]
            if part := turned.get(name):
                builder.add(name, f"{source}, on the car's axes", part.times_us, part.values)
    if turned and (unknown := np.isnan(turned["acceleration_x"].values).mean()) > 0.5:
        builder.warnings.append(
            f"the car's forward direction cannot be told {unknown:.0%} of the time, so horizontal "
            "accelerations are missing there; fix the phone in place, and record its location too"
        )


def _follow_speed(builder: "RecordingBuilder", names: list[str]) -> None:
    """Compare accelerations without gravity with the change of speed, over the whole recording."""
    samples, source = builder.samples, builder.sources["acceleration_x"]
    at_us = _whole_seconds(samples["acceleration_x"])
    felt = np.column_stack([_means_around(samples[name], at_us) for name in names])
    fits = []
    for lag_s in _GPS_LAGS_S:
        before, after = (
            samples["speed"].held_at(at_us + (lag_s + s) * MICROSECONDS, 3) for s in (-1, 1)
        )
        pairs = np.column_stack((felt, (after - before) / 2))
        pairs = pairs[(np.abs(pairs) < 100).all(axis=1) & (np.abs(pairs[:, -1]) < 8)]
        if len(pairs) >= _LEAST_S and (covariance := np.cov(pairs.T))[-1, -1] > _LEAST_CHANGE**2:
            fits.append((covariance, len(pairs)))
            if _correlation(covariance, np.eye(len(names))[0]) > _CLEAR_CORRELATION:
                break
    if not fits:
        return
    as_given = max(_correlation(covariance, np.eye(len(names))[0]) for covariance, _ in fits)
    solved = [(_forward(covariance), covariance, seconds) for covariance, seconds in fits]
    forward, covariance, seconds = max(solved, key=lambda fit: _correlation(fit[1], fit[0]))
    best = _correlation(covariance, forward)
    conflict = f"{source} does not follow the change of speed"
    if best > (0.5 if seconds >= _AMPLE_S else _CLEAR_CORRELATION):
        if best > as_given + 0.15:
            _turn(builder, names, _axes(forward, covariance[:-1, :-1]))
            builder.warnings.append(f"{conflict}, so the car's axes were found from the data")
        gain = np.sqrt(covariance[-1, -1] / (forward @ covariance[:-1, :-1] @ forward))
        _correct_unit(builder, names, source, gain)
    elif as_given < 0.1 and seconds >= _AMPLE_S and covariance[0, 0] > 0:
        if len(names) == 3:
            _drop(builder, ACCELERATIONS[:2], f"{conflict}, and no other axis does")
        else:
            builder.warnings.append(f"{conflict}; check that it is the longitudinal acceleration")


def _whole_seconds(samples: Samples) -> NDArray[np.int64]:
    seconds = samples.times_us[:_MOST_COMPARED] // MICROSECONDS
    return np.asarray(seconds[np.diff(seconds, prepend=seconds[0] - 1) > 0] * MICROSECONDS)


def _means_around(samples: Samples, at_us: NDArray[np.int64]) -> Floats:
    """The mean over the two seconds around each time, or NaN if there is no sample."""
    times_us, values = samples.times_us[:_MOST_COMPARED], samples.values[:_MOST_COMPARED]
    known = np.abs(values) < 1000
    times_us, sums = times_us[known], np.append(0, values[known].cumsum(dtype=float))
    first, last = (times_us.searchsorted(at_us + s * MICROSECONDS) for s in (-1, 1))
    return np.asarray((sums[last] - sums[first]) / np.where(last > first, last - first, np.nan))


def _correlation(covariance: Floats, direction: Floats) -> float:
    """Of the acceleration along `direction` with the change of speed, which is the last column."""
    variances = (direction @ covariance[:-1, :-1] @ direction) * covariance[-1, -1]
    return float(direction @ covariance[-1, :-1] / np.sqrt(max(variances, 1e-12)))


def _forward(covariance: Floats) -> Floats:
    """The direction that predicts the change of speed, by ridge regression."""
    spread = covariance[:-1, :-1]
    ridge = (0.05 * spread.trace() + 1e-12) * np.eye(len(spread))
    return _snapped(np.linalg.solve(spread + ridge, covariance[-1, :-1]))


def _snapped(vector: Floats) -> Floats:
    """Of length 1, and on an axis if it is close to one."""
    unit = vector / max(float(np.linalg.norm(vector)), 1e-12)
    return np.asarray(unit.round() if np.abs(unit).max() > _ON_AXIS_COSINE else unit)


def _axes(forward: Floats, spread: Floats) -> Floats:
    """The car's axes as rows, given its forward direction on the sensor's one to three axes."""
    if len(forward) == 1 or (len(forward) == 2 and forward[0] == -1):
        return np.diag(np.append(-1.0, np.ones(len(forward) - 1)))
    if len(forward) == 2:
        return np.array([forward, [-forward[1], forward[0]]])
    # Over seconds a car hardly accelerates up or down, and sensors are seldom upside down.
    up = _snapped(np.linalg.eigh(spread + 1e6 * np.outer(forward, forward)).eigenvectors[:, 0])
    left = _snapped(np.cross(up * np.sign(up[np.abs(up).argmax()]), forward))
    return np.array([forward, left, np.cross(forward, left)])


def _turn(builder: "RecordingBuilder", names: list[str], axes: Floats) -> None:
    has_gyroscope = len(names) == 3 and all(name in builder.samples for name in RATES)
    for group in (names, [*RATES])[: 1 + has_gyroscope]:
        times_us = builder.samples[group[0]].times_us
        rows, sources = _rows(builder.samples, group, times_us), [builder.sources[n] for n in group]
        for name, axis in zip(group, axes, strict=True):
            used = np.flatnonzero(axis)
            source = ", ".join(sources[place] for place in used) + ", on the car's axes"
            builder.add(name, source, times_us, rows[:, used] @ axis[used])


def _correct_unit(builder: "RecordingBuilder", names: list[str], source: str, gain: float) -> None:
    """`gain` is how much larger the change of speed is than the acceleration."""
    for factor, unit in ((STANDARD_GRAVITY, "g"), (1 / STANDARD_GRAVITY, "m/s²")):
        if 0.6 < gain / factor < 1.6:
            for name in names:
                part = builder.samples[name]
                builder.add(name, builder.sources[name], part.times_us, part.values * factor)
            builder.warnings.append(f"{source} fits the change of speed in {unit}, and was read so")


def _yaw_is_vertical(samples: dict[str, Samples]) -> bool:
    """A car turns much more than it rolls or pitches."""
    at_us = _whole_seconds(samples["yaw_rate"])
    roll, pitch, yaw = (
        float(np.nansum(_means_around(samples[name], at_us) ** 2)) for name in RATES
    )
    return max(roll, pitch) < max(2 * yaw, 0.03**2 * len(at_us))


def _drop(builder: "RecordingBuilder", names: tuple[str, ...], cause: str) -> None:
    """Leave the signals out, unless the user has mapped them."""
    dropped = [name for name in names if name not in builder.given.rules]
    for name in dropped:
        del builder.samples[name]
    builder.warnings.append(cause + f", so {', '.join(dropped)} were left out" * bool(dropped))
