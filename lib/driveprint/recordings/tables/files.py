"""A table in a file of its own."""

from driveprint.recordings.assembly import Draft
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.opening import Place, open_stream, read_text
from driveprint.recordings.recording import Recording
from driveprint.recordings.tables.delimited import MAX_HEADER_CHARACTERS, read_sheet
from driveprint.recordings.tables.headers import complete_mapping
from driveprint.recordings.tables.reader import Table
from driveprint.recordings.tables.readings import widened
from driveprint.recordings.tables.sheet import Sheet


def read_csv(place: Place, given: Mapping, draft: Draft) -> Recording:
    with open_stream(place, draft) as stream:
        if len(stream.file.read(4 * MAX_HEADER_CHARACTERS).splitlines()[0]) > MAX_HEADER_CHARACTERS:
            raise draft.error("line 1 is too long for a table; export it as CSV")
    sheet = read_sheet(read_text(place, draft), place.name, given, draft)
    return read_table(sheet, given, draft, "csv")


def read_table(sheet: Sheet, given: Mapping, draft: Draft, plain_name: str) -> Recording:
    sheet, given = widened(sheet, given, draft)
    mapping = complete_mapping(sheet, given, draft)
    return Table(sheet, mapping, draft).read(mapping.name or plain_name)
