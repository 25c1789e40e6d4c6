"""How long the store keeps the trips that `up` sees and nobody confirms."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from driveprint.errors import DriveprintError
from driveprint.store.database import UnwritableError
from driveprint.words import fault

if TYPE_CHECKING:
    from driveprint.store.store import Store

SECTION = "journal"
"""Its name among the apps' settings. It holds for every vehicle."""
EVERY_VEHICLE = ""
DAY_S = 24 * 3600

_Days = Annotated[float, msgspec.Meta(ge=0, le=36_500)]
_WAITING = "confirmed = 0 AND kept = 0 AND added_at <= ?"
# A trip that a crash cut off must get its result before its signals go.
_HAS_RESULT = "digest = (SELECT digest FROM results WHERE trip = key)"
_HAS_ENDED = "coalesce(under_way_until, 0) < ?"


class Retention(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    signals_days: _Days = 7
    results_days: _Days | None = None
    """None keeps them until they are removed, and 0 keeps nothing of such a trip."""

    @classmethod
    def of(cls, chosen: dict[str, Any]) -> "Retention":
        try:
            return msgspec.convert(chosen, cls, strict=False)
        except msgspec.ValidationError as error:
            cause = f"{fault(error)}; `driveprint settings {SECTION}` shows them"
            raise DriveprintError(f"the settings of {SECTION} are not valid: {cause}") from None

    @property
    def keeps_nothing(self) -> bool:
        return self.results_days == 0

    @property
    def signals_kept_s(self) -> float:
        results_days = self.signals_days if self.results_days is None else self.results_days
        return min(self.signals_days, results_days) * DAY_S

    def describe(self) -> str:
        """One line for `up` to print."""
        change = f"`driveprint settings {SECTION}` changes this."
        if self.keeps_nothing:
            return f"Nothing is kept of a trip unless you confirm its driver. {change}"
        days = self.results_days
        results = "until you remove it" if days is None else f"for {_days(days)}"
        signals = self.signals_kept_s / DAY_S
        return (
            f"Each trip's result is kept {results}, and its signals "
            f"{f'for {_days(signals)}' if signals else 'only while it is driven'} unless you "
            f"confirm its driver or add it as a file. No position is kept. {change}"
        )


def retention(store: "Store") -> Retention:
    return Retention.of(store.settings(EVERY_VEHICLE).get(SECTION, {}))


def expire(store: "Store", now: float) -> None:
    """Drop the signals and the trips whose time is up, if the disk allows a change."""
    kept = retention(store)
    overdue: list[tuple[Any, ...]] = [
        ("FROM erased_under_way WHERE until < ?", now),
        (
            "FROM signals WHERE trip IN (SELECT key FROM trips WHERE has_signals"
            f" AND {_WAITING} AND {_HAS_ENDED} AND {_HAS_RESULT})",
            *(now - kept.signals_kept_s, now),
        ),
    ]
    if kept.results_days is not None:
        overdue.append((f"FROM trips WHERE {_WAITING}", now - kept.results_days * DAY_S))
    for rows, *values in overdue:
        if store.database.read(f"SELECT 1 {rows} LIMIT 1", *values):
            with suppress(UnwritableError):
                store.database.write(f"DELETE {rows}", *values)


def _days(count: float) -> str:
    return f"{count:g} day{'' if count == 1 else 's'}"
