"""A recording that was dropped on the page. It stays in memory, and its name is only a caption."""

import re
from urllib.parse import unquote

from aiohttp import BodyPartReader, web

from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint_proto.messages import MAX_UPLOAD_BYTES, PlayRecording

TOO_LARGE = f"An upload may have {MAX_UPLOAD_BYTES >> 20} MB; `driveprint replay` takes any size."
_MAX_DBC_BYTES = MAX_UPLOAD_BYTES // 4
_LONGEST_NAME = 60


async def read_upload(request: web.Request, vehicle: str) -> PlayRecording:
    if request.content_length is None:
        raise web.HTTPLengthRequired
    if request.content_length > MAX_UPLOAD_BYTES:
        raise web.HTTPRequestEntityTooLarge(
            MAX_UPLOAD_BYTES, request.content_length, text=TOO_LARGE
        )
    files = await _files(request) if request.content_type == "multipart/form-data" else []
    recordings = [(name, data) for name, data in files if not name.lower().endswith(".dbc")]
    dbcs = [data for name, data in files if name.lower().endswith(".dbc")]
    if len(recordings) != 1 or len(dbcs) > 1:
        raise DriveprintError("give one recording, and with a CAN log at most one DBC file")
    if dbcs and len(dbcs[0]) > _MAX_DBC_BYTES:
        raise DriveprintError(f"a DBC file may have {_MAX_DBC_BYTES >> 20} MB")
    (name, data), dbc = recordings[0], dbcs[0] if dbcs else None
    return PlayRecording(vehicle=checked_name(vehicle, of="vehicle"), name=name, data=data, dbc=dbc)


async def _files(request: web.Request) -> list[tuple[str, bytes]]:
    try:
        return [
            (_caption(part.filename), bytes(await part.read()))
            async for part in await request.multipart()
            if isinstance(part, BodyPartReader) and part.filename
        ]
    except ValueError as error:
        raise DriveprintError(f"the upload is damaged ({error}); try again") from None


def _caption(filename: str) -> str:
    """Without folders or control characters, and with its ending, which tells the format."""
    name = re.split(r"[/\\]", unquote(filename))[-1]
    return "".join(filter(str.isprintable, name))[-_LONGEST_NAME:].lstrip(".") or "recording"
