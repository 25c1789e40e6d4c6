import argparse
import math
import time

from driveprint.api import drivers as api
from driveprint.errors import DriveprintError
from driveprint.store.listing import TripEntry
from driveprint.words import counted
from driveprint_cli.options import add_json_option, add_vehicle_filter
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.parsing import Commands

_ID_HELP = "an id from `trips list`, or its first 4 or more characters"
_VEHICLE_HELP = "where a trip is stored in several"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)
    action = actions.add("list", _list, "show the stored trips, and those that wait for a driver")
    add_vehicle_filter(action, "default: every real vehicle")
    add_json_option(action)

    action = actions.add("assign", _assign, "say who drove some stored trips")
    action.usage = "%(prog)s [-h] [--vehicle NAME] TRIP [TRIP ...] (NAME | --nobody)"
    action.add_argument("words", nargs="+", metavar="TRIP", help=_ID_HELP)
    action.add_argument("--nobody", action="store_true", help="make them unconfirmed again")
    add_vehicle_filter(action, _VEHICLE_HELP)

    action = actions.add("remove", _remove, "erase trips, and all that was learned from them")
    action.add_argument("ids", nargs="+", metavar="TRIP", help=_ID_HELP)
    add_vehicle_filter(action, _VEHICLE_HELP)


def _list(args: argparse.Namespace) -> None:
    trips = api.trips(vehicle=args.vehicle)
    if args.json:
        print_json({"trips": trips})
    elif not trips:
        print("No trip is stored yet: driveprint enroll NAME RECORDING...")
    else:
        header = ("trip", "vehicle", "driver", "started", "driving", "labels", "recording")
        print_table(header, map(_row, trips))


def _row(trip: TripEntry) -> tuple[object, ...]:
    started = (trip.started_at or "-")[:16].replace("T", " ")
    driving = f"{trip.driving_s / 60:.0f} min"
    return trip.id, trip.vehicle, _driver(trip), started, driving, trip.labels, trip.recording


def _driver(trip: TripEntry) -> str:
    if trip.reference:
        return f"{trip.reference} (reference)"
    if trip.expires_at is not None:
        days = math.ceil((trip.expires_at - time.time()) / (24 * 3600))
        return f"(unconfirmed; kept {counted(days, 'more day')})"
    return trip.driver or "(not named)"


def _assign(args: argparse.Namespace) -> None:
    *ids, driver = [*args.words, None] if args.nobody else args.words
    if not ids:
        raise DriveprintError("give a trip and then its driver: driveprint trips assign TRIP NAME")
    for trip in api.assign_trips(*ids, driver=driver, vehicle=args.vehicle, on_note=say):
        print(f"{trip.id}: {_driver(trip)}")


def _remove(args: argparse.Namespace) -> None:
    for trip in api.remove_trips(*args.ids, vehicle=args.vehicle):
        print(f"{trip.id}: removed")
