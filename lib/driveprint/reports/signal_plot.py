"""A page with a chart of each of a recording's signals."""

import numpy as np

from driveprint.apps.charts import BLUE, GREY
from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Recording, Samples
from driveprint.reports.inspection import Inspection
from driveprint.reports.page import Page
from driveprint.signals import CATALOGUE

_COLUMNS = 1500


def recording_page(recording: Recording, found: Inspection) -> Page:
    page = Page(found.recording, f"{found.format}, {found.duration_s:.0f} s")
    for warning in found.warnings:
        page.caution(warning)
    for name, summary in found.signals.items():
        caption = f"From {summary.source}, at {summary.rate_hz:.3g} Hz"
        with page.chart(caption, height=2.1) as figure:
            axes = figure.add_subplot(xlabel="s", ylabel=summary.unit)
            axes.set_title(name, loc="left")
            axes.set_xlim(0, max(recording.duration_s, 1))
            axes.plot(*_outline(name, recording.samples[name]), color=BLUE, linewidth=0.8)
            for trip in found.trips[1:100]:
                axes.axvline(trip.offset_s, color=GREY, linestyle=":")
    return page


def _outline(name: str, samples: Samples) -> tuple[Floats, Floats]:
    """The least and the greatest value in each column of pixels, with breaks where it is stale."""
    times_us, values = samples.times_us, samples.values
    edges_us = np.linspace(times_us[0], times_us[-1], _COLUMNS).astype(np.int64)
    firsts = np.unique(times_us.searchsorted(edges_us))
    extremes = np.column_stack([pick.reduceat(values, firsts) for pick in (np.fmin, np.fmax)])
    seconds = (times_us[firsts] / MICROSECONDS).repeat(2)
    pauses_us = times_us[firsts[1:]] - times_us[firsts[1:] - 1]
    breaks = 2 * (np.flatnonzero(pauses_us > CATALOGUE[name].stale_after_s * MICROSECONDS) + 1)
    return np.insert(seconds, breaks, np.nan), np.insert(
        extremes.ravel().astype(float), breaks, np.nan
    )
