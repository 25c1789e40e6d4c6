import math

import pytest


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


def test_a_second_control_unit_is_heard_only_once_the_first_falls_silent(read):
    recording = read(log("7E8#03410D24", *["7E9#03410D48"] * 34))
    assert recording.samples["speed"].values.tolist() == [10, 20, 20]
