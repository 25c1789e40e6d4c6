import argparse
from pathlib import Path

from driveprint.api import drivers as api
from driveprint.api.alarm import AlarmStatus, alarm_status
from driveprint.progress import progress
from driveprint.store.entries import DriverEntry
from driveprint.store.groups import list_groups
from driveprint.store.listing import list_drivers
from driveprint.store.store import open_store
from driveprint.words import counted
from driveprint_cli.commands.enroll import print_enrolment
from driveprint_cli.options import add_json_option, add_vehicle_filter, add_vehicle_option
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.parsing import Commands


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)
    action = actions.add("list", _list, "show who is enrolled, and what detection still needs")
    add_vehicle_filter(action, "default: every real vehicle")
    add_json_option(action)

    action = actions.add("rename", _rename, "change a driver's name")
    action.add_argument("old", metavar="NAME")
    action.add_argument("new", metavar="NEW_NAME")
    action.add_argument("--merge", action="store_true", help="the two names are one person")

    action = actions.add("forget", _forget, "erase a person from every vehicle, for good")
    action.add_argument("name", metavar="NAME")

    action = actions.add("export", _export, "write a driver's trips and labels to a file")
    action.add_argument("name", metavar="NAME")
    action.add_argument("file", nargs="?", metavar="FILE", help="default: NAME.driveprint")
    action.add_argument("--force", action="store_true", help="replace the file if it exists")
    add_vehicle_filter(action, "default: every real vehicle")

    action = actions.add("import", _import, "enrol a driver from an exported file")
    action.add_argument("file", type=Path, metavar="FILE")
    action.add_argument("--as", dest="name", metavar="NAME", help="default: the exported name")
    add_vehicle_filter(action, "default: the vehicles that the trips were exported from")

    add_vehicle_option(actions.add("arm", _arm, "raise the alarm when the driver is unknown"))
    add_vehicle_option(actions.add("disarm", _disarm, "raise no alarm"))

    action = actions.add("group", _group, "let like vehicles share their enrolments")
    action.add_argument("vehicles", nargs="+", metavar="VEHICLE")
    action = actions.add("ungroup", _ungroup, "take vehicles out of their groups")
    action.add_argument("vehicles", nargs="+", metavar="VEHICLE")


def _list(args: argparse.Namespace) -> None:
    with open_store() as store:
        enrolled = list_drivers(store, args.vehicle)
        reference = list_drivers(store, args.vehicle, reference=True)
        groups = [group for group in list_groups(store) if args.vehicle in (None, *group)]
        vehicles = {member for driver in enrolled for member in store.group(driver.vehicle)}
        shown = [vehicle for vehicle in sorted(vehicles) if args.vehicle in (None, vehicle)]
        guarded = [alarm_status(store, name) for name in progress(shown, "Vehicles", len(shown))]
    if args.json:
        print_json(
            {"drivers": enrolled, "reference": reference, "groups": groups, "detection": guarded}
        )
        return
    if enrolled:
        _print_people("driver", enrolled)
    else:
        print("Nobody is enrolled yet: driveprint enroll NAME RECORDING...")
    if reference:
        print()
        _print_people("reference", reference)
    for group in groups:
        print(f"\nThese vehicles share their enrolments: {', '.join(group)}")
    for vehicle in guarded:
        print()
        _print_alarm(vehicle)


def _print_people(role: str, listed: list[DriverEntry]) -> None:
    print_table(
        (role, "vehicle", "trips", "driving"),
        ((d.name, d.vehicle, d.trips, f"{d.driving_s / 60:.0f} min") for d in listed),
    )


def _print_alarm(found: AlarmStatus) -> None:
    print("\n".join(found.describe()))


def _rename(args: argparse.Namespace) -> None:
    print(f"{args.old} is now {api.rename_driver(args.old, args.new, merge=args.merge)}")


def _forget(args: argparse.Namespace) -> None:
    gone = api.forget_driver(args.name)
    for vehicle in gone.vehicles_named:
        say(f"vehicle {vehicle} keeps its name, since it still has trips, settings or a group")
    for setting in gone.emptied_settings:
        say(f"the setting {setting} named only {gone.driver}, and now admits nobody")
    doubtful = counted(gone.unconfirmed_trips, "unconfirmed trip")
    also = f" and {doubtful} that may have been theirs" if gone.unconfirmed_trips else ""
    print(f"{gone.driver} is forgotten, with {counted(gone.trips, 'trip')}{also}")


def _export(args: argparse.Namespace) -> None:
    print(api.export_driver(args.name, args.file, vehicle=args.vehicle, force=args.force))


def _import(args: argparse.Namespace) -> None:
    print_enrolment(api.import_driver(args.file, name=args.name, vehicle=args.vehicle))


def _arm(args: argparse.Namespace) -> None:
    _print_alarm(api.alarm(True, vehicle=args.vehicle))


def _disarm(args: argparse.Namespace) -> None:
    _print_alarm(api.alarm(False, vehicle=args.vehicle))


def _group(args: argparse.Namespace) -> None:
    members = api.group_vehicles(*args.vehicles)
    print(f"These vehicles share their enrolments: {', '.join(members)}")


def _ungroup(args: argparse.Namespace) -> None:
    api.ungroup_vehicles(*args.vehicles)
    print(f"On their own now: {', '.join(args.vehicles)}")
