import argparse
from pathlib import Path

from driveprint.parallel import workers
from driveprint_cli.options import add_json_option, add_worker_options
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_report_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="UAH-DriveSet's folder")
    parser.add_argument(
        "--quick", action="store_true", help="small forests and samples: under a minute"
    )
    add_report_option(parser)
    add_json_option(parser)
    add_worker_options(parser)
    parser.set_defaults(report=Path("study.html"))


def run(args: argparse.Namespace) -> None:
    from driveprint.study import findings, report
    from driveprint.training.labelled_trips import load_labelled

    labelled = load_labelled(args.dataset, output=args.report)
    for warning in labelled.warnings:
        say(warning)
    with workers(args.jobs, args.dask):
        found = findings.study(labelled, findings.QUICK if args.quick else findings.FULL)
    report.page(found).write(args.report)
    if args.json:
        print_json(found.summary())
    else:
        print_table(*report.headline_table(found))
    say(f"Wrote {args.report}")
