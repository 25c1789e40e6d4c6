"""Names the formats that we do not read, so that none is taken for a table."""

import re

_TO_CSV, _TO_GPX = "export it as CSV", "export it as GPX"
_MEDIA = "export its telemetry as CSV or GPX"
# How each begins, what it is, and what to do. The first that fits counts.
_FORMATS = [
    (rb"%PDF", "a PDF document", "give the recording itself"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8", "a picture", "give the recording itself"),
    (rb"....ftyp|RIFF|\x1a\x45\xdf\xa3", "a video or a sound", _MEDIA),
    (rb"7z\xbc\xaf|Rar!|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|.{257}ustar", "an archive", "unpack it"),
    (rb"SQLite format 3", "an SQLite database", "export its table as CSV"),
    (rb"PGDMP|--\s+-- PostgreSQL", "a PostgreSQL dump", "export the table as CSV"),
    (rb"MATLAB \d", "a MATLAB file", _TO_CSV),
    (rb"\x89HDF", "an HDF5 file", _TO_CSV),
    (rb"ARROW1|FEA1", "an Arrow or Feather file", "write it as Parquet"),
    (rb"\x93NUMPY|\x80[\x02-\x05]", "a NumPy or pickle file", _TO_CSV),
    (rb"#ROSBAG|\x89MCAP", "a ROS or MCAP recording", _TO_CSV),
    (rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n", "a packet capture", "convert it to candump"),
    (rb"MLVLG", "a MegaLogViewer log", _TO_CSV),
    (rb"<hCNF", "an AiM XRK log", _TO_CSV),
    (rb"@\0\0\0\0\0\0\0", "a MoTeC log", _TO_CSV),
    (rb"TDSm", "a TDMS file", _TO_CSV),
    (rb"\xb5\x62[\x01-\x28]", "a u-blox UBX log", "export it as NMEA or GPX"),
    (rb".*\n\[header\].*\n\[column names\]", "a Racelogic VBO log", _TO_CSV),
    (rb".*\n(?:BO|NS)_ ", "a DBC file", "give a CAN log, and this file with --dbc"),
    (rb"\W*<.*<kml", "a KML file", _TO_GPX),
    (rb"\W*<.*<TrainingCenterDatabase", "a TCX file", "export it as GPX or FIT"),
    (rb"(?i)\W*<(?:!doctype )?html", "a web page", "download the recording itself"),
    (rb"\W*<[?!A-Za-z][^\n>]*>\s*(?:<|$)", "XML, and not a GPX track", _TO_CSV),
    (rb'[\s\xef\xbb\xbf]*(?:\{\s*["}]|\[\s*[{\[])', "JSON", "export it as CSV or GPX"),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
    (rb".{0,2000}\bELM327 v.*[\r\n]>? ?(?:AT|41 ?0)", "an ELM327 transcript", _TO_CSV),
]
_PATTERNS = [(re.compile(pattern, re.DOTALL), name, remedy) for pattern, name, remedy in _FORMATS]


def why_unsupported(head: bytes) -> str | None:
    """If a file that begins like this is in a format that we do not read: which, and what to do."""
    for pattern, name, remedy in _PATTERNS:
        if pattern.match(head[:2048]):
            return f"this is {name}, which Driveprint does not read as a recording; {remedy}"
    return None
