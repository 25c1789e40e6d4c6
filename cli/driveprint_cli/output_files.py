"""Arguments that name a file to write. All are checked before the command runs."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from driveprint.outputs import Output, OutputKind, page_kind


def add_output(
    parser: argparse.ArgumentParser, name: str, kind: OutputKind, **options: Any
) -> None:
    """Add an argument, and `--force`. The command gets it as an `Output`, or None if not given."""
    kinds = parser.get_default("output_kinds") or {}
    dest = parser.add_argument(name, type=Path, **options).dest
    if not kinds:
        add_force_option(parser)
    parser.set_defaults(output_kinds=kinds | {dest: kind})


def add_force_option(parser: argparse.ArgumentParser) -> None:
    """On its own, it is for a command whose library function makes the `Output`."""
    explanation = "replace a file that is not such an output; never an input or the store"
    parser.add_argument("--force", action="store_true", help=explanation)


def add_report_option(parser: argparse.ArgumentParser) -> None:
    """A command's report replaces only that same command's."""
    kind = page_kind(f"a report of {parser.prog}")
    add_output(parser, "--report", kind, metavar="FILE.html", help="write a self-contained page")


def check_outputs(args: argparse.Namespace) -> None:
    """Turn the arguments of `add_output` into `Output`s. Every other path counts as an input."""
    kinds: dict[str, OutputKind] = args.output_kinds
    inputs = list(_inputs({name: v for name, v in vars(args).items() if name not in kinds}))
    checked: list[Output] = []
    for name, kind in kinds.items():
        if path := getattr(args, name):
            output = Output(path, kind, inputs=inputs, force=args.force)
            for other in checked:
                output.check_distinct(other)
            checked.append(output)
            setattr(args, name, output)


def _inputs(arguments: dict[str, Any]) -> Iterator[str | Path]:
    # Recordings stay text, so that results name them as they were typed.
    yield from arguments.get("recordings", ())
    for value in arguments.values():
        values = value if isinstance(value, list) else [value]
        yield from (each for each in values if isinstance(each, Path))
