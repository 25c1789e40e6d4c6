import cantools
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import load_dbc
from driveprint.recordings.can.fields import Field

UNTIDY = """NS_ :
    SG_MUL_VAL_
BO_ 1275 2017_5: 8 XXX
 SG_ 4WD : 0|8@1+ (1,0) [0|0] "" XXX
 SG_ BROKEN : 8|x@1+ (1,0) [0|0] "" XXX
VAL_ 1275 4WD 0 "off" 1 "no semicolon"
BO_ 1075054137 UNFLAGGED: 8 XXX
\tSG_ RATE: 7|8@0- ( .5 , -1E1 ) "deg/s"
BO_ 0x10 HEXADECIMAL: 8 XXX
 SG_ LOST : 0|8@1+ (1,0) [0|0] "" XXX
BO_ 16 PAGES : 8 XXX
 SG_ ORPHAN m1 : 8|8@1+ (1,0) [0|0] "" XXX
"""


def test_an_untidy_dbc_loads_and_names_what_it_could_not(write):
    dbc = load_dbc(write("car.dbc", UNTIDY))
    assert list(dbc.signals) == ["2017_5.4WD", "UNFLAGGED.RATE"]
    message, rate = dbc.find("RATE")
    assert (message.frame_id, rate.scale, rate.offset, rate.unit) == (0x140639, 0.5, -10, "deg/s")
    assert dbc.unloaded == ["2017_5.BROKEN", "HEXADECIMAL", "PAGES.ORPHAN"]
    assert "HEXADECIMAL" in dbc.warnings[0]
    with pytest.raises(RecordingError, match="could not load HEXADECIMAL"):
        dbc.find("HEXADECIMAL.LOST")


@pytest.mark.parametrize(
    ("name", "messages"),
    [("mazda_2017", 102), ("toyota_2017_ref_pt", 143), ("toyota_new_mc_pt_generated", 55)],
)
def test_opendbcs_untidy_files_load_whole(real_data, name, messages):
    dbc = load_dbc(real_data / f"logs/can/untidy_dbc/{name}.dbc")
    assert (len(dbc.messages), dbc.unloaded) == (messages, [])


@st.composite
def dbc_texts(draw):
    """One message of any size, whose signals may hang on a selector or on one below that."""
    size, number = draw(st.sampled_from([8, 12, 64])), draw(st.sampled_from([5, 0x98FEF100]))
    lines = [f"BO_ {number} M: {size} X"]
    tails, depth = [], draw(st.integers(0, 2))
    selectors = [' SG_ A M : 0|1@1+ (1,0) [0|0] "" X', ' SG_ B m1M : 1|1@1+ (1,0) [0|0] "" X']
    lines += selectors[:depth]
    tails += [f"SG_MUL_VAL_ {number} B A 1-1;"] * (depth == 2)
    for place in range(draw(st.integers(2, 5))):
        is_float = draw(st.booleans())
        length = draw(st.sampled_from([32, 64]) if is_float else st.integers(1, 64))
        start, order = draw(st.integers(0, 8 * size - length)), draw(st.sampled_from("01"))
        if order == "0":
            start = start // 8 * 8 + 7 - start % 8
        scale, offset = draw(st.sampled_from([(1, 0), (0.01, -67.5), (-2.5, 3), (1e-05, 0)]))
        page, sign = f" m{place % 2}" * bool(depth), draw(st.sampled_from("+-"))
        layout = f"{start}|{length}@{order}{sign} ({scale},{offset})"
        lines.append(f' SG_ S{place}{page} : {layout} [0|0] "" X')
        tails += [f"SIG_VALTYPE_ {number} S{place} : {length // 32};"] * is_float
        owner = "A 0-0" if place == 0 else f"B {place % 2}-1"
        tails += [f"SG_MUL_VAL_ {number} S{place} {owner};"] * (depth == 2)
    return 'VERSION ""\nBS_:\nBU_: X\n' + "\n".join(lines + tails) + "\n"


def alone(message, signal):
    """cantools cannot unpack signals that overlap, so each is decoded in a message of its own."""
    copy = cantools.database.can.Signal(
        "S", signal.start, signal.length, signal.byte_order, signal.is_signed,
        conversion=signal.conversion,
    )  # fmt: skip
    return cantools.database.can.Message(1, "M", message.length, [copy])


def in_cantools(message, name, payload):
    signal = message.get_signal_by_name(name)
    selector = signal.multiplexer_signal
    if selector and in_cantools(message, selector, payload) not in signal.multiplexer_ids:
        return None
    return float(alone(message, signal).decode(payload)["S"])


@settings(max_examples=100)
@given(text=dbc_texts(), seed=st.integers(0, 99))
def test_any_layout_decodes_as_in_cantools(tmp_path_factory, text, seed):
    path = tmp_path_factory.getbasetemp() / "random.dbc"
    path.write_text(text)
    (theirs,), (ours,) = (
        cantools.database.load_string(text, strict=False).messages,
        load_dbc(path).messages,
    )
    assert (ours.frame_id, set(ours.signals)) == (theirs.frame_id, {s.name for s in theirs.signals})
    payloads = np.random.default_rng(seed).integers(0, 256, (6, ours.length), np.uint8)
    for name, signal in ours.signals.items():
        field = Field(ours, signal)
        carried = field.carried_by(payloads)
        with np.errstate(invalid="ignore", over="ignore"):
            values = field.values(payloads if carried is None else payloads[carried])
        expected = [in_cantools(theirs, name, payload.tobytes()) for payload in payloads]
        np.testing.assert_array_equal(values, [value for value in expected if value is not None])
