import argparse

from driveprint.apps.base import Decision
from driveprint.decision_log import DecisionLog
from driveprint.home import home_folder
from driveprint_cli.narrator import DecisionPrinter
from driveprint_cli.options import RECORDINGS_HELP, add_playing_options
from driveprint_cli.sources import chosen_playback
from driveprint_ingest.player import Player
from driveprint_proto.address import find_system
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Notice

# Long enough for the supervisor to restart any service.
REPLY_TIMEOUT_S = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", metavar="RECORDING", help=RECORDINGS_HELP)
    add_playing_options(parser)


def run(args: argparse.Namespace) -> None:
    address = find_system(home_folder())
    feeds, printer = chosen_playback(args).recorded_feeds(), DecisionPrinter()
    log: DecisionLog | None = None

    def on_decisions(decisions: list[Decision]) -> None:
        nonlocal log
        printer.on_decisions(decisions)
        if args.decisions:
            # An earlier file stays until there is something to put in its place.
            log = log or DecisionLog(args.decisions)
            log.write(decisions)

    with Bus(address) as bus:
        player = Player(bus, args.speed, on_decisions, REPLY_TIMEOUT_S)
        for vehicle in {feed.info.vehicle for feed in feeds}:
            bus.on(Notice, printer.on_notice, vehicle)
        bus.join()
        for feed in feeds:
            player.play(feed)
