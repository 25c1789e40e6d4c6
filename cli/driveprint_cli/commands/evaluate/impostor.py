import argparse

from driveprint.errors import DriveprintError
from driveprint.evaluation.identity import tables
from driveprint.evaluation.identity.history import ENROLLED_TRIPS, evaluate_history
from driveprint.evaluation.identity.impostors import DRAWS, HOUSEHOLD_SIZES, evaluate_impostor
from driveprint.recordings.datasets import Dataset
from driveprint_cli.commands.evaluate.identity import add_experiment_options, chosen_dataset, show
from driveprint_cli.options import count


def configure(parser: argparse.ArgumentParser) -> None:
    add_experiment_options(parser, HOUSEHOLD_SIZES)
    parser.add_argument(
        "--draws",
        type=count,
        default=DRAWS,
        metavar="N",
        help="of a household, its impostors and its reference population (default: %(default)s)",
    )
    parser.add_argument(
        "--enroll",
        type=count,
        metavar="N",
        help="where DATASET is one owner's folder of recordings: how many of the first trips to "
        f"enrol before counting false alarms on the rest (default: {ENROLLED_TRIPS})",
    )


def run(args: argparse.Namespace) -> None:
    dataset = chosen_dataset(args, sole_driver="owner")
    if len(dataset.drivers) == 1:
        _run_history(args, dataset)
        return
    if args.enroll:
        raise DriveprintError(
            f"{dataset.name}: --enroll is for one owner's trips; give their folder"
        )
    found = evaluate_impostor(
        dataset,
        dict(args.set),
        sizes=args.household or HOUSEHOLD_SIZES,
        draws=args.draws,
        with_baselines=not args.quick,
    )
    if args.report:
        from driveprint.evaluation.identity.report import impostor_page

        impostor_page(found).write(args.report)
    show(found, (tables.error_rate_table(found), tables.defaults_table(found)), as_json=args.json)


def _run_history(args: argparse.Namespace, dataset: Dataset) -> None:
    found = evaluate_history(dataset, dict(args.set), enrolled=args.enroll)
    if args.report:
        from driveprint.evaluation.identity.report import history_page

        history_page(found).write(args.report)
    show(found, (tables.history_table(found), tables.alarms_table(found)), as_json=args.json)
