import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.can.senders import SenderChoice


def log(*frames):
    return "".join(f"({n}.0) can0 {frame}\n" for n, frame in enumerate(frames))


@pytest.mark.parametrize(
    "frames",
    [
        ["7DF#02010D0000000000", "7E8#03410D2400000000", "7E8#04410C12C0AAAAAA"],
        ["18DAF110#03410D24", "18DAF110#04410C12C0"],
        ["18DAF101#0462F40D24FFFFFF", "18DAF101#0562F40C12C0FFFF"],
        ["7E8#06410C12C00D2400"],
        ["7E8#100B41057B10012C", "7E8#210C12C00D24AAAA"],
    ],
    ids=["11 bits", "29 bits", "ISO 27145", "two in a frame", "four in two frames"],
)
def test_replies_decode_without_a_dbc(read, frames):
    samples = read(log(*frames)).samples
    assert samples["speed"].values.tolist() == [10]
    assert samples["engine_speed"].values.tolist() == pytest.approx([40 * math.pi])


def test_what_only_looks_like_a_reply_gives_no_value(read):
    others = ["7E8#21410D6300000000", "7E8#02410D63", "7E8#03410D", "7E8#037F0D63", "7E0#03410D63"]
    assert read(log("7E8#03410D24", *others)).samples["speed"].values.tolist() == [10]


def answered(*rounds):
    """A request each second. Each round lists (unit, km/h) in the order of the replies."""
    return "".join(
        f"({second}.0{place}) can0 7E{unit:X}#03410D{speed:02X}\n"
        for second, replies in enumerate(rounds)
        for place, (unit, speed) in enumerate(replies)
    )


@pytest.mark.parametrize(
    ("rounds", "speeds"),
    [
        ([[(8, 30), (9, 32)], [(9, 33), (8, 31)], [(8, 32), (9, 34)]], [30, 31, 32]),
        ([[(8, 30), (9, 32)], [(9, 33)], [(9, 34), (8, 32)]], [30, 34]),
        ([[(8, 30)], [(9, 31)], [(9, 32)], [(8, 33)], [(9, 34)]], [30, 31, 32, 33, 34]),
        ([[(8, 0), (9, 30)], [(8, 0), (9, 31)], [(8, 0)], [(8, 0), (9, 32)]], [30, 31, 32]),
        ([[(8, 0), (9, 0)], [(8, 0), (9, 4)], [(8, 0), (9, 0)]], [0, 4, 0]),
        ([[(8, 255), (9, 30)], [(8, 255), (9, 31)]], [30, 31]),
        ([[(8, 3), (9, 7)], [(8, 0), (9, 7)], [(8, 0), (9, 7)]], [3, 0, 0]),
        ([[(8, 3), (9, 3)], [(8, 0), (9, 6)], [(8, 0), (9, 9)]], [3, 0, 6, 9]),
    ],
    ids=["both", "stops", "in turns", "zero", "zero at rest", "255", "stuck", "falls to zero"],
)
def test_the_control_unit_that_knows_the_speed_is_followed(read, rounds, speeds):
    assert (read(answered(*rounds)).samples["speed"].values * 3.6).round().tolist() == speeds


def test_a_fuel_trim_of_either_length_is_stepped_over(read):
    recording = read(log("7E8#054106800D24", "7E8#06410680800D24", "7E8#034104FF"))
    assert recording.samples["speed"].values.tolist() == [10, 10]
    assert recording.samples["engine_load"].values.tolist() == [1]


@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 60), max_size=12))
def test_the_choice_of_a_unit_does_not_depend_on_batching(seed, cuts):
    random = np.random.default_rng(seed)
    columns = (
        random.choice(3, 60, p=[0.8, 0.1, 0.1]),
        random.choice([5_000, 300_000, 900_000], 60).cumsum(),
        random.choice([0.0, 1.0, 2.0], 60),
    )

    def taken(edges):
        choice = SenderChoice(on_request=bool(seed % 2))
        parts = [(choice.select(*(c[a:b] for c in columns)), b - a) for a, b in pairwise(edges)]
        return [x for part, size in parts for x in ([True] * size if part is None else part)]

    assert taken([0, *sorted(cuts), 60]) == taken([0, 60])
