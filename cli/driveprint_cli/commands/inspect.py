"""Show what is in a recording, and which apps it can feed."""

import argparse
import sys
from collections.abc import Iterator

import msgspec

from driveprint.recordings.inspection import Inspection, inspect
from driveprint_cli.options import add_recording_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="RECORDING", help="a file, or a folder of sensors")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    found = inspect(args.recording, dbc=args.dbc, mapping=args.mapping)
    print(msgspec.json.encode(found).decode() if args.json else "\n".join(_describe(found)))
    for warning in found.warnings:
        print(f"warning: {found.recording}: {warning}", file=sys.stderr)


def _describe(found: Inspection) -> Iterator[str]:
    start = f", from {found.started_at}" if found.started_at else ""
    yield f"{found.recording}: {found.format}, {found.duration_s:.1f} s{start}"
    yield ""
    yield (
        f"{'signal':<16}{'unit':<6}{'samples':>9}{'Hz':>8}{'min':>10}{'mean':>10}{'max':>10}"
        f"{'gap s':>8}  source"
    )
    for name, signal in found.signals.items():
        yield (
            f"{name:<16}{signal.unit:<6}{signal.samples:>9}{signal.rate_hz:>8.1f}"
            f"{signal.min:>10.3f}{signal.mean:>10.3f}{signal.max:>10.3f}"
            f"{signal.longest_gap_s:>8.1f}  {signal.source}"
        )
    yield ""
    for trip in found.trips:
        yield (
            f"trip {trip.id}: from {trip.offset_s:.0f} s, {trip.duration_s:.0f} s long, "
            f"{trip.driving_s:.0f} s in motion"
        )
    for reason, count in found.skipped.items():
        yield f"skipped {count}: {reason}"
    for name, fit in found.apps.items():
        yield f"{name} app: " + ("can be fed" if fit.usable else f"lacks {', '.join(fit.lacks)}")
