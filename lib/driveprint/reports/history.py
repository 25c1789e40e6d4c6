"""Collects a trip's signals and decisions in bounded memory, and draws the apps' charts of them."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.base import App, Decision
from driveprint.apps.charts import INK, SERIES, VERMILION, Band, Chart
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.reports.timeline import Curve, Ribbon, Timeline

KMH = 3.6
FOLLOWING_SPEED = 5.0
"""Below this, a gap in seconds says nothing of a driver's style."""
MOST_CELLS, MOST_CHANGES = 512, 100
_RATE_HZ = 10
_SHORTEST_AXIS_S = 60
_INTERRUPTION_S = 3
_CHARTED = ("speed", "gps_speed", "gap")
_INSTRUMENTS = (
    "pedal",
    "throttle",
    "brake",
    "brake_pressure",
    "steering_angle",
    "speed_limit",
    "cruise_active",
)
_MEASURED = {"speed": "speed", "time_gap": "gap kept"}


class Change(NamedTuple):
    """A change in the words that describe an app's decisions."""

    t: float
    app: str
    words: str


class _Trace:
    """A quantity's sum and count in each cell of time."""

    def __init__(self) -> None:
        self.sums = defaultdict[int, float](float)
        self.counts = defaultdict[int, int](int)

    def add(self, cell: int, total: float, count: int) -> None:
        self.sums[cell] += total
        self.counts[cell] += count

    def halved(self) -> "_Trace":
        coarse = _Trace()
        for cell, count in self.counts.items():
            coarse.add(cell // 2, self.sums[cell], count)
        return coarse

    def means(self) -> dict[int, float]:
        return {cell: total / self.counts[cell] for cell, total in self.sums.items()}


class _ChangeLog:
    """One app's changes. After a brief interruption, that things go on as before is no news."""

    def __init__(self) -> None:
        self._words = self._before = self._interruption = ""
        self._since = self._interrupted_until = -math.inf

    def is_news(self, t: float, words: str) -> bool:
        if not words or words == self._words:
            return False
        resumes = words == self._before and t - self._since <= _INTERRUPTION_S
        repeats = words == self._interruption and t - self._interrupted_until < _INTERRUPTION_S
        if resumes:
            self._interruption, self._interrupted_until = self._words, t
        self._before, self._words, self._since = self._words, words, t
        return not (resumes or repeats)


class TripHistory:
    """Takes blocks and decisions in order. As the trip grows, its cells of time grow wider.

    `cell_s` is their width at the start. For thinned decisions it is the time between two.
    """

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]], cell_s: float = 1) -> None:
        self.trip = trip
        self.apps = {app.name: app for app in apps}
        self.signals: dict[str, float] = {}
        """The latest value of each signal that is not missing."""
        self.decisions: dict[str, Decision] = {}
        """Each app's latest."""
        self.changes = deque[Change](maxlen=MOST_CHANGES)
        self.alerts = defaultdict[str, Counter[str]](Counter)
        """For each app, how often each of its alerts has begun."""
        self.start_s = trip.offset_us / MICROSECONDS
        self.duration_s = 0.0
        self._cell_s = cell_s
        # By a measured signal's name, or by app and the line or band that it declares.
        self._traces = defaultdict[Hashable, dict[str, _Trace]](lambda: defaultdict(_Trace))
        self._logs = defaultdict[str, _ChangeLog](_ChangeLog)
        self._ongoing: dict[str, list[str]] = {}
        self._followed = [*_CHARTED, *(name for name in _INSTRUMENTS if name in trip.signals)]
        self._resampler = Resampler(self._followed, _RATE_HZ)

    def add_signals(self, block: SignalBlock) -> None:
        ticks, rows = block.ticks(_RATE_HZ), self._resampler.push(block)
        self._reach(block.until_us / MICROSECONDS)
        if not ticks:
            return
        self.signals = self._present(rows[-1].tolist())
        if not len(each_second := rows[-ticks.start % _RATE_HZ :: _RATE_HZ]):
            return
        own_speeds, gps_speeds, gaps = each_second.T[: len(_CHARTED)]
        speeds = np.where(np.isnan(own_speeds), gps_speeds, own_speeds)
        time_gaps = gaps / np.where(speeds > FOLLOWING_SPEED, speeds, np.nan)
        first_s = math.ceil(ticks.start / _RATE_HZ)
        for cell, within in self._cells(range(first_s, first_s + len(speeds))):
            self._add("speed", "speed", cell, (speeds[within] * KMH).tolist())
            self._add("time_gap", _MEASURED["time_gap"], cell, time_gaps[within].tolist())

    def add_speed(self, t: float, speed: float) -> None:
        """For a trip whose signals are gone. `t` is in recording seconds."""
        self._reach(t - self.start_s)
        self._add("speed", "speed", int((t - self.start_s) // self._cell_s), [speed * KMH])

    def add_decisions(self, decisions: Iterable[Decision], *, described: bool = True) -> None:
        """Decisions that keep only their charted keys cannot be `described`."""
        by_app = defaultdict[str, list[Decision]](list)
        for decision in decisions:
            by_app[name := decision["app"]].append(decision)
            if described and name in self.apps:
                words = self.apps[name].describe(decision)
                if self._logs[name].is_news(decision["t"], words):
                    self.changes.append(Change(decision["t"], name, words))
        for name, own in by_app.items():
            self.decisions[name] = own[-1]
            seconds = [decision["t"] - self.start_s for decision in own]
            self._reach(seconds[-1])
            if app := self.apps.get(name):
                self._count_alerts(app, own)
                for cell, within in self._cells(seconds):
                    self._trace(app, cell, own[within])

    def overview(self) -> Timeline:
        """Speed, with every app's `bands` beneath it."""
        curves = self._curves([("speed", False)], {"speed": INK})
        bands = [(name, band) for name, app in self.apps.items() for band in app.bands]
        return self._timeline("km/h", curves, self._ribbons(bands, {}))

    def timeline(self, app: str, chart: Chart) -> Timeline:
        """One of an app's charts. It is empty while the app has given it nothing to draw."""
        groups = [((app, line), line.dashed) for line in chart.lines]
        curves = self._curves(groups, chart.colours)
        colours = {curve.label: curve.colour for curve in curves}
        if chart.measured:
            measured = {_MEASURED[chart.measured]: INK}
            curves = self._curves([(chart.measured, False)], measured) + curves
        if chart.limit and curves:
            label, level = chart.limit
            cells = dict.fromkeys(range(min(curves[0].cells), max(curves[0].cells) + 1), level)
            curves.append(Curve(label, VERMILION, cells, dashed=True))
        ribbons = self._ribbons([(app, band) for band in chart.bands], colours)
        return self._timeline(chart.unit, curves, ribbons)

    def ongoing_alerts(self) -> list[str]:
        return [words for own in self._ongoing.values() for words in own]

    def _present(self, row: list[float]) -> dict[str, float]:
        signals = {n: v for n, v in zip(self._followed, row, strict=True) if not math.isnan(v)}
        if "gps_speed" in signals:
            signals.setdefault("speed", signals["gps_speed"])
        return signals

    def _count_alerts(self, app: App[Any], decisions: Sequence[Decision]) -> None:
        before = self._ongoing.get(app.name, [])
        for decision in decisions:
            if now := alerts_in(app, decision):
                self.alerts[app.name].update(words for words in now if words not in before)
            before = now
        self._ongoing[app.name] = before

    def _trace(self, app: App[Any], cell: int, decisions: Sequence[Decision]) -> None:
        for line in (line for chart in app.charts for line in chart.lines):
            values = [own for decision in decisions if (own := line.values(decision))]
            for name in {name: None for own in values for name in own}:
                self._add((app.name, line), name, cell, [own.get(name) for own in values])
        for band in (*app.bands, *(band for chart in app.charts for band in chart.bands)):
            words = [word for decision in decisions for word in band.values(decision)]
            for word in set(words):
                count = words.count(word)
                self._traces[app.name, band.key, band.label][word].add(cell, count, count)

    def _reach(self, seconds: float) -> None:
        self.duration_s = max(self.duration_s, seconds)
        while seconds >= MOST_CELLS * self._cell_s:
            self._cell_s *= 2
            for group in self._traces.values():
                group.update({name: trace.halved() for name, trace in group.items()})

    def _cells(self, seconds: Sequence[float]) -> Iterator[tuple[int, slice]]:
        """Each cell that rising `seconds` fall in, and which of them do."""
        end = 0
        while (start := end) < len(seconds):
            cell = int(seconds[start] // self._cell_s)
            end = bisect_left(seconds, (cell + 1) * self._cell_s, start + 1)
            yield cell, slice(start, end)

    def _add(self, group: Hashable, name: str, cell: int, values: Iterable[float | None]) -> None:
        if known := [value for value in values if value is not None and math.isfinite(value)]:
            self._traces[group][name].add(cell, sum(known), len(known))

    def _curves(
        self, groups: Sequence[tuple[Hashable, bool]], colours: Mapping[str, str]
    ) -> list[Curve]:
        """Each group is dashed or not. More lines than colours could not be told apart."""
        found = [
            (name, trace.means(), dashed)
            for group, dashed in groups
            for name, trace in self._traces[group].items()
        ]
        ends = {name: cells[max(cells)] for name, cells, _ in found}
        highest = sorted(ends, key=ends.__getitem__, reverse=True)[: len(SERIES)]
        chosen = _coloured(highest, colours)
        curves = {name: (cells, dashed) for name, cells, dashed in found}
        return [Curve(name, colour, *curves[name]) for name, colour in chosen.items()]

    def _ribbons(
        self, bands: Sequence[tuple[str, Band]], colours: Mapping[str, str]
    ) -> list[Ribbon]:
        """Each cell shows its commonest word, or its rarest alert, so that none hides a briefer."""
        ribbons = []
        for label in dict.fromkeys(band.label for _, band in bands):
            sharing = [(app, band) for app, band in bands if band.label == label]
            counted = [
                (count, cell, word)
                for app, band in sharing
                for word, trace in self._traces[app, band.key, label].items()
                for cell, count in trace.counts.items()
            ]
            rarest_wins = any(band.alert for _, band in sharing)
            if cells := {cell: word for _, cell, word in sorted(counted, reverse=rarest_wins)}:
                given = {word: own for _, band in sharing for word, own in band.colours.items()}
                ribbons.append(
                    Ribbon(label, _coloured(cells.values(), {**colours, **given}), cells)
                )
        return ribbons

    def _timeline(self, unit: str, curves: Sequence[Curve], ribbons: Sequence[Ribbon]) -> Timeline:
        duration_s = max(self.duration_s, _SHORTEST_AXIS_S)
        return Timeline(self.start_s, duration_s, self._cell_s, unit, curves, ribbons)


def alerts_in(app: App[Any], decision: Decision) -> list[str]:
    """What the app's alert bands flag in one decision."""
    return [words for band in app.bands if band.alert for words in band.values(decision)]


def _coloured(names: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    """The names with a given colour in that order, and then the others by the alphabet."""
    wanted = set(names)
    chosen = {name: colour for name, colour in given.items() if name in wanted}
    free = [colour for colour in SERIES if colour not in chosen.values()] or list(SERIES)
    return chosen | dict(zip(sorted(wanted - chosen.keys()), cycle(free), strict=False))
