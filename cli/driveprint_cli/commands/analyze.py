import argparse

from driveprint.analysis import Analysis, analyze_many
from driveprint.apps.registry import load_apps
from driveprint.decision_log import DecisionLog, check_output
from driveprint.errors import DriveprintError, RecordingError
from driveprint.parallel import workers
from driveprint_cli.main import BAD_INPUT
from driveprint_cli.options import (
    add_decisions_option,
    add_json_option,
    add_recording_options,
    add_report_option,
    add_worker_options,
)
from driveprint_cli.output import clock, print_json, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", metavar="RECORDING")
    add_recording_options(parser)
    add_json_option(parser)
    add_decisions_option(parser)
    add_report_option(parser)
    add_worker_options(parser)


def run(args: argparse.Namespace) -> int:
    with workers(args.jobs, args.dask):
        return _analyze(args)


def _analyze(args: argparse.Namespace) -> int:
    if args.decisions:
        check_output(args.decisions, [*args.recordings, args.dbc, args.mapping])
    if args.report:
        check_output(args.report, [*args.recordings, args.dbc, args.mapping])
        if args.decisions and args.report.resolve() == args.decisions.resolve():
            raise DriveprintError(f"{args.report}: is named for both outputs; give each its own")
    log, status, reported = None, 0, []
    for result in analyze_many(
        args.recordings,
        vehicle=args.vehicle,
        dbc=args.dbc,
        mapping=args.mapping,
        every_decision=bool(args.decisions or args.report),
    ):
        if isinstance(result, RecordingError):
            say(f"driveprint: {result}")
            status = BAD_INPUT
            continue
        for warning in result.warnings:
            say(f"{result.recording}: {warning}")
        if args.decisions:
            log = log or DecisionLog(args.decisions)
            log.write(result.decisions)
        if args.json:
            print_json(result.summary())
        else:
            _print_in_words(result)
        if args.report:
            reported.append(result)
    if reported:
        from driveprint.reports.trip import trip_report

        trip_report(reported).write(args.report)
        say(f"Wrote {args.report}")
    return status


def _print_in_words(analysis: Analysis) -> None:
    print(analysis.recording)
    for trip in analysis.trips:
        summary = trip.summary()
        end_s = summary["start_s"] + summary["duration_s"]
        note = " (enrolled, so this is no test)" if trip.trained_on else ""
        print(f"  trip {summary['trip']}, {clock(summary['start_s'])} to {clock(end_s)}{note}")
        for app in load_apps():
            if app.name in trip.summaries:
                print(f"    {app.name:<9} {app.describe_summary(trip.summaries[app.name])}")
