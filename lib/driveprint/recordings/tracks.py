"""GPS tracks in GPX, NMEA 0183 and Garmin FIT, each as a table of times, positions and speeds."""

import io
import re
from datetime import UTC, date, datetime
from math import nan
from typing import Any
from xml.etree import ElementTree

import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, Rule, TimeRule
from driveprint.recordings.tables.sheet import Sheet

Fix = tuple[float, float, float, float]
"""The Unix time, the latitude and longitude in degrees, and the receiver's own speed or NaN."""

_SENTENCE = re.compile(r"\$[A-Z]{2}(RMC|GGA),[ -#%-)+-~]{10,120}(\*[0-9A-Fa-f]{2})?")
_SEMICIRCLE_DEGREES = 180 / 2**31


def read_gpx(text: str, file_name: str, builder: RecordingBuilder) -> Sheet:
    """GPX 1.0's own speed field and the apps' extensions are meant to be in m/s."""
    if "<!ENTITY" in text:
        raise builder.error("it declares XML entities, which no GPX track needs; export it again")
    fixes = []
    try:
        for _, element in ElementTree.iterparse(io.StringIO(text.lstrip())):
            if element.tag.rpartition("}")[2] == "trkpt":
                try:
                    fixes.append(_gpx_fix(element))
                except (KeyError, ValueError, OverflowError):
                    builder.skipped["point without a time or position"] += 1
                element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        if not fixes:
            raise builder.error(f"its XML is damaged ({error}); export it again") from None
        _note_damage(f"its XML breaks off ({error})", builder)
    if len(fixes) < 2:
        raise builder.error(
            "it has no track points with times; export a recorded track, not a route"
        )
    return _sheet(fixes, "gpx", "m/s", file_name)


def _gpx_fix(element: ElementTree.Element) -> Fix:
    fields = {child.tag.rpartition("}")[2].lower(): child.text or "" for child in element.iter()}
    time = datetime.fromisoformat(fields["time"].strip())
    return (
        time.replace(tzinfo=time.tzinfo or UTC).timestamp(),
        float(element.attrib["lat"]),
        float(element.attrib["lon"]),
        float(fields.get("speed", "").strip() or nan),
    )


def read_nmea(text: str, file_name: str, builder: RecordingBuilder) -> Sheet:
    """RMC sentences give the date and the speed. A log with only GGA has neither."""
    from pynmeagps import NMEAReader
    from pynmeagps.exceptions import NMEAError

    kind, fixes = "RMC" if "RMC," in text else "GGA", list[Fix]()
    for sentence in (found[0] for found in _SENTENCE.finditer(text) if found[1] == kind):
        try:
            fix = NMEAReader.parse(sentence.encode())
            if fix.status == "A" if kind == "RMC" else fix.quality:
                day = getattr(fix, "date", None) or date(1970, 1, 1)
                seconds = datetime.combine(day, fix.time, UTC).timestamp()
                knots = getattr(fix, "spd", "")
                speed = nan if knots == "" else float(knots)
                fixes.append((seconds, float(fix.lat), float(fix.lon), speed))
            else:
                builder.skipped["sentence without a fix"] += 1
        except (NMEAError, AttributeError, TypeError, ValueError):
            builder.skipped["damaged sentence"] += 1
    if len(fixes) < 2:
        raise builder.error(
            "this NMEA log has no sound RMC or GGA sentence with a fix; check the receiver"
        )
    # A receiver of several satellite systems may report each fix once for each.
    distinct = [
        fix
        for fix, after in zip(fixes, [*fixes[1:], None], strict=True)
        if not after or after[0] != fix[0]
    ]
    return _sheet(distinct, "nmea", "kn", file_name)


def read_fit(content: bytes, file_name: str, builder: RecordingBuilder) -> Sheet:
    import fitdecode

    fixes = []
    try:
        ignore = fitdecode.ErrorHandling.IGNORE
        for frame in fitdecode.FitReader(
            content, check_crc=fitdecode.CrcCheck.RAISE, error_handling=ignore
        ):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                fields = {field.name: field.value for field in frame if field.value is not None}
                if isinstance(fields.get("timestamp"), datetime):
                    fixes.append(_fit_fix(fields))
    except Exception:  # A damaged file makes fitdecode raise nearly anything.
        if not fixes:
            raise builder.error("this FIT file is damaged; copy or export it again") from None
        _note_damage("this FIT file is cut off or damaged", builder)
    if len(fixes) < 2:
        raise builder.error("this FIT file has no records; export an activity, not its summary")
    return _sheet(fixes, "fit", "m/s", file_name)


def _fit_fix(fields: dict[str, Any]) -> Fix:
    return (
        fields["timestamp"].timestamp(),
        float(fields.get("position_lat", nan)) * _SEMICIRCLE_DEGREES,
        float(fields.get("position_long", nan)) * _SEMICIRCLE_DEGREES,
        float(fields.get("enhanced_speed", fields.get("speed", nan))),
    )


def _note_damage(cause: str, builder: RecordingBuilder) -> None:
    builder.skipped["cut-off end"] += 1
    builder.warnings.append(f"{cause}; it was read as far as that")


def _sheet(fixes: list[Fix], format_name: str, speed_unit: str, file_name: str) -> Sheet:
    """The receiver's own speed is used if most fixes have one, and else that of the positions."""
    schema = dict.fromkeys(("time", "latitude", "longitude", "speed"), pl.Float64)
    cells = pl.DataFrame(fixes, schema, orient="row", strict=False)
    has_speed = sum(fix[3] >= 0 for fix in fixes) > len(fixes) / 2
    rules = {"gps_speed": Rule("speed", unit=speed_unit)} if has_speed else {}
    return Sheet(cells, "", file_name, Mapping(rules, name=format_name, time=TimeRule("time", "s")))
