"""However its cells and lines are spoiled, a file is read or refused, and nothing else."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from driveprint.errors import RecordingError
from driveprint.reports.inspection import inspect

CASES = Path(__file__).parent / "cases"
TEXTS = sorted(path for path in CASES.iterdir() if path.suffix in (".csv", ".gpx", ".nmea"))
CELLS = [
    *(
        "",
        "0",
        "-1",
        "1e38",
        "-1e308",
        "inf",
        "NaN",
        "9" * 19,
        "1e-300",
        "1,5",
        '"',
        "x",
        "∞",
        "5%",
    ),
    *("99:99:99", "0001-01-01 00:00:00", "9999-12-31T23:59:59-23:00", "1:2", "time", "date", "#"),
    *("speed", "speed (mph)", "lat", "lon", "driver", "trip", "value", "name", "ax", "STAMP", "dt"),
]


def spoiled(text, seed):
    pick = random.Random(seed)
    rows = [re.split(r'([,;<>"])', line) for line in text.splitlines()]
    for _ in range(pick.randint(1, 3)):
        row = pick.choice([pick.randrange(len(rows)), pick.randrange(min(len(rows), 4))])
        column, cell = pick.randrange(0, len(rows[row]), 2), pick.choice(CELLS)
        match pick.randrange(6):
            case 0:
                rows = rows[: row + 1]
            case 1:
                rows[row:] = pick.sample(rows[row:], len(rows) - row)
            case damage:
                for each in rows[row : None if damage < 4 else row + 1]:
                    each[column : column + 1] = [cell]
    return "".join("".join(row) + "\n" for row in rows)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", TEXTS, ids=lambda path: path.name)
def test_a_spoiled_file_is_read_or_refused(write, case):
    for seed in range(8):
        with suppress(RecordingError):
            inspect(write("drive", spoiled(case.read_text("latin-1"), f"{case.name}{seed}")))
