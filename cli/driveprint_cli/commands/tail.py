import argparse
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from cachetools import LRUCache

from driveprint.apps.base import App, Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.errors import DriveprintError
from driveprint.events import NotableChanges
from driveprint_cli.options import add_vehicle_filter
from driveprint_proto.control import listen
from driveprint_proto.messages import Decisions, Events, Message, TripMessage
from driveprint_proto.topics import TOPICS

_PUBLISHED = {topic.name: topic.message for topic in TOPICS if topic.is_published}
_TRIPS_REMEMBERED = 4096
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
    parser.add_argument(
        "--changes", action="store_true", help="print only the decisions that change something"
    )
    parser.add_argument("--count", type=int, metavar="N", help="stop after this many lines")


def run(args: argparse.Namespace) -> None:
    if args.changes and args.topic != "decisions":
        raise DriveprintError("--changes picks among decisions; leave out the topic")
    messages = listen(_PUBLISHED[args.topic], vehicle=args.vehicle)
    lines: Iterable[Any] = (line for message in messages for line in _lines(message))
    if args.changes:
        lines = _changes(lines)
    for line in islice(lines, None if args.count is None else max(args.count, 0)):
        print(_to_json(line).decode(), flush=True)


def _changes(decisions: Iterable[Decision]) -> Iterator[Decision]:
    """Each app's first decision in a trip, and those that change what is notable.

    For an app that declares nothing notable, those that change its description.
    """
    apps, new = {app.name: app for app in load_apps()}, NewDecisions()
    trips = LRUCache[tuple[str, str], tuple[NotableChanges, dict[str, str]]](_TRIPS_REMEMBERED)
    for decision in (own for each in decisions for own in new.among([each])):
        if (trip := (decision["vehicle"], decision["trip"])) not in trips:
            trips[trip] = NotableChanges(list(apps.values())), {}
        (changes, said), app = trips[trip], apps.get(decision["app"])
        words = app.describe(decision) if app and type(app).notable is App.notable else ""
        if changes.of(decision) or said.get(decision["app"]) != words:
            said[decision["app"]] = words
            yield decision


def _lines(message: Message) -> Sequence[object]:
    if isinstance(message, TripMessage):
        fields = msgspec.structs.asdict(message) | {"setup": message.setup}
        del fields["packed_setup"]
        return [fields]
    if isinstance(message, Events):
        return message.events
    return message.decisions if isinstance(message, Decisions) else [message]
