"""The evaluations' folds, as a scikit-learn splitter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import GroupKFold
from sklearn.utils import check_consistent_length, column_or_1d

from driveprint.evaluation.splits import FOLDS, fold_numbers


class HeldOutTrips(GroupKFold):  # type: ignore[misc]
    """Cross-validation that never cuts a trip in two, and has every driver in every training set.

    `y` gives each row's driver, and `groups` its trip. A driver's trips are dealt into the folds
    in turn, in the order in which they first appear, just as in `evaluate`. Trips of different
    drivers may share a name. For a new driver, use scikit-learn's `LeaveOneGroupOut` instead.

    Args:
        n_splits: The number of folds. It is fewer if no driver has so many trips.

    Examples:
        >>> drivers, trips = ["Ada"] * 4 + ["Ben"] * 2, [1, 1, 2, 2, 1, 2]
        >>> [test.tolist() for _, test in HeldOutTrips().split(range(6), drivers, trips)]
        [[0, 1, 4], [2, 3, 5]]
    """

    def __init__(self, n_splits: int = FOLDS) -> None:
        super().__init__(n_splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds that `split` gives."""
        if y is None or groups is None:
            return int(self.n_splits)
        return int(self._folds(y, groups).max()) + 1

    def _iter_test_indices(self, X: Any, y: Any, groups: Any) -> Iterator[NDArray[np.intp]]:
        folds = self._folds(y, groups)
        return (np.flatnonzero(folds == fold) for fold in range(folds.max() + 1))

    def _folds(self, y: ArrayLike | None, groups: ArrayLike | None) -> NDArray[np.intp]:
        if y is None or groups is None:
            raise ValueError("give each row's driver as y, and its trip as groups")
        check_consistent_length(y, groups)
        rows = list(zip(column_or_1d(y).tolist(), column_or_1d(groups).tolist(), strict=True))
        trips = list(dict.fromkeys(rows))
        drivers = [driver for driver, _ in trips]
        if lone := [driver for driver in dict.fromkeys(drivers) if drivers.count(driver) < 2]:
            raise ValueError(f"{lone[0]!r} has only one trip, which cannot both teach and test")
        fold_of = dict(zip(trips, fold_numbers(drivers, self.n_splits), strict=True))
        return np.array([fold_of[row] for row in rows])
