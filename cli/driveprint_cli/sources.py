"""Builds the source that ingest plays from the options of `up` and `replay`."""

import argparse

from driveprint_ingest.feeds import Playback


def chosen_playback(args: argparse.Namespace) -> Playback:
    dbc, mapping, scenario = (
        str(path) if path else None for path in (args.dbc, args.mapping, vars(args).get("scenario"))
    )
    return Playback(args.recordings, args.vehicle, dbc, mapping, scenario, args.enroll)
