"""A CAN log of any format, decoded a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from driveprint.errors import RecordingError
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can.dbc import Dbc, load_dbc
from driveprint.recordings.can.decoding import CanDecoder
from driveprint.recordings.can.frames import (
    ERROR_FRAME,
    EXTENDED,
    REMOTE_FRAME,
    CanFrames,
    distinct,
    join_frames,
    key_text,
)
from driveprint.recordings.can.sample_buffer import SampleBuffer
from driveprint.recordings.can.survey import ambiguous_bus
from driveprint.recordings.clock import Clock, is_unix_time, later_by
from driveprint.recordings.mapping import Mapping, mapping_line
from driveprint.recordings.recording import (
    MICROSECONDS,
    Recording,
    Samples,
    Traffic,
    UndecodedLogError,
)

SURVEY_FRAMES = 50_000
_LEFT_OVER = "frame before the clock was reset"


def read_can_log(
    format_name: str,
    batches: Iterable[CanFrames],
    clock_zero: datetime | None,
    dbc_path: str | Path | None,
    mapping: Mapping,
    builder: RecordingBuilder,
) -> Recording:
    """Decode non-empty batches of frames into a recording. Only the samples stay in memory."""
    dbc = load_dbc(dbc_path) if dbc_path else None
    rest = iter(batches)
    heard = _first_frames(rest, format_name, builder)
    try:
        decoder = CanDecoder(dbc, mapping, heard)
        check_dbc_matches(decoder, dbc, mapping)
    except RecordingError as error:
        raise builder.error(str(error)) from None
    clock, buffer, buses = Clock(builder.skipped), SampleBuffer(), heard.bus_names
    keys: set[int] = set()
    replied_speeds: list[Samples] = []
    count, first_us, last_us = 0, None, 0
    for frames, following in pairwise(chain([heard], rest, [None])):
        assert frames is not None
        next_us = int(following.times_us[0]) if following else None
        kept, times_us = clock.repair(frames.times_us, next_us)
        count += len(frames)
        if len(times_us):
            first_us, last_us = (
                int(times_us[0]) if first_us is None else first_us,
                int(times_us[-1]),
            )
            timed = replace(frames if kept.all() else frames[kept], times_us=times_us)
            buffer.add(decoder.decode(timed))
            replied_speeds += filter(None, [decoder.replied_speed])
            keys.update(distinct(timed.keys().astype(np.uint32)))
            buses = frames.bus_names
        for message, carriers in decoder.ambiguous_buses.items():
            raise builder.error(ambiguous_bus(message, carriers))
    first_us = first_us or 0
    logged_s = (last_us - first_us) / MICROSECONDS
    builder.skipped.update(decoder.skipped)
    builder.warnings += [*(dbc.warnings if dbc else ()), *clock.warnings, *buffer.warnings]
    builder.warnings += decoder.warnings
    traffic = Traffic(
        count + _frames_skipped(builder.skipped),
        list(buses),
        _texts(keys),
        _texts(_known(keys, dbc, decoder)),
        _texts(decoder.keys_decoded),
        decoder.choice.toml,
        decoder.choice.is_proposed,
    )
    if is_unix_time(first_us):
        clock_zero = datetime.fromtimestamp(0, UTC)
    elif clock_zero and clock_zero.year < 1990:
        clock_zero = None
    if cause := why_undecoded(decoder, dbc, has_samples=bool(buffer)):
        if decoder.choice.rules and not buffer:
            raise builder.error(cause)
        raise _undecoded(format_name, cause, traffic, logged_s, builder)
    zero_us = _add_signals(buffer, decoder, mapping, builder)
    builder.rows = count
    if replied_speeds:
        times_us = np.concatenate([part.times_us for part in replied_speeds]) - zero_us
        values = np.concatenate([part.values for part in replied_speeds])
        builder.reference_speed = "its OBD-II replies", Samples(times_us, values)
    recording = builder.finish(
        format_name,
        clock_zero=later_by(clock_zero, zero_us),
        restarts_us=[restart_us - zero_us for restart_us in clock.restarts_us],
    )
    return replace(recording, traffic=traffic, logged_s=logged_s)


def _undecoded(
    format_name: str, cause: str, traffic: Traffic, logged_s: float, builder: RecordingBuilder
) -> UndecodedLogError:
    empty = Recording(builder.name, format_name, {}, {}, traffic=traffic, logged_s=logged_s)
    described = replace(empty, skipped=dict(+builder.skipped), warnings=[*builder.warnings, cause])
    return UndecodedLogError(f"{builder.name}: {cause}", described)


def check_dbc_matches(decoder: CanDecoder, dbc: Dbc | None, mapping: Mapping) -> None:
    """Refuse a DBC that is probably another car's, unless the user has mapped its signals."""
    survey = decoder.survey
    if not dbc or not survey or survey.has_obd or mapping.rules:
        return
    if not len(survey.keys):
        raise RecordingError(f"no frame is on the bus {mapping.bus!r}; name another in the mapping")
    known, heard = survey.fitting_ids, len(survey.keys)
    if not survey.fits:
        share = f"only {known}" if known else "none"
        raise RecordingError(
            f"{dbc.path} matches {share} of the {heard} ids that came, with their lengths; "
            "check that the DBC is for this car and this bus, or name its signals in a --mapping"
        )


def why_undecoded(decoder: CanDecoder, dbc: Dbc | None, *, has_samples: bool) -> str | None:
    ambiguities = decoder.choice.ambiguities
    if "speed" in ambiguities.keys() - decoder.origins.keys():
        return ambiguities["speed"].message
    if has_samples:
        return None
    if dbc is None:
        return "these frames mean nothing without the car's DBC file; give it with --dbc"
    if decoder.choice.rules:
        return (
            f"{dbc.path} matches no frame with a mapped signal; "
            "check that the DBC is this car's, and any bus that the mapping names"
        )
    return next((ambiguity.message for ambiguity in ambiguities.values()), None) or (
        f"no signal of {dbc.path} has a known name; name them in a --mapping file "
        f"with lines such as: {mapping_line('speed', 'MESSAGE.SIGNAL', 'km/h')}"
    )


def _first_frames(
    batches: Iterator[CanFrames], format_name: str, builder: RecordingBuilder
) -> CanFrames:
    first: list[CanFrames] = []
    while sum(map(len, first)) < SURVEY_FRAMES and (batch := next(batches, None)):
        first.append(batch)
    if not first:
        skipped = "".join(f" ({count}: {why})" for why, count in (+builder.skipped).items())
        cause = f"it holds no data frame{skipped}; check the logger's bit rate"
        if count := _frames_skipped(builder.skipped):
            raise _undecoded(format_name, cause, Traffic(count, [], [], [], [], ""), 0.0, builder)
        raise builder.error(cause)
    frames = join_frames(first)
    # An adapter may hand over a few frames from its last session before it resets its clock.
    for reset in np.flatnonzero(np.diff(frames.times_us) < -MICROSECONDS)[:1] + 1:
        before_us, after_us = frames.times_us[:reset], frames.times_us[reset : reset + 3]
        is_brief = reset > 1 and np.ptp(before_us) < MICROSECONDS / 2
        if is_brief and len(after_us) == 3 and after_us.max() < before_us[0] - MICROSECONDS:
            builder.skipped[_LEFT_OVER] += int(reset)
            return frames[reset:]
    return frames


def _frames_skipped(skipped: Counter[str]) -> int:
    return sum(skipped[reason] for reason in (ERROR_FRAME, REMOTE_FRAME, _LEFT_OVER))


def _texts(keys: set[int]) -> list[str]:
    return list(map(key_text, sorted(keys)))


def _known(keys: set[int], dbc: Dbc | None, decoder: CanDecoder) -> set[int]:
    messages = dbc.messages if dbc else []
    known = keys & {message.key for message in messages}
    if decoder.survey and decoder.survey.is_j1939:
        groups = {(m.group_mask, m.key & m.group_mask) for m in messages if m.key & EXTENDED}
        masks = {mask for mask, _ in groups}
        known |= {key for key in keys for mask in masks if (mask, key & mask) in groups}
    return known


def _add_signals(
    buffer: SampleBuffer, decoder: CanDecoder, mapping: Mapping, builder: RecordingBuilder
) -> int:
    """Add the decoded signals to the builder, and return the log's time at the first sample."""
    zero_us, signals = buffer.finish()
    for signal, origin in decoder.origins.items():
        if signal in signals:
            builder.keep(signal, origin.source, signals[signal])
        elif signal in mapping.rules:
            builder.warnings.append(f"{signal} is missing: no frame holds {origin.source}")
    ambiguities = decoder.choice.ambiguities
    builder.warnings += [
        ambiguity.message for signal, ambiguity in ambiguities.items() if signal not in signals
    ]
    return zero_us
