import argparse

from driveprint_cli.options import add_json_option, vehicle_name
from driveprint_cli.output import print_json, say
from driveprint_cli.parsing import Commands
from driveprint_ingest.sources.phone_tokens import PhoneTokens


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)
    add = actions.add("add", _add, "give a vehicle an address, and show it with its QR code")
    add.add_argument("vehicle", type=vehicle_name, metavar="VEHICLE")
    revoke = actions.add("revoke", _revoke, "end a vehicle's address at once")
    revoke.add_argument("vehicle", type=vehicle_name, metavar="VEHICLE")
    add_json_option(actions.add("list", _list, "show each vehicle's address"))


def _add(args: argparse.Namespace) -> None:
    tokens = PhoneTokens()
    tokens.issue(args.vehicle)
    print(tokens.card(args.vehicle))


def _revoke(args: argparse.Namespace) -> None:
    PhoneTokens().revoke(args.vehicle)
    say(f"Revoked the address of {args.vehicle}. `driveprint phones add` makes a new one.")


def _list(args: argparse.Namespace) -> None:
    tokens = PhoneTokens()
    if args.json:
        listed = [{"vehicle": name, "address": tokens.address(name)} for name in tokens.vehicles()]
        print_json({"phones": listed})
    else:
        cards = "\n".join(map(tokens.card, tokens.vehicles()))
        print(cards or "No vehicle has an address: driveprint phones add VEHICLE")
