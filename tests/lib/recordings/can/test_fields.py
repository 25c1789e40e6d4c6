import numpy as np
from cantools.database.can import Message, Signal
from cantools.database.conversion import BaseConversion
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.recordings.can.fields import Field


@st.composite
def messages(draw):
    size = draw(st.sampled_from([8, 12, 64]))
    is_float = draw(st.booleans())
    length = draw(st.sampled_from([32, 64]) if is_float else st.integers(1, 64))
    start = draw(st.integers(0, 8 * size - length))
    order = draw(st.sampled_from(["little_endian", "big_endian"]))
    if order == "big_endian":
        start = start // 8 * 8 + 7 - start % 8
    scale, offset = draw(st.sampled_from([(1, 0), (0.01, -67.5), (-2.5, 3)]))
    conversion = BaseConversion.factory(scale, offset, is_float=is_float)
    signal = Signal("S", start, length, order, draw(st.booleans()), conversion=conversion)
    return Message(1, "M", size, [signal])


@settings(max_examples=300)
@given(message=messages(), seed=st.integers(0, 99))
def test_any_layout_decodes_as_in_cantools(message, seed):
    payloads = np.random.default_rng(seed).integers(0, 256, (8, message.length), np.uint8)
    expected = [float(message.decode(payload.tobytes())["S"]) for payload in payloads]
    with np.errstate(invalid="ignore", over="ignore"):
        values = Field(message, message.signals[0]).values(payloads)
    np.testing.assert_array_equal(values, expected)
