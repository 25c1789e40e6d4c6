"""GPX tracks. They give a speed and nothing else."""

import io
from datetime import UTC, datetime
from math import nan
from xml.etree import ElementTree

import numpy as np

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import Clock
from driveprint.recordings.positions import speeds_along
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.streams import FilePath, read_whole


def read_gpx(path: FilePath, builder: RecordingBuilder) -> Recording:
    points = _points(read_whole(path, builder), builder)
    if len(points) < 2:
        raise builder.error(
            "it has no track points with times; export a recorded track, not a route"
        )
    seconds, latitudes, longitudes, speeds = np.array(points).T
    clock = Clock(builder.skipped)
    kept, times_us = clock.repair((seconds * MICROSECONDS).round().astype(np.int64))
    builder.warnings += clock.warnings
    # GPX 1.0's own speed field and the apps' extensions are all in m/s.
    if (has_speed := ~np.isnan(speeds[kept])).mean() > 0.5 and np.nanmax(speeds) > 0:
        builder.add("gps_speed", "speed", times_us[has_speed], speeds[kept][has_speed])
    else:
        legs = speeds_along(times_us, latitudes[kept], longitudes[kept])
        builder.add("gps_speed", "distance between points", *legs)
    clock_zero = datetime.fromtimestamp(0, UTC)
    return builder.finish("gpx", clock_zero=clock_zero, restarts_us=clock.restarts_us)


def _points(content: bytes, builder: RecordingBuilder) -> list[tuple[float, float, float, float]]:
    if b"<!ENTITY" in content:
        raise builder.error("it declares XML entities, which no GPX track needs; export it again")
    points = []
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(content.lstrip())):
            if element.tag.rpartition("}")[2] == "trkpt":
                try:
                    points.append(_point(element))
                except (KeyError, ValueError, OverflowError):
                    builder.skipped["point without a time or position"] += 1
                element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        if not points:
            raise builder.error(f"its XML is damaged ({error}); export it again") from None
        builder.skipped["cut-off end"] += 1
        builder.warnings.append(f"its XML breaks off ({error}); it was read as far as that")
    return points


def _point(element: ElementTree.Element) -> tuple[float, float, float, float]:
    fields = {child.tag.rpartition("}")[2].lower(): child.text or "" for child in element.iter()}
    time = datetime.fromisoformat(fields["time"].strip())
    return (
        time.replace(tzinfo=time.tzinfo or UTC).timestamp(),
        float(element.attrib["lat"]),
        float(element.attrib["lon"]),
        float(fields.get("speed", "").strip() or nan),
    )
