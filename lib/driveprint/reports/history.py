"""What a trip looked like so far, in bounded memory: the source of every chart of it."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.base import App, Decision
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.reports import look
from driveprint.reports.timeline import Line, Ribbon, Timeline

KMH = 3.6
FOLLOWING_SPEED = 5.0
"""Below this, a gap in seconds says nothing of a driver's style."""
MOST_CELLS, MOST_MOMENTS = 512, 100
_RATE_HZ = 10
_SHORTEST_AXIS_S = 60
_SAME_EVENT_S = 3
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
_WARNINGS = {
    "impostor alarm": look.PURPLE,
    "collision warning": look.INK,
    "drowsy alert": look.SKY,
    "aggressive alert": "#7a3500",
    "harsh manoeuvre": look.ORANGE,
}


class Moment(NamedTuple):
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


class TripHistory:
    """Takes blocks and decisions in order. As the trip grows, its cells of time grow wider."""

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]]) -> None:
        self.trip = trip
        self.apps = {app.name: app for app in apps}
        self.signals: dict[str, float] = {}
        """The latest value of each signal that is not missing."""
        self.decisions: dict[str, Decision] = {}
        """Each app's latest."""
        self.moments = deque[Moment](maxlen=MOST_MOMENTS)
        self.events = Counter[str]()
        self.start_s = trip.offset_us / MICROSECONDS
        self.duration_s = 0.0
        self._cell_s = 1
        self._traces = defaultdict[str, dict[str, _Trace]](lambda: defaultdict(_Trace))
        self._said: dict[str, str] = {}
        self._interruptions: dict[str, Moment] = {}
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
            self._add("gap", "kept", cell, time_gaps[within].tolist())

    def add_decisions(self, decisions: Iterable[Decision]) -> None:
        by_app = defaultdict[str, list[Decision]](list)
        for decision in decisions:
            name = decision["app"]
            by_app[name].append(decision)
            words = self.apps[name].describe(decision) if name in self.apps else ""
            if words and words != self._said.get(name):
                self._tell(Moment(decision["t"], name, words), decision)
        for name, own in by_app.items():
            self.decisions[name] = own[-1]
            seconds = [decision["t"] - self.start_s for decision in own]
            self._reach(seconds[-1])
            for cell, within in self._cells(seconds):
                self._trace(name, cell, own[within])

    def overview(self) -> Timeline:
        """Speed, with the state and the warnings beneath it."""
        lines = self._lines("speed", {"speed": look.INK})
        return self._timeline("km/h", lines, self._state_ribbons())

    def states(self) -> Timeline:
        return self._timeline("", (), self._ribbon("state", "State", look.STATES))

    def state_scores(self) -> Timeline:
        return self._timeline("score, 0 to 1", self._lines("scores", look.STATES))

    def evidence(self) -> Timeline:
        """The candidates who lead at present; more would share colours."""
        colours = self.driver_colours()
        verdicts = {**colours, "a stranger": look.INK}
        ribbons = self._ribbon("verdict", "Verdict", verdicts)
        return self._timeline("evidence, 0 to 1", self._lines("match", colours), ribbons)

    def strangeness(self) -> Timeline:
        colours = {"strangeness": look.INK, "a stranger above this": look.VERMILION}
        lines = self._lines("stranger", colours, dashed="a stranger above this")
        return self._timeline("times the threshold", lines)

    def driver_colours(self) -> dict[str, str]:
        latest = self.decisions.get("identity", {}).get("evidence") or {}
        leading = sorted(latest, key=latest.__getitem__, reverse=True)[: len(look.SERIES)]
        return dict(zip(sorted(leading), look.SERIES, strict=False))

    def following(self) -> Timeline:
        colours = {"kept": look.INK, "preferred": look.BLUE, "default": look.ORANGE}
        return self._timeline("time gap, s", self._lines("gap", colours, dashed="default"))

    def recirculation(self) -> Timeline:
        return self._timeline("% of the air", self._lines("air", {"recirculated": look.BLUE}))

    def _tell(self, moment: Moment, decision: Decision) -> None:
        """An event or a warning only interrupts: that things then go on as before is no news."""
        if decision.get("events") or decision.get("warning"):
            last, self._interruptions[moment.app] = self._interruptions.get(moment.app), moment
            if last and last.words == moment.words and moment.t - last.t < _SAME_EVENT_S:
                return
        else:
            self._said[moment.app] = moment.words
        self.moments.append(moment)

    def _present(self, row: list[float]) -> dict[str, float]:
        signals = {n: v for n, v in zip(self._followed, row, strict=True) if not math.isnan(v)}
        if "gps_speed" in signals:
            signals.setdefault("speed", signals["gps_speed"])
        return signals

    def _trace(self, app: str, cell: int, decisions: list[Decision]) -> None:
        def each(key: str) -> list[Any]:
            return [value for decision in decisions if (value := decision.get(key)) is not None]

        match app:
            case "identity":
                matched = [d["evidence"] for d in decisions if d.get("best_match") is not None]
                self._add_by_name("match", cell, matched)
                self._add("stranger", "strangeness", cell, strangeness := each("strangeness"))
                self._add("stranger", "a stranger above this", cell, [1] * len(strangeness))
                unknown = ["a stranger"] * each("status").count("unknown")
                self._mark("verdict", cell, each("driver") + unknown)
                self._mark("warnings", cell, ["impostor alarm"] * sum(each("alarm")))
            case "state":
                self._add_by_name("scores", cell, each("scores"))
                self._mark("state", cell, each("state"))
                self._mark("warnings", cell, [f"{alert} alert" for alert in each("alert")])
                events = [event for begun in each("events") for event in begun]
                self._mark("events", cell, ["harsh manoeuvre"] * len(events))
                self.events.update(events)
            case "cruise":
                own = [d.get("time_gap_s") for d in decisions if d.get("status") == "personal"]
                self._add("gap", "preferred", cell, own)
                self._add("gap", "default", cell, each("default_time_gap_s"))
                self._mark("warnings", cell, ["collision warning"] * sum(each("warning")))
            case "comfort":
                self._add("air", "recirculated", cell, [100 * r for r in each("recirculation")])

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

    def _add(self, group: str, name: str, cell: int, values: Iterable[float | None]) -> None:
        if known := [value for value in values if value is not None and math.isfinite(value)]:
            self._traces[group][name].add(cell, sum(known), len(known))

    def _add_by_name(self, group: str, cell: int, scores: list[dict[str, float]]) -> None:
        for name in set[str]().union(*scores):
            self._add(group, name, cell, [own.get(name) for own in scores])

    def _mark(self, group: str, cell: int, names: list[str]) -> None:
        for name in set(names):
            self._traces[group][name].add(cell, count := names.count(name), count)

    def _lines(self, group: str, colours: dict[str, str], dashed: str = "") -> list[Line]:
        traces = self._traces[group]
        return [
            Line(name, colour, traces[name].means(), dashed=name == dashed)
            for name, colour in colours.items()
            if name in traces
        ]

    def _ribbon(
        self, group: str, label: str, colours: dict[str, str], *, rarest: bool = False
    ) -> list[Ribbon]:
        """Each cell shows its commonest value, or its rarest, so that no alert hides a briefer."""
        traces = {name: trace for name, trace in self._traces[group].items() if name in colours}
        counted = (
            (count, cell, name)
            for name, trace in traces.items()
            for cell, count in trace.counts.items()
        )
        cells = {cell: name for _, cell, name in sorted(counted, reverse=rarest)}
        return [Ribbon(label, colours, cells)] if cells else []

    def _state_ribbons(self) -> list[Ribbon]:
        return [
            *self._ribbon("state", "State", look.STATES),
            *self._ribbon("warnings", "Alerts", _WARNINGS, rarest=True),
            *self._ribbon("events", "Events", _WARNINGS),
        ]

    def _timeline(
        self, unit: str, lines: Sequence[Line], ribbons: Sequence[Ribbon] = ()
    ) -> Timeline:
        duration_s = max(self.duration_s, _SHORTEST_AXIS_S)
        return Timeline(self.start_s, duration_s, self._cell_s, unit, lines, ribbons)
