"""Scorecards: the journal summed up for each driver and vehicle. docs/journal.md has the formulas.

They describe driving. None of them predicts a crash.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Column
from driveprint.journal import journal_columns
from driveprint.outputs import OutputKind
from driveprint.store.entries import Card, Period, Scorecards, TripFilter, table_columns
from driveprint.store.listing import TripMeasures, trip_measures
from driveprint.store.store import Store


def _is_scorecard_table(path: Path) -> bool:
    """One to which somebody has added a column is their own work."""
    from driveprint.table_files import written_columns

    found, own = written_columns(path), list(table_columns(journal_columns()))
    return found[:4] == own[:4] and set(found) <= set(own)


SCORECARD_TABLE = OutputKind("a table of scorecards", _is_scorecard_table)


def scorecards(
    store: Store, chosen: TripFilter | None = None, by: Period | None = None
) -> Scorecards:
    """Trends compare weeks, unless `by` says months. Only with `by` are the periods listed."""
    trips, columns = trip_measures(store, chosen or TripFilter()), journal_columns()
    table = _Table(trips, columns, by)
    drivers = table.cards([trip.name for trip in trips])
    return Scorecards(drivers, table.cards([trip.vehicle for trip in trips]), columns, by)


class _Table:
    """The trips' measures as arrays, with NaN for what was not measured."""

    def __init__(self, trips: Sequence[TripMeasures], columns: list[Column], by: Period | None):
        keys = ("distance_km", *(column.key for column in columns))
        values = np.array([list(map(trip.values.get, keys)) for trip in trips], float)
        facts = [
            (t.is_confirmed, t.name is not None, t.has_alarm, t.duration_s, t.driving_s)
            for t in trips
        ]
        self._columns, self._by = columns, by
        self._values = values.reshape(len(trips), len(keys))
        self._facts = np.array(facts, float).reshape(len(trips), 5)
        self._periods = [_first_day(trip.day, by or "week") for trip in trips]

    def cards(self, names: Sequence[str | None]) -> list[Card]:
        groups: dict[str | None, dict[str | None, list[int]]] = {}
        for row, (name, period) in enumerate(zip(names, self._periods, strict=True)):
            groups.setdefault(name, {}).setdefault(period, []).append(row)
        return [self._with_trend(name, groups[name]) for name in sorted(groups, key=_none_last)]

    def _with_trend(self, name: str | None, periods: dict[str | None, list[int]]) -> Card:
        ordered = sorted(periods, key=_none_last)
        card = self._card(name, None, [row for rows in periods.values() for row in rows])
        if self._by:
            card.periods.extend(self._card(name, period, periods[period]) for period in ordered)
        dated = [period for period in ordered if period]
        card.trend.update(self._trend([periods[period] for period in dated]))
        if len(dated) > 1:
            km = self._card(name, dated[-1], periods[dated[-1]]).distance_km
            card.latest.update(period=dated[-1], distance_km=km)
        return card

    def _trend(self, periods: Sequence[list[int]]) -> dict[str, float | None]:
        keys = ("distance_km", *(column.total_key for column in self._columns))
        if len(periods) < 2:
            return dict.fromkeys(keys)
        *earlier, latest = periods
        before = self._totals([row for rows in earlier for row in rows])[0]
        # A sum is compared with that of an average earlier period in which it was measured.
        measured_in = sum((~np.isnan(self._values[rows])).any(axis=0) for rows in earlier)
        is_sum = np.array([True, *(column.total == "sum" for column in self._columns)])
        before = np.where(is_sum, before / np.maximum(measured_in, 1), before)
        return dict(zip(keys, map(_number, self._totals(latest)[0] - before), strict=True))

    def _totals(self, rows: list[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The distance and each column's total, and on what distance each was measured."""
        values = self._values[rows]
        is_measured, km = ~np.isnan(values), np.nan_to_num(values[:, 0])
        known, measured_km = np.nan_to_num(values), km @ is_measured
        over_km = np.where(measured_km > 0, measured_km, np.nan)
        ways = {
            "sum": np.where(is_measured.any(axis=0), known.sum(axis=0), np.nan),
            "per_100km": 100 * known[km > 0].sum(axis=0) / over_km,
            "mean": km @ known / over_km,
        }
        chosen = ("sum", *(column.total for column in self._columns))
        return np.array([ways[way][place] for place, way in enumerate(chosen)]), measured_km

    def _card(self, name: str | None, period: str | None, rows: list[int]) -> Card:
        (distance_km, *totals), measured_km = self._totals(rows)
        facts, km = self._facts[rows], np.nan_to_num(self._values[rows, 0])
        confirmed, named, alarms, duration_s, driving_s = facts.sum(axis=0).tolist()
        confirmed_km, named_km = (km @ facts[:, :2]).tolist()
        keys = [column.total_key for column in self._columns]
        return Card(
            name,
            period,
            trips=len(rows),
            confirmed_trips=int(confirmed),
            inferred_trips=int(named - confirmed),
            alarms=int(alarms),
            distance_km=_number(distance_km),
            confirmed_km=round(confirmed_km, 3),
            inferred_km=round(named_km - confirmed_km, 3),
            duration_s=round(duration_s, 1),
            driving_s=round(driving_s, 1),
            values=dict(zip(keys, map(_number, totals), strict=True)),
            measured_km=dict(zip(keys, measured_km[1:].round(3).tolist(), strict=True)),
        )


@cache
def _first_day(day: str | None, period: Period) -> str | None:
    if day is None:
        return None
    found = date.fromisoformat(day)
    return str(found - timedelta(found.weekday() if period == "week" else found.day - 1))


def _none_last(name: str | None) -> tuple[bool, str]:
    return name is None, (name or "").casefold()


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
