"""The decoded samples of a log, gathered within a bound on memory."""

from array import array

import numpy as np

from driveprint.recordings.recording import MICROSECONDS, Samples

MAX_BYTES = 200_000_000
_THINNED_RATES_HZ = (40, 20, 10, 5, 1)


class _SignalBuffer:
    """One signal so far. Arrays of this kind grow in place, so nothing is ever held twice."""

    def __init__(self) -> None:
        self.times_us = array("q")
        self.values = array("f")

    def samples(self) -> Samples:
        return Samples(
            np.frombuffer(self.times_us, np.int64), np.frombuffer(self.values, np.float32)
        )


class SampleBuffer:
    """Stores decoded samples. Signals that always come together share one array of times."""

    def __init__(self) -> None:
        self._signals: dict[str, _SignalBuffer] = {}
        self._rates_hz = iter(_THINNED_RATES_HZ)
        self._rate_hz: int | None = None

    def __len__(self) -> int:
        return len(self._signals)

    @property
    def warnings(self) -> list[str]:
        note = (
            f"to fit in {MAX_BYTES // 10**6} MB, its signals were thinned to {self._rate_hz} "
            "samples a second; split the log to keep every sample"
        )
        return [note] if self._rate_hz else []

    def add(self, decoded: dict[str, Samples]) -> None:
        # Signals whose times were shared so far, and are again, go on sharing them.
        groups: dict[tuple[int, int], list[str]] = {}
        for name in {**self._signals, **decoded}:
            before = id(self._signals[name].times_us) if name in self._signals else 0
            now = id(decoded[name].times_us) if name in decoded else 0
            groups.setdefault((before, now), []).append(name)
        claimed: set[int] = set()
        for (before, _), names in groups.items():
            times_us = self._signals[names[0]].times_us if before else array("q")
            times_us = times_us[:] if before and before in claimed else times_us
            claimed.add(before)
            for name in names:
                self._signals.setdefault(name, _SignalBuffer()).times_us = times_us
        for (_, now), names in groups.items():
            if now:
                self._extend(names, [decoded[name] for name in names])
        while self._size() > MAX_BYTES and (rate_hz := next(self._rates_hz, None)):
            self._rate_hz = rate_hz
            for names in groups.values():
                self._thin(names)

    def finish(self) -> tuple[int, dict[str, Samples]]:
        """The time of the first sample, and the signals, counted from then."""
        zero_us = min(signal.times_us[0] for signal in self._signals.values())
        for times_us in self._distinct_times():
            np.frombuffer(times_us, np.int64)[:] -= zero_us
        return zero_us, {name: signal.samples() for name, signal in self._signals.items()}

    def _extend(self, names: list[str], parts: list[Samples]) -> None:
        times_us, own_us = parts[0].times_us, self._signals[names[0]].times_us
        kept: slice | np.ndarray[tuple[int, ...], np.dtype[np.bool_]] = slice(None)
        if self._rate_hz:
            step_us = MICROSECONDS // self._rate_hz
            kept = (
                np.diff(times_us // step_us, prepend=own_us[-1] // step_us if own_us else -1) != 0
            )
        own_us.frombytes(times_us[kept].tobytes())
        for name, part in zip(names, parts, strict=True):
            self._signals[name].values.frombytes(part.values[kept].tobytes())

    def _thin(self, names: list[str]) -> None:
        parts, times_us = [self._signals[name].samples() for name in names], array("q")
        for name in names:
            self._signals[name] = _SignalBuffer()
            self._signals[name].times_us = times_us
        self._extend(names, parts)

    def _distinct_times(self) -> list["array[int]"]:
        return list({id(s.times_us): s.times_us for s in self._signals.values()}.values())

    def _size(self) -> int:
        values = sum(len(signal.values) for signal in self._signals.values())
        return 4 * values + 8 * sum(map(len, self._distinct_times()))
