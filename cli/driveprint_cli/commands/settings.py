import argparse
import json
from typing import Any

from driveprint.api import settings
from driveprint.apps.registry import load_app
from driveprint.store.retention import SECTION
from driveprint_cli.options import add_json_option, add_vehicle_option
from driveprint_cli.output import print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", nargs="?", metavar="APP", help="default: show every app's")
    parser.add_argument(
        "changes",
        nargs="*",
        type=setting_change,
        metavar="KEY=VALUE",
        help="holds from the next trip on",
    )
    parser.add_argument("--reset", action="store_true", help="go back to the app's defaults")
    add_vehicle_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    if (args.app or args.reset) and args.app != SECTION:
        load_app(args.app or "")
    if args.reset or args.changes:
        settings.configure(
            args.app, None if args.reset else dict(args.changes), vehicle=args.vehicle
        )
    chosen = settings.settings(vehicle=args.vehicle)
    shown = {app: own for app, own in chosen.items() if args.app in (None, app)}
    if args.json:
        print_json(shown)
    else:
        rows = ((app, k, json.dumps(v)) for app, own in shown.items() for k, v in own.items())
        print_table(("app", "setting", "value"), rows)


def add_set_option(parser: argparse.ArgumentParser, example: str) -> None:
    """For an evaluation, which reads no store and so no stored settings."""
    parser.add_argument(
        "--set",
        action="append",
        type=setting_change,
        default=[],
        metavar="KEY=VALUE",
        help=f"one of the app's settings, such as {example}",
    )


def setting_change(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
