"""CAN frames in batches, as every log format and live source delivers them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Integers

MAX_STANDARD_ID = 0x7FF


@dataclass(frozen=True)
class CanFrames:
    """Data frames in the order of their arrival, one a row."""

    times_us: NDArray[np.int64]
    ids: NDArray[np.int64]
    data: NDArray[np.uint8]
    """As wide as the longest frame at least. Bytes past a frame's length mean nothing."""
    lengths: Integers | NDArray[np.uint8]
    extended: NDArray[np.bool_] | None = None
    """Which ids have 29 bits. By default, those that do not fit in 11."""
    buses: Integers | None = None
    """Each frame's place in `bus_names`. By default the first."""
    bus_names: tuple[str, ...] = ("can0",)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "CanFrames":
        return replace(
            self,
            times_us=self.times_us[rows],
            ids=self.ids[rows],
            data=self.data[rows],
            lengths=self.lengths[rows],
            extended=None if self.extended is None else self.extended[rows],
            buses=None if self.buses is None else self.buses[rows],
        )

    def keys(self) -> NDArray[np.int64]:
        """Each frame's `message_key`."""
        extended = self.ids > MAX_STANDARD_ID if self.extended is None else self.extended
        return self.ids + extended * message_key(0, extended=True)


def message_key(frame_id: int, *, extended: bool) -> int:
    """Tells an 11-bit id from the 29-bit id of the same number."""
    return frame_id | extended << 31
