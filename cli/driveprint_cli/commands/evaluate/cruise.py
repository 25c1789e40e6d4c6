import argparse
from pathlib import Path

from driveprint_cli.options import add_recording_options, count
from driveprint_cli.output import print_json, print_table, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset",
        type=Path,
        metavar="DATASET",
        help="OpenACC, NGSIM pairs, a folder for each driver, or one driver's recordings",
    )
    add_recording_options(parser)
    parser.add_argument(
        "--emergencies",
        type=count,
        default=100,
        metavar="N",
        help="seeded cases of each kind that test the safety limits (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from driveprint.evaluation.cruise import report
    from driveprint.evaluation.cruise.datasets import load_followers
    from driveprint.evaluation.cruise.safety import safety_scores
    from driveprint.evaluation.cruise.scores import evaluate_cruise

    dataset = load_followers(args.dataset, vehicle=args.vehicle, dbc=args.dbc, mapping=args.mapping)
    result = evaluate_cruise(dataset)
    episodes = [episode for own in result.followers for episode in own.follower.episodes]
    safety, limits = safety_scores(episodes, args.emergencies)
    for warning in result.warnings:
        say(f"warning: {warning}")
    if args.report:
        report.cruise_page(result, safety, limits).write(args.report)
    if args.json:
        tables = {
            key: [{"case": case, "weights": w, **score._asdict()} for case, w, score in rows]
            for key, rows in (("safety", safety), ("safety_limits", limits))
        }
        print_json(result.summary() | tables)
        return
    print(f"{dataset.protocol}\n")
    print_table(report.SCORE_HEADER, report.score_rows(result))
    if line := report.personal_line(result):
        print(f"\n{line}")
    print("\nWith hostile weights in the core, in cases that full braking would survive:")
    print_table(report.SAFETY_HEADER, report.safety_rows(safety))
    print(f"\n{report.LIMITS_CAPTION}:")
    print_table(report.SAFETY_HEADER, report.safety_rows(limits))
