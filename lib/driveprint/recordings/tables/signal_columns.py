"""Turns a table's columns into signals in SI units, and notes what only the user can settle."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, Rule, likeliest_unit, rule_entry
from driveprint.recordings.phones.axes import ACCELERATIONS, RATES
from driveprint.recordings.plausibility.samples import SPEEDS, as_stored, within_range
from driveprint.recordings.plausibility.stage import LARGE_SHARE
from driveprint.recordings.questions import Question
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.tables.columns import likely_speeds
from driveprint.recordings.tables.headers import find_column, listed, unit_of
from driveprint.recordings.tables.numbers import CellNumbers, Column
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.timeline import Timeline
from driveprint.recordings.tables.unit_inference import (
    evident_unit,
    speed_unit,
    suggested_speed_unit,
)
from driveprint.recordings.units import usual_units
from driveprint.signals import CATALOGUE


class SignalColumns:
    def __init__(
        self, sheet: Sheet, numbers: CellNumbers, timeline: Timeline, builder: RecordingBuilder
    ) -> None:
        self._headers, self._numbers = sheet.headers, numbers
        self._timeline, self._builder = timeline, builder
        self.questions: list[Question] = []
        """Without their answers the table cannot be read."""
        self.remarks: list[Question] = []
        """Without their answers it lacks a signal other than the speed."""

    def add(self, mapping: Mapping, given: Mapping, dropouts: NDArray[np.bool_] | None) -> None:
        """Add every signal of a complete mapping to the builder."""
        usable = {
            signal: self._usable(signal, rule, is_mapped=signal in given.rules)
            for signal, rule in mapping.rules.items()
        }
        chosen = {signal: rules[0] for signal, rules in usable.items() if rules}
        # A speed without a unit can be compared with those that have one, so it comes after them.
        bare = {signal for signal, rule in chosen.items() if self._factors(signal, rule) is None}
        for signal in sorted(chosen, key=bare.__contains__):
            rule = self._with_inferred_unit(signal, chosen) if signal in bare else chosen[signal]
            if signal in bare and self._factors(signal, rule) is None:
                is_needed = signal in given.rules or (signal in SPEEDS and not self._has_speed)
                (self.questions if is_needed else self.remarks).append(self._ask_unit(signal, rule))
            else:
                self._add(signal, rule, dropouts, keep_nan=mapping.keep_nan)
        if not mapping.name and "speed" not in given.rules:
            self._check_rival_speeds(usable.get("speed", []))
        if "speed" not in {*chosen, *mapping.ignored} and not (mapping.name and self._has_speed):
            self._add_unnamed_speed(mapping, dropouts)

    @property
    def _has_speed(self) -> bool:
        return any(name in self._builder.samples for name in SPEEDS)

    def _column(self, source: str, signal: str = "") -> Column:
        header = find_column(source, self._headers) or source
        return self._numbers.read(header, is_gear=signal == "gear")

    def _values(self, source: str, signal: str = "") -> Floats:
        return self._column(source, signal).values.take(self._timeline.rows)

    def _usable(self, signal: str, rule: Rule, *, is_mapped: bool) -> list[Rule]:
        """The alternatives that hold numbers. Constant ones go last, unless they are mapped."""
        choices = list(rule.choices)
        usable = [
            choice
            for choice in choices
            if not any(np.isnan(self._column(s, signal).values).all() for s in choice.inputs)
        ]
        if not usable and is_mapped:
            raise self._builder.error(
                f"{rule.description!r}, which the mapping gives as {signal}, holds no number; "
                "map another column, or remove that line"
            )
        for choice in usable[:1] or choices[:1]:
            self._count_unreadable(choice, signal)
        if len(usable) > 1 and not is_mapped:
            usable.sort(key=lambda c: not np.ptp(np.nan_to_num(self._known(c, signal))) > 0)
        return usable

    def _known(self, rule: Rule, signal: str) -> Floats:
        values = self._column(rule.sources[0], signal).values
        return values[~np.isnan(values)].clip(-1e30, 1e30)

    def _count_unreadable(self, rule: Rule, signal: str) -> None:
        for source in rule.inputs:
            if lost := (column := self._column(source, signal)).unreadable:
                header = find_column(source, self._headers)
                self._builder.skipped[f"no number in {header}"] += lost
                share = lost / (lost + np.count_nonzero(~np.isnan(column.values)))
                if share > LARGE_SHARE and lost > 3:
                    self._builder.warnings.append(
                        f"{share:.0%} of the cells of {header} hold no number, so {signal} is "
                        "missing there"
                    )

    def _factors(self, signal: str, rule: Rule) -> list[float] | None:
        """Each source's factor to SI, or None if the unit of one is not known."""
        factors = []
        for source in rule.sources:
            stated = self._column(source, signal).unit
            stated = stated or unit_of(find_column(source, self._headers) or source)
            if (factor := rule.factor(signal, stated)) is None:
                return None
            factors.append(factor)
        return factors

    def _with_inferred_unit(self, signal: str, chosen: dict[str, Rule]) -> Rule:
        """The signal's rule with the unit that its values show, or unchanged if they show none."""
        rule = chosen[signal]
        values = self._values(rule.sources[0], signal)
        if signal in SPEEDS:
            unit = self._confirmed_speed_unit(values)
        elif unit_of(find_column(rule.sources[0], self._headers) or ""):
            return rule
        else:
            axes = next((group for group in (ACCELERATIONS, RATES) if signal in group), (signal,))
            bare = [chosen[s] for s in axes if s in chosen and not self._factors(s, chosen[s])]
            unit = evident_unit(signal, np.array([self._values(r.sources[0]) for r in bare]))
        if unit and signal not in SPEEDS:
            self._builder.warnings.append(
                f"{rule.description} states no unit, and was read in {unit}, to judge by its values"
            )
        # Zero is zero in any unit.
        unit = unit or (None if np.nan_to_num(values).any() else likeliest_unit(signal))
        return msgspec.structs.replace(rule, unit=unit)

    def _confirmed_speed_unit(self, values: Floats, least_share: float = 0.5) -> str | None:
        """The unit in which these values agree with the positions or with another speed."""
        builder, own = self._builder, Samples(self._timeline.times_us, as_stored(values))
        references = [builder.samples[name] for name in SPEEDS if name in builder.samples]
        references += [builder.track.rough_speeds] if builder.track else []
        known = ~np.isnan(own.values)
        own = Samples(own.times_us[known], own.values[known])
        return next(filter(None, (speed_unit(own, r, least_share) for r in references)), None)

    def _ask_unit(self, signal: str, rule: Rule) -> Question:
        values = self._values(rule.sources[0], signal)
        unit = suggested_speed_unit(values) if signal in SPEEDS else likeliest_unit(signal)
        choices = ", ".join(usual_units(CATALOGUE[signal].unit))
        problem = f"the unit of {rule.description!r} is not clear ({choices})"
        return Question(problem, signal, rule_entry(msgspec.structs.replace(rule, unit=unit)))

    def _in_si(self, signal: str, rule: Rule) -> Floats:
        columns = [self._values(source, signal) for source in rule.inputs]
        if CATALOGUE[signal].low == 0 and not rule.offset and rule.scale > 0 and not rule.replace:
            columns = [_without_negative_code(values) for values in columns]
        with np.errstate(over="ignore", invalid="ignore"):
            return rule.apply(columns, self._factors(signal, rule) or [])

    def _add(
        self, signal: str, rule: Rule, dropouts: NDArray[np.bool_] | None, *, keep_nan: bool
    ) -> None:
        """A blank cell is no sample. NaN, a dropout and a code for no reading are missing ones."""
        timeline, values = self._timeline, self._in_si(signal, rule)
        if dropouts is not None:
            values[dropouts] = np.nan
        if rule.warm_up_s:
            values[timeline.since_restart_us < rule.warm_up_s * MICROSECONDS] = np.nan
        columns = [self._column(source, signal) for source in rule.inputs]
        filled = [column.is_number if keep_nan else ~np.isnan(column.values) for column in columns]
        if rule.when and find_column(rule.when, self._headers):
            filled.append(np.abs(self._column(rule.when).values) > 0)
        times_us = timeline.times_us
        if not all(rows.all() for rows in filled):
            present = np.all(filled, axis=0)[timeline.rows]
            times_us, values = times_us[present], values[present]
        if rule.declared:
            self._builder.declared[signal] = rule.declared
            values = within_range(rule.declared, values, self._builder.skipped)
        self._builder.add(signal, rule.description, times_us, values)

    def _check_rival_speeds(self, rules: list[Rule]) -> None:
        """Of several columns that are all called the speed, any will do if they agree."""
        if len(rules) < 2:
            return
        rivals = [rule for rule in rules if self._factors("speed", rule)]
        speeds = [self._in_si("speed", rule).clip(0, 1000) for rule in rivals[:5]]
        for rival, values in zip(rivals[1:], speeds[1:], strict=False):
            apart = np.abs(values - speeds[0]) > 1 + speeds[0] / 4
            if apart.sum() > np.isfinite(values + speeds[0]).sum() / 2 and (values > 0).any():
                first, *others = map(rule_entry, rivals)
                names = listed([rivals[0].description, rival.description])
                self.questions.append(
                    Question(f"{names} could each be speed, and differ", "speed", first, others)
                )
                return

    def _add_unnamed_speed(self, mapping: Mapping, dropouts: NDArray[np.bool_] | None) -> None:
        """Use a column of an unknown name that another speed confirms, or else offer it."""
        taken = {source for rule in mapping.rules.values() for source in rule.inputs}
        likely = [header for header in likely_speeds(self._headers)[:20] if header not in taken]
        likely = [header for header in likely if (self._column(header).values > 0).any()]
        for header in likely:
            if unit := self._confirmed_speed_unit(self._values(header), least_share=0.8):
                self._add("speed", Rule(header, unit=unit), dropouts, keep_nan=False)
                return
        has_signal = bool(mapping.rules or self._builder.track)
        if has_signal and (not likely or self._has_speed):
            return
        problem = f"no known signal among {listed(self._headers)}"
        first, *others = [
            {
                "source": header,
                "unit": unit_of(header) or suggested_speed_unit(self._values(header)),
            }
            for header in likely[:5]
        ] or [{"source": "COLUMN", "unit": "km/h"}]
        if likely:
            problem = f"no column is known as the car's speed, but {listed(likely)} may be"
        question = Question(problem, "speed", first, others)
        (self.remarks if has_signal else self.questions).append(question)


def _without_negative_code(values: Floats) -> Floats:
    """Where a quantity cannot be negative, one recurring -1 or -999 stands for no reading."""
    negative = values[values < 0]
    is_code = len(negative) and negative[0] in (-1, -99, -999, -9999) and not np.ptp(negative)
    return np.where(values < 0, np.nan, values) if is_code else values
