"""A CAN log of any format, decoded a batch at a time."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from driveprint.recordings.assembling import Draft
from driveprint.recordings.can.dbc import Dbc
from driveprint.recordings.can.decoding import CanDecoder
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.clock import Clock, is_unix_time
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import Recording, Samples


def read_can_log(
    format_name: str,
    batches: Iterable[CanFrames],
    dbc: str | Path | None,
    mapping: Mapping,
    draft: Draft,
) -> Recording:
    """No batch is empty. Only the decoded samples stay in memory."""
    if dbc is None:
        raise draft.error("a CAN log means nothing without the car's DBC file; give it with --dbc")
    decoder, clock = CanDecoder(Dbc(dbc), mapping), Clock(draft.skipped)
    parts: dict[str, list[Samples]] = {}
    buses: set[str] = set()
    for frames, following in pairwise(chain(batches, [None])):
        assert frames is not None
        next_us = int(following.times_us[0]) if following else None
        kept, times_us = clock.mend(frames.times_us, next_us)
        timed = replace(frames if kept.all() else frames[kept], times_us=times_us)
        for signal, samples in decoder.decode(timed).items():
            parts.setdefault(signal, []).append(samples)
        buses.update(frames.bus_names)
        _refuse_doubtful_buses(decoder, draft)
    if not parts:
        raise draft.error(
            f"no frame on {', '.join(sorted(buses)) or 'any bus'} holds a mapped signal of {dbc}; "
            "check that the DBC is this car's, and any bus that the mapping names"
        )
    is_dated = is_unix_time(min(int(run[0].times_us[0]) for run in parts.values()))
    draft.skipped.update(decoder.skipped)
    draft.warnings += clock.warnings
    for signal, origin in decoder.origins.items():
        if run := parts.pop(signal, None):
            times_us = np.concatenate([part.times_us for part in run])
            draft.add(signal, origin.source, times_us, np.concatenate([p.values for p in run]))
        else:
            draft.warnings.append(f"{signal} is missing: no frame holds {origin.source}")
    clock_zero = datetime.fromtimestamp(0, UTC) if is_dated else None
    return draft.finish(format_name, clock_zero=clock_zero, restarts_us=clock.restarts_us)


def _refuse_doubtful_buses(decoder: CanDecoder, draft: Draft) -> None:
    for message, buses in decoder.doubtful_buses.items():
        raise draft.error(
            f"the id of {message} is on {' and '.join(buses)}, where it may mean different things; "
            f'choose in a --mapping file with a line such as: bus = "{buses[0]}"'
        )
