"""What a block from the bus must satisfy before any logic sees it."""

import numpy as np

from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE

MAX_BLOCK_S = 600
_MAX_TRIP_US = 30 * 24 * 3600 * MICROSECONDS


def check_span(start_us: int, until_us: int) -> None:
    if not 0 <= start_us < until_us <= min(start_us + MAX_BLOCK_S * MICROSECONDS, _MAX_TRIP_US):
        raise ValueError(f"a block runs forward, for at most {MAX_BLOCK_S} s")


def check_samples(block: SignalBlock) -> None:
    if not block.samples:
        return
    if not block.samples.keys() <= CATALOGUE.keys():
        raise ValueError("a signal is not in the catalogue")
    # All signals at once: on a live block, each call to numpy costs more than its work.
    counts = [len(samples.values) for samples in block.samples.values()]
    times = np.concatenate([samples.times_us for samples in block.samples.values()])
    values = np.concatenate([samples.values for samples in block.samples.values()])
    ranges = [(CATALOGUE[name].low, CATALOGUE[name].high) for name in block.samples]
    low, high = np.array(ranges, np.float32).repeat(counts, axis=0).T
    if ((values < low) | (values > high)).any():
        raise ValueError("a value is outside its signal's range")
    if ((times < block.start_us) | (times >= block.until_us)).any():
        raise ValueError("a sample lies outside its block")
    times += np.arange(len(counts)).repeat(counts) * (block.until_us - block.start_us)
    if (times[1:] < times[:-1]).any():
        raise ValueError("a signal's times fall")
