import argparse

from driveprint.evaluation.identity import tables
from driveprint.evaluation.identity.impostors import DRAWS, HOUSEHOLD_SIZES, evaluate_impostor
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


def run(args: argparse.Namespace) -> None:
    found = evaluate_impostor(
        chosen_dataset(args),
        dict(args.set),
        sizes=args.household or HOUSEHOLD_SIZES,
        draws=args.draws,
        with_baselines=not args.quick,
    )
    if args.report:
        from driveprint.evaluation.identity.report import impostor_page

        impostor_page(found).write(args.report)
    show(found, (tables.error_rate_table(found), tables.defaults_table(found)), as_json=args.json)
