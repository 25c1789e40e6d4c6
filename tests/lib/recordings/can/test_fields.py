import numpy as np
import pytest

from driveprint.recordings.can.dbc import load_dbc
from driveprint.recordings.can.fields import Field


@pytest.mark.parametrize(
    ("layout", "table", "dropped", "kept"),
    [
        ("13@1+ (0.1,0) [0|800]", "", [8190, 8191], [0, 8000]),
        ("16@1+ (0.25,0) [0|8000]", "", [0xFE00, 0xFFFF], [32000, 36000]),
        ("16@1- (0.1,0) [-500|500]", "", [0x7FFF, 0x8000], [5400, 0xFFFF, 0x10000 - 5400]),
        ("8@1+ (1,0) [0|1]", "", [], [200, 255]),
        ("8@1+ (1,0) [0|0]", "", [], [0, 255]),
        ("8@1+ (1,0) [10|200]", "", [255], [0, 1, 220]),
        ("8@1+ (1,0) [0|255]", '254 "Init" 255 "Fehler" 253 "Full" 0 "Init"', [254, 255], [0, 253]),
        ("8@1+ (1,0) [0|255]", '9 "SignalNotAvailable" 8 "SPEED_SNA" 7 "No_Error"', [8, 9], [7]),
        ("8@1- (1,0) [0|0]", '128 "invalid" -127 "n/a"', [128, 129], [127, 130]),
    ],
)
def test_only_what_a_dbc_marks_as_no_value_is_dropped(write, layout, table, dropped, kept):
    dbc = load_dbc(write("a.dbc", f'BO_ 1 M: 2 X\n SG_ S : 0|{layout} "" X\nVAL_ 1 S {table} ;\n'))
    payloads = np.array([*dropped, *kept], "<u2").view(np.uint8).reshape(-1, 2)
    is_missing = np.isnan(Field(*dbc.find("S")).values(payloads))
    assert is_missing.tolist() == [True] * len(dropped) + [False] * len(kept)


def test_a_code_that_a_mapping_gives_a_meaning_is_kept(write):
    dbc = load_dbc(
        write("a.dbc", 'BO_ 1 M: 1 X\n SG_ S : 0|3@1+ (1,0) [0|7] "" X\nVAL_ 1 S 6 "fault";')
    )
    assert Field(*dbc.find("S"), meant=[6]).values(np.uint8([[6]])).tolist() == [6]
