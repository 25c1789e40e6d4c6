import argparse
import logging
from pathlib import Path

import msgspec

from driveprint.errors import DriveprintError
from driveprint_ingest.bookmark import Bookmark
from driveprint_ingest.feeds import Source
from driveprint_ingest.live import LiveVehicle
from driveprint_ingest.playlist import Playlist
from driveprint_proto.gaps import Gaps
from driveprint_proto.messages import Decisions, Heartbeat, PlayRecording, Steer
from driveprint_proto.metrics import MISSED
from driveprint_proto.roster import Roster
from driveprint_proto.service import Service, service_options

# Reading a long log holds up the loop, and is no hang.
PATIENCE_S = 1800
LIVE_BLOCK_S = 0.1

_log = logging.getLogger(__name__)


def play(
    service: Service, source: Source, bookmark: Path | None, options: argparse.Namespace
) -> None:
    playlist = Playlist(service, source, options.speed)
    service.join()
    playlist.play_source(bookmark)
    service.details["state"] = "ended"
    service.beat_now()
    if not options.once:
        playlist.play_on()


def driver_to_enrol(source: Source, bookmark: Path | None) -> str | None:
    """Nobody after a restart, since by then anyone may be at the wheel."""
    if source.enroll is None:
        return None
    if Bookmark.load(bookmark).trip:
        _log.warning("enrols nobody after a restart; start anew, or remove %s", bookmark)
        return None
    Bookmark(trip=1).save(bookmark)
    return source.enroll


def bridge(service: Service, source: Source, bookmark: Path | None, interface: str) -> None:
    from driveprint_ingest.can_bridge import CanBridge

    def refuse(_: object) -> None:
        raise DriveprintError("the source is a live car; `driveprint replay` plays beside it")

    roster, driver = Roster(), driver_to_enrol(source, bookmark)
    vehicle = LiveVehicle(service, roster, source.vehicle, interface, driver)
    service.details.update(vehicle=source.vehicle, enrols=driver is not None)
    service.on(Heartbeat, roster.hear)
    gaps = Gaps()
    service.on(Decisions, lambda decided: MISSED.inc(gaps.before(decided)), source.vehicle)
    service.answer(Steer, refuse)
    service.answer(PlayRecording, refuse)
    service.join()
    with CanBridge(interface, source.bitrate, source.dbc, source.mapping, source.allow_ack) as can:
        while True:
            vehicle.push(can.read(LIVE_BLOCK_S), can.origins)
            service.details.update(can.counts, stale=can.stale, problem=can.problem)
            service.poll(0)


def main() -> None:
    parser = service_options("ingest")
    parser.add_argument("--source", type=Path, help="JSON: what to play; default: the virtual car")
    parser.add_argument("--speed", type=float)
    parser.add_argument("--once", action="store_true", help="play nothing after the source")
    options = parser.parse_args()
    source = msgspec.json.decode(
        options.source.read_bytes() if options.source else b"{}", type=Source
    )
    bookmark = options.source and options.source.with_name("bookmark")
    with Service(options, PATIENCE_S) as service:
        service.details["state"] = "playing"
        try:
            if source.can:
                bridge(service, source, bookmark, source.can)
            else:
                play(service, source, bookmark, options)
        except DriveprintError as error:
            service.details.update(error=str(error), state="failed")
            service.beat_now()
        service.run()


if __name__ == "__main__":
    main()
