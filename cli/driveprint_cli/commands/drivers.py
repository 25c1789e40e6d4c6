import argparse

from driveprint.profiles.people import drivers
from driveprint_cli.options import add_json_option, vehicle_name
from driveprint_cli.output import print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show who is enrolled")
    listing.add_argument(
        "--vehicle", type=vehicle_name, metavar="NAME", help="default: every real vehicle"
    )
    add_json_option(listing)
    listing.set_defaults(action=_list)


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _list(args: argparse.Namespace) -> None:
    enrolled = drivers(vehicle=args.vehicle)
    if args.json:
        print_json({"drivers": enrolled})
    elif not enrolled:
        print("Nobody is enrolled yet: driveprint enroll NAME RECORDING...")
    else:
        print_table(
            ("driver", "vehicle", "trips", "driving"),
            ((d.name, d.vehicle, d.trips, f"{d.driving_s / 60:.0f} min") for d in enrolled),
        )
