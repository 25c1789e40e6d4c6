import argparse
import math
import time

from driveprint.api import drivers, journal
from driveprint.apps.base import ALARM
from driveprint.errors import DriveprintError
from driveprint.parallel import workers
from driveprint.store.entries import TripEntry
from driveprint.store.retention import DAY_S
from driveprint.words import clock, counted
from driveprint_cli.options import (
    RECORDINGS_HELP,
    add_json_option,
    add_recording_options,
    add_trip_filters,
    add_vehicle_filter,
    add_worker_options,
)
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.parsing import BAD_INPUT, Commands

_ID_HELP = "an id from `trips list`, or its first 4 or more characters"
_VEHICLE_HELP = "where a trip is stored in several"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)
    action = actions.add("add", _add, "store trips with their results, without naming a driver")
    action.add_argument("recordings", nargs="+", metavar="RECORDING", help=RECORDINGS_HELP)
    add_recording_options(action)
    add_json_option(action)
    add_worker_options(action)

    action = actions.add("list", _list, "show the stored trips with their results")
    add_trip_filters(action)
    action.add_argument(
        "--alarm", action="store_const", const=True, help="only those with an alarm"
    )
    action.add_argument(
        "--unconfirmed", action="store_true", help="only those whose driver nobody has given"
    )
    add_json_option(action)

    action = actions.add("assign", _assign, "say who drove some stored trips")
    action.usage = "%(prog)s [-h] [--vehicle NAME] TRIP [TRIP ...] (NAME | --nobody)"
    action.add_argument("words", nargs="+", metavar="TRIP", help=_ID_HELP)
    action.add_argument("--nobody", action="store_true", help="make them unconfirmed again")
    add_vehicle_filter(action, _VEHICLE_HELP)

    for name, run, explanation in (
        ("dismiss", _dismiss, "mark the alarms of trips as seen; they stay on record"),
        ("remove", _remove, "erase trips, and all that was learned from them"),
    ):
        action = actions.add(name, run, explanation)
        action.add_argument("ids", nargs="+", metavar="TRIP", help=_ID_HELP)
        add_vehicle_filter(action, _VEHICLE_HELP)


def _add(args: argparse.Namespace) -> int:
    with workers(args.jobs, args.dask):
        done = journal.add_trips(
            *args.recordings, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping
        )
    for line in (*done.warnings, *(f"driveprint: {error}" for error in done.errors)):
        say(line)
    kinds = {"added": done.added, "extended": done.extended, "repeated": done.repeated}
    if args.json:
        print_json({kind: [trip.to_json() for trip in own] for kind, own in kinds.items()})
    else:
        if changed := [*done.added, *done.extended]:
            _print_trips(sorted(changed, key=lambda trip: trip.started_at or "~"))
        print(done.describe())
    return BAD_INPUT if done.errors else 0


def _list(args: argparse.Namespace) -> None:
    filters = {
        name: getattr(args, name) for name in ("vehicle", "driver", "since", "until", "alarm")
    }
    with workers():
        trips = journal.trips(**filters, confirmed=False if args.unconfirmed else None)
    if args.json:
        print_json({"trips": [trip.to_json() for trip in trips]})
    elif trips:
        _print_trips(trips)
    elif args.unconfirmed or any(filters.values()):
        print("No stored trip matches.")
    else:
        print("No trip is stored yet: use driveprint trips add, or driveprint enroll")


def _print_trips(trips: list[TripEntry]) -> None:
    header = "trip", "vehicle", "driver", "started", "driving", "distance", "alerts", "labels"
    print_table((*header, "recording"), map(_row, trips))


def _row(trip: TripEntry) -> tuple[object, ...]:
    start, lacks_speed = trip.local_start, trip.distance_km is None and not trip.driving_s
    return (
        *(trip.id, trip.vehicle, _driver(trip), f"{start:%Y-%m-%d %H:%M}" if start else "-"),
        "-" if lacks_speed else f"{trip.driving_s / 60:.0f} min",
        "-" if trip.distance_km is None else f"{trip.distance_km:.1f} km",
        *(_alerts(trip), trip.labels, trip.recording),
    )


def _driver(trip: TripEntry) -> str:
    if trip.driver or trip.reference:
        return trip.driver or f"{trip.reference} (reference)"
    if trip.not_a_car:
        return f"({trip.not_a_car})"
    notes = ["inferred" if trip.inferred else "not named" if trip.labels else "unconfirmed"]
    if trip.expires_at is not None:
        days = max(0, math.ceil((trip.expires_at - time.time()) / DAY_S))
        notes.append(f"signals kept {counted(days, 'more day')}")
    return f"{trip.inferred or ''} ({'; '.join(notes)})".lstrip()


def _alerts(trip: TripEntry) -> str:
    """Each kind once."""
    said: dict[str, str] = {}
    for alert in trip.alerts:
        alarm = f"{'dismissed alarm' if trip.dismissed else 'ALARM'} at {clock(alert.start_s)}"
        said.setdefault(alert.kind, alarm if alert.kind == ALARM else alert.kind)
    return ", ".join(said.values()) or "-"


def _assign(args: argparse.Namespace) -> None:
    *ids, driver = [*args.words, None] if args.nobody else args.words
    if not ids:
        raise DriveprintError("give a trip and then its driver: driveprint trips assign TRIP NAME")
    for trip in drivers.assign_trips(*ids, driver=driver, vehicle=args.vehicle, on_note=say):
        print(f"{trip.id}: {_driver(trip)}")


def _dismiss(args: argparse.Namespace) -> None:
    for trip in journal.dismiss_alarms(*args.ids, vehicle=args.vehicle):
        print(f"{trip.id}: {'dismissed' if trip.alarm else 'has no alarm'}")


def _remove(args: argparse.Namespace) -> None:
    for trip in drivers.remove_trips(*args.ids, vehicle=args.vehicle):
        print(f"{trip.id}: removed")
