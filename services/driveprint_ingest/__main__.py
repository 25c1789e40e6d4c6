from pathlib import Path

import msgspec

from driveprint.codec import decode, encode
from driveprint.errors import DriveprintError
from driveprint.profiles.plan import Plan
from driveprint_ingest.feeds import NewFeed, Source
from driveprint_ingest.player import Player
from driveprint_proto.service import Service, service_options

# Reading a long log holds up the loop, and is no hang.
PATIENCE_S = 1800


class Bookmark(msgspec.Struct, frozen=True):
    """Lets a restarted ingest carry on with the same trip and the same models."""

    trip: int = 0
    plan: Plan | None = None

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.write_bytes(encode(self))
        draft.replace(path)


def play_all(player: Player, feeds: list[NewFeed], path: Path) -> None:
    bookmark = decode(path.read_bytes(), Bookmark) if path.exists() else Bookmark()
    while bookmark.trip < len(feeds):
        new_feed = feeds[bookmark.trip]
        plan = bookmark.plan or player.plan(new_feed().info)
        Bookmark(bookmark.trip, plan).save(path)
        player.play(new_feed, plan)
        bookmark = Bookmark(bookmark.trip + 1)
        bookmark.save(path)


def main() -> None:
    parser = service_options("ingest")
    parser.add_argument("--source", type=Path, required=True, help="a JSON file: what to play")
    parser.add_argument("--speed", type=float)
    options = parser.parse_args()
    with Service(options, PATIENCE_S) as service:
        player = Player(service, options.speed)
        service.details["state"] = "playing"
        service.join()
        try:
            source = msgspec.json.decode(options.source.read_bytes(), type=Source)
            play_all(player, source.feeds(), options.source.with_name("bookmark"))
            service.details["state"] = "ended"
        except DriveprintError as error:
            service.details.update(error=str(error), state="failed")
        service.run()


if __name__ == "__main__":
    main()
