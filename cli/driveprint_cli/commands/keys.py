import argparse
import contextlib
import os
import stat
import sys
from datetime import datetime
from functools import partial
from typing import TextIO, get_args

from driveprint.names import checked_name
from driveprint_cli.options import add_json_option, add_vehicle_filter
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.parsing import Commands
from driveprint_proto.keys import Grant, GuestRole, Keyring, KeysError

_key_name = partial(checked_name, of="key")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)

    issue = actions.add("issue", _issue, "print a new key, to be saved in a file")
    issue.add_argument("name", type=_key_name, metavar="NAME", help="to list and revoke it by")
    issue.add_argument(
        "--role",
        choices=get_args(GuestRole),
        default="reader",
        help="a reader can only listen; a vehicle sends its own trips; an accelerator only "
        "evaluates networks (default: %(default)s)",
    )
    add_vehicle_filter(issue, "default: every vehicle for a reader, the key's name for a vehicle")
    issue.add_argument("--may-enroll", action="store_true", help="let a vehicle enrol drivers")

    revoke = actions.add("revoke", _revoke, "end a key, and its connections")
    revoke.add_argument("name", type=_key_name, metavar="NAME")

    listing = actions.add("list", _list, "show the keys that are valid")
    add_json_option(listing)

    actions.add("init", _init, "make the system's own keys before its first start")


def _issue(args: argparse.Namespace) -> None:
    if args.may_enroll and args.role != "vehicle":
        raise KeysError("--may-enroll is for a vehicle's key; add --role vehicle")
    if args.vehicle and args.role == "accelerator":
        raise KeysError("an accelerator serves every vehicle; leave out --vehicle")
    vehicle = args.vehicle or (args.name if args.role == "vehicle" else None)
    key = Keyring().issue(Grant(args.name, args.role, vehicle, args.may_enroll))
    try:
        _make_private(sys.stdout)
        print(key.to_json().decode(), end="", flush=True)
    except OSError:
        Keyring().revoke(args.name)  # Nobody holds it, and its name would stay taken.
        raise


def _make_private(stream: TextIO) -> None:
    """The shell makes the file for `> NAME.key` readable by everyone."""
    with contextlib.suppress(OSError):  # It may be no file, or another user's.
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            os.fchmod(stream.fileno(), 0o600)


def _revoke(args: argparse.Namespace) -> None:
    Keyring().revoke(args.name)
    say(f"Revoked {args.name}.")


def _list(args: argparse.Namespace) -> None:
    grants = list(Keyring().grants().values())
    if args.json:
        print_json({"keys": grants})
    elif not grants:
        print("No key is issued: driveprint keys issue NAME > NAME.key")
    else:
        print_table(
            ("key", "role", "vehicle", "issued"),
            (
                (
                    grant.name,
                    f"{grant.role}{', may enrol' if grant.may_enroll else ''}",
                    grant.vehicle or "all",
                    f"{datetime.fromtimestamp(grant.issued_at):%Y-%m-%d %H:%M}",
                )
                for grant in grants
            ),
        )


def _init(_: argparse.Namespace) -> None:
    keyring = Keyring()
    keyring.create()
    print(keyring.folder)
