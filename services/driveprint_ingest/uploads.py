"""A recording that came over the bus. Its file lasts only while it is read."""

import tempfile
from pathlib import Path, PurePosixPath

import msgspec

from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint.recordings.reading import read_trips
from driveprint.recordings.trip import Trip
from driveprint_ingest.feeds import Feed, RecordedFeed
from driveprint_proto.messages import PlayRecording

_LONGEST_NAME = 60


def uploaded_feeds(upload: PlayRecording, vehicle: str) -> list[Feed]:
    name = checked_name(PurePosixPath(upload.name).name[-_LONGEST_NAME:], of="recording")
    with tempfile.TemporaryDirectory(prefix="driveprint-upload-") as folder:
        # The prefix keeps a name such as ".." inside the folder, and apart from the DBC's.
        path, dbc = Path(folder) / f"_{name}", Path(folder) / "upload.dbc"
        path.write_bytes(upload.data)
        dbc.write_bytes(upload.dbc or b"")
        try:
            trips = read_trips([path], vehicle=vehicle, dbc=dbc if upload.dbc else None)
        except DriveprintError as error:
            words = str(error).replace(str(path), name).replace(str(dbc), "the DBC")
            raise DriveprintError(words) from None
    named = (Trip(msgspec.structs.replace(t.info, recording=name), t.signals) for t in trips)
    return [RecordedFeed(trip) for trip in named]
