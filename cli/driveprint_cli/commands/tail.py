import argparse
from collections.abc import Sequence
from itertools import islice

import msgspec
import numpy as np

from driveprint_cli.options import add_vehicle_filter
from driveprint_proto.control import listen
from driveprint_proto.messages import Decisions, Message, TripMessage
from driveprint_proto.topics import TOPICS

_PUBLISHED = {topic.name: topic.message for topic in TOPICS if topic.is_published}
_to_json = msgspec.json.Encoder(enc_hook=np.ndarray.tolist).encode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topic",
        nargs="?",
        default="decisions",
        choices=_PUBLISHED,
        metavar="TOPIC",
        help="one of %(choices)s (default: %(default)s)",
    )
    add_vehicle_filter(parser, "default: all")
    parser.add_argument("--count", type=int, metavar="N", help="stop after this many lines")


def run(args: argparse.Namespace) -> None:
    lines = (
        line
        for message in listen(_PUBLISHED[args.topic], vehicle=args.vehicle)
        for line in _lines(message)
    )
    for line in islice(lines, None if args.count is None else max(args.count, 0)):
        print(_to_json(line).decode(), flush=True)


def _lines(message: Message) -> Sequence[object]:
    if isinstance(message, TripMessage):
        fields = msgspec.structs.asdict(message) | {"setup": message.setup}
        del fields["packed_setup"]
        return [fields]
    return message.decisions if isinstance(message, Decisions) else [message]
