import argparse

from driveprint_cli.options import count
from driveprint_cli.output import print_json, print_table, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", nargs="?", metavar="DATASET", help="not needed: the drivers are simulated"
    )
    parser.add_argument(
        "--seed", type=count, default=1, metavar="N", help="draws the conditions (default: 1)"
    )


def run(args: argparse.Namespace) -> None:
    from driveprint.evaluation.comfort import report
    from driveprint.evaluation.comfort.learning_curves import NOTE, evaluate_comfort

    if args.dataset:
        say(f"warning: {args.dataset} is not read; this evaluation simulates its drivers")
    result = evaluate_comfort(args.seed)
    if args.report:
        report.comfort_page(result).write(args.report)
    if args.json:
        print_json(result.summary())
        return
    print(f"{NOTE}\n\n{report.CURVE_CAPTION}:")
    print_table(report.CURVE_HEADER, report.curve_rows(result))
    print(f"\n{report.change_line(result)}\n")
    print_table(report.IN_DRIVE_HEADER, report.in_drive_rows(result))
