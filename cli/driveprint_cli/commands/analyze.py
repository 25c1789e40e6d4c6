import argparse
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from driveprint.analysis import Analysis
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.errors import DriveprintError, RecordingError
from driveprint.fleet import TRIP_TABLE, TripTable, Vehicle, load_manifest
from driveprint.parallel import workers
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.words import clock
from driveprint_cli.options import (
    RECORDINGS_HELP,
    add_decisions_option,
    add_json_option,
    add_recording_options,
    add_worker_options,
)
from driveprint_cli.output import print_json, say
from driveprint_cli.output_files import add_output, add_report_option
from driveprint_cli.parsing import BAD_INPUT


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="*", metavar="RECORDING", help=RECORDINGS_HELP)
    parser.add_argument(
        "--manifest", type=Path, metavar="FILE.toml", help="a fleet's files, in place of recordings"
    )
    explanation = "write a row for each trip, as .csv or .parquet"
    add_output(parser, "--table", TRIP_TABLE, metavar="FILE", help=explanation)
    add_recording_options(parser)
    add_json_option(parser)
    add_decisions_option(parser)
    add_report_option(parser)
    add_worker_options(parser)


def run(args: argparse.Namespace) -> int:
    with workers(args.jobs, args.dask), ExitStack() as open_files:
        return _analyze(args, open_files)


def _analyze(args: argparse.Namespace, open_files: ExitStack) -> int:
    vehicles = _vehicles(args)
    _check_outputs(args, vehicles)
    for name, driver in ((v.name, driver) for v in vehicles for driver in v.unenrolled()):
        say(f"{args.manifest}: {driver} is not enrolled in {name}, and cannot be named")
    log, status, reported, table = None, 0, [], TripTable()
    new_decisions, printed = NewDecisions(), dict[str, str]()
    every_decision = bool(args.decisions or args.report)
    for result in chain.from_iterable(v.analyze(every_decision=every_decision) for v in vehicles):
        if isinstance(result, RecordingError):
            say(f"driveprint: {result}")
            status = BAD_INPUT
            continue
        for warning in result.warnings:
            say(f"{result.recording}: {warning}")
        if args.decisions:
            log = log or open_files.enter_context(args.decisions.open())
            log.write(new_decisions.as_lines(result.decisions))
            log.flush()  # It may share a pipe with what is printed.
        if args.json:
            print_json(result.summary())
        elif not args.manifest:
            _print_in_words(result, printed)
        table.add(result)
        if args.report:
            reported.append(result)
    open_files.close()
    if len(printed) > 1:
        print("", *table.describe(), sep="\n")
    if args.table and table.rows:
        table.write(args.table)
        say(f"Wrote {args.table}")
    elif args.manifest and not args.json:
        print(table.csv(), end="")
    if reported:
        from driveprint.reports.analysis_page import trip_report

        trip_report(reported).write(args.report)
        say(f"Wrote {args.report}")
    return status


def _vehicles(args: argparse.Namespace) -> list[Vehicle]:
    if not args.manifest:
        if not args.recordings:
            raise DriveprintError("name a recording, or a fleet's --manifest")
        return [Vehicle(args.vehicle, args.recordings, args.dbc, args.mapping)]
    if args.recordings or args.dbc or args.mapping or args.vehicle != DEFAULT_VEHICLE:
        raise DriveprintError(f"{args.manifest}: names the files and vehicles; give no others")
    return load_manifest(args.manifest)


def _check_outputs(args: argparse.Namespace, vehicles: list[Vehicle]) -> None:
    for output in filter(None, (args.decisions, args.report, args.table)):
        output.protect(file for v in vehicles for file in (*v.recordings, v.dbc, v.mapping))
    if args.table:
        from driveprint.table_files import check_table_name

        check_table_name(args.table)


def _print_in_words(analysis: Analysis, printed: dict[str, str]) -> None:
    """`printed` has the recording with which each trip was shown, so that it is shown once."""
    print(analysis.recording)
    for trip in analysis.trips:
        summary = trip.summary()
        if summary["trip"] in printed:
            print(f"  trip {summary['trip']} is shown above, with {printed[summary['trip']]}")
            continue
        printed[summary["trip"]] = analysis.recording
        km = "" if summary["distance_km"] is None else f", {summary['distance_km']:.1f} km"
        end_s = summary["start_s"] + summary["duration_s"]
        note = " (learned from, so this is no test)" if trip.trained_on else ""
        print(f"  trip {summary['trip']}, {clock(summary['start_s'])} to {clock(end_s)}{km}{note}")
        for alarm in trip.alarms:
            print(
                f"    ALARM     at {clock(alarm.start_s)}, for {clock(alarm.end_s - alarm.start_s)}"
            )
        for app in load_apps():
            if app.name in trip.summaries:
                print(f"    {app.name:<9} {app.describe_summary(trip.summaries[app.name])}")
