from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.codec import decode, encode
from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import SignalBlock, digest
from driveprint_proto.blocks import PackedBlock, unpacked_as_one

SOUND = {
    "start_us": 100,
    "until_us": 200,
    "signals": ("speed", "pedal"),
    "counts": (2, 1),
    "times_us": np.array([100, 199, 150]),
    "values": np.array([3, np.nan, 1], np.float32),
}


@given(st.dictionaries(st.sampled_from(["speed", "gap", "pedal"]), st.lists(st.integers(0, 99))))
def test_a_block_crosses_the_wire_unchanged(times):
    samples = {
        name: Samples(np.array(sorted(own), np.int64), np.float32(own) / np.float32(100))
        for name, own in times.items()
    }
    whole = SignalBlock(0, 100, samples)
    for edges in ((0, 100), (0, 1, 50, 100)):
        sent = (encode(PackedBlock.of(whole.between(*span))) for span in pairwise(edges))
        received = unpacked_as_one([decode(packed, PackedBlock) for packed in sent])
        assert (received.until_us, digest(received.samples)) == (100, digest(samples))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"until_us": 100}, "runs forward"),
        ({"until_us": 10**12}, "runs forward"),
        ({"signals": ("speed", "speed")}, "named twice"),
        ({"signals": ("speed", "latitude")}, "no time or position"),
        ({"counts": (4, -1)}, "each signal has a count"),
        ({"counts": (2, 10**12)}, "add up"),
        ({"times_us": np.array([99, 200, 7])}, "outside its block"),
        ({"times_us": np.array([100.0, 199, 150])}, "whole microseconds"),
    ],
)
def test_an_unsound_block_is_refused_with_the_cause(change, cause):
    decode(encode(SOUND), PackedBlock)
    with pytest.raises(msgspec.ValidationError, match=cause):
        decode(encode(SOUND | change), PackedBlock)


@pytest.mark.parametrize(
    ("change", "speeds", "pedals"),
    [
        ({"values": np.array([3.0, 1e300, 1])}, [3, np.nan], [1]),
        (
            {"values": np.array([3, 4, 1], np.uint8), "times_us": np.int32([100, 199, 150])},
            [3, 4],
            [1],
        ),
        ({"values": np.array([3, 3, -0.1], np.float32)}, [3, 3], [np.nan]),
        ({"times_us": np.array([100, 200, 150])}, [3], [1]),
        ({"times_us": np.array([199, 100, 150])}, [np.nan, 3], [1]),
    ],
)
def test_other_number_types_are_converted_and_a_bad_sample_costs_no_other(change, speeds, pedals):
    samples = decode(encode(SOUND | change), PackedBlock).unpacked().samples
    np.testing.assert_array_equal(samples["speed"].values, speeds)
    np.testing.assert_array_equal(samples["pedal"].values, pedals)
