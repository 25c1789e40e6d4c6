import argparse
import logging
import time
from pathlib import Path
from typing import Any

import msgspec

from driveprint.errors import DriveprintError
from driveprint_ingest.bookmark import Bookmark
from driveprint_ingest.feeds import Playback
from driveprint_ingest.playlist import Playlist
from driveprint_ingest.relay import Relay
from driveprint_ingest.sources.base import (
    Source,
    chosen_live_source,
    source_classes,
)
from driveprint_proto.environment import environment_options
from driveprint_proto.messages import PlayRecording, Steer
from driveprint_proto.service import Service, service_options

# Reading a long log holds up the loop, and is no hang.
PATIENCE_S = 1800
LIVE_BLOCK_S = 0.1

_log = logging.getLogger(__name__)


def play(
    service: Service, playback: Playback, bookmark: Path | None, options: argparse.Namespace
) -> None:
    playlist = Playlist(service, playback, options.speed)
    service.join()
    if not playback.idle:
        playlist.play_source(bookmark)
    service.details["state"] = "idle" if playback.idle else "ended"
    service.beat_now()
    if not options.once:
        playlist.play_on()


def driver_to_enrol(playback: Playback, bookmark: Path | None) -> dict[str, str]:
    """By vehicle. Nobody after a restart, since by then anyone may be at the wheel."""
    if playback.enroll is None:
        return {}
    if Bookmark.load(bookmark).trip:
        _log.warning("enrols nobody after a restart; start anew, or remove %s", bookmark)
        return {}
    Bookmark(trip=1).save(bookmark)
    return {playback.vehicle: playback.enroll}


def listen(service: Service, source: Source, vehicle: str, drivers: dict[str, str]) -> None:
    def refuse(_: object) -> None:
        raise DriveprintError("the source is a live car; `driveprint replay` plays beside it")

    service.details.update(vehicle=vehicle, enrols=bool(drivers))
    relay = Relay(service, str(source), source.listening_s, drivers)
    service.answer(Steer, refuse)
    service.answer(PlayRecording, refuse)
    service.join()
    with source:
        service.details["source"] = str(source)
        while True:
            due = time.monotonic() + LIVE_BLOCK_S
            for block in source.read():
                relay.push(block)
            status = source.status()
            if status.get("problem") not in (None, service.details.get("problem")):
                _log.warning("%s: %s", source, status["problem"])
            service.details.update(status, implausible=relay.skipped.total())
            service.poll(0)
            while (left_s := due - time.monotonic()) > 0:
                service.poll(left_s)


def source_options(path: Path | None) -> dict[str, Any]:
    """From the file that `up` writes, or else from variables such as DRIVEPRINT_OBD."""
    if path:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    parser = argparse.ArgumentParser()
    for name in ("vehicle", "dbc", "mapping"):
        parser.add_argument(f"--{name}")
    for source in source_classes().values():
        source.add_options(parser)
    return environment_options(parser)


def main() -> None:
    parser = service_options("ingest")
    parser.add_argument("--source", type=Path, help="JSON: what to play; default: the virtual car")
    parser.add_argument("--speed", type=float)
    parser.add_argument("--once", action="store_true", help="play nothing after the source")
    options = parser.parse_args()
    bookmark = options.source and options.source.with_name("bookmark")
    with Service(options, PATIENCE_S) as service:
        service.details["state"] = "playing"
        try:
            chosen = source_options(options.source)
            playback = msgspec.convert(chosen, Playback)
            if source := chosen_live_source(chosen | msgspec.structs.asdict(playback)):
                listen(service, source, playback.vehicle, driver_to_enrol(playback, bookmark))
            else:
                play(service, playback, bookmark, options)
        except DriveprintError as error:
            service.details.update(error=str(error), state="failed")
            service.beat_now()
        service.run()


if __name__ == "__main__":
    main()
