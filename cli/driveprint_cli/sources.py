"""Builds the source that ingest plays from the options of `up` and `replay`."""

import argparse

from driveprint_ingest.feeds import Source


def chosen_source(args: argparse.Namespace) -> Source:
    dbc, mapping, scenario = (
        str(path) if path else None for path in (args.dbc, args.mapping, vars(args).get("scenario"))
    )
    return Source(args.recordings, args.vehicle, dbc, mapping, scenario, args.enroll)
