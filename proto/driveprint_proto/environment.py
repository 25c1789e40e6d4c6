"""Options from variables, as containers get them: `--obd` from DRIVEPRINT_OBD."""

import argparse
import os
from typing import Any

from driveprint.errors import DriveprintError


def environment_options(parser: argparse.ArgumentParser) -> dict[str, Any]:
    """Those of the parser's options that a variable sets. An empty variable sets nothing.

    An option whose default is a list takes several values, separated by spaces.
    """
    words, parser.exit_on_error = [], False
    for name, default in vars(parser.parse_args([])).items():
        flag = "--" + name.replace("_", "-")
        value = os.environ.get(f"DRIVEPRINT_{name.upper()}", "").strip()
        if default is False:
            words += [flag] * (value.lower() in ("1", "true", "yes", "on"))
        elif value:
            words += [f"{flag}={each}" for each in (value.split() if default == [] else [value])]
    try:
        return {name: value for name, value in vars(parser.parse_args(words)).items() if value}
    except argparse.ArgumentError as error:
        raise DriveprintError(f"in the environment, {error}") from None
