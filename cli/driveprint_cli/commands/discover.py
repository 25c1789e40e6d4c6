import argparse
import shlex

from driveprint.api.discover import confirm_groups, discover
from driveprint.errors import DriveprintError
from driveprint.parallel import workers
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.reports import discovery_page as report
from driveprint.training.discovery import Discovery
from driveprint_cli.commands.enroll import print_enrolment
from driveprint_cli.options import add_json_option, add_recording_options, count
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_report_option

_OPTIONS = ("drivers", "vehicle", "dbc", "mapping")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="*",
        metavar="RECORDING",
        help="logs of one car, or a folder of them (default: its stored, unconfirmed trips)",
    )
    parser.add_argument("--drivers", type=count, metavar="N", help="default: estimate how many")
    parser.add_argument(
        "--confirm",
        nargs=2,
        action="append",
        metavar=("GROUP", "NAME"),
        help="enrol a whole group of these recordings under a name",
    )
    add_recording_options(parser)
    add_json_option(parser)
    add_report_option(parser)


@workers()
def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in _OPTIONS}
    if args.confirm:
        found, enrolments = confirm_groups(_names(args.confirm), *args.recordings, **options)
    else:
        found, enrolments = discover(*args.recordings, **options), []
    for warning in found.warnings:
        say(warning)
    if args.json:
        print_json(found)
    elif enrolments:
        for enrolment in enrolments:
            print_enrolment(enrolment)
    else:
        _print_in_words(found, args)
    if args.report:
        report.discovery_page(found, _confirmations(found, args)).write(args.report)
        say(f"Wrote {args.report}")


def _names(pairs: list[list[str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for number, name in pairs:
        if not number.isdecimal() or names.setdefault(int(number), name) != name:
            raise DriveprintError(
                f"--confirm {number} {name}: give each group's number once, and then its driver"
            )
    return names


def _print_in_words(found: Discovery, args: argparse.Namespace) -> None:
    if not found.trips:
        print(f"No trip of vehicle {args.vehicle} waits for a driver; name some recordings.")
        return
    if found.groups:
        print_table(report.TRIP_HEADER, report.trip_rows(found))
        print()
    for trip, reason in report.doubt_rows(found):
        print(f"In doubt: {trip}: {reason}")
    if not found.groups:
        print("No trip can be grouped.")
        return
    print(f"{report.verdict(found)}, judged by {', '.join(found.signals)}\n")
    print_table(report.GROUP_HEADER, report.group_rows(found))
    print("\nNothing has been learned yet. To confirm a group, put in the driver's name:")
    for command in _confirmations(found, args):
        print(f"  {command}")


def _confirmations(found: Discovery, args: argparse.Namespace) -> list[str]:
    given = {
        name: [f"--{name}", str(value)]
        for name in _OPTIONS
        if (value := getattr(args, name)) and (name, value) != ("vehicle", DEFAULT_VEHICLE)
    }
    same = ["discover", *args.recordings, *(word for words in given.values() for word in words)]
    commands = (
        [*same, "--confirm", str(group.group), "NAME"]
        if args.recordings
        else ["trips", "assign", *group.trips, "NAME", *given.get("vehicle", ())]
        for group in found.groups
    )
    return [shlex.join(["driveprint", *words]) for words in commands]
