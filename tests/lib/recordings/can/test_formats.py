import gzip
import io
import zipfile
from datetime import UTC, datetime

import can
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.errors import RecordingError
from driveprint.recordings import streams
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can import blf, mf4, sample_buffer, text_logs
from driveprint.recordings.can.blf import blf_batches
from driveprint.recordings.can.frames import join_frames
from driveprint.recordings.can.text_formats import recognise
from driveprint.recordings.can.text_logs import LineReader
from driveprint.recordings.reading import read_recording

SPEED = 'speed = "MOTION.SPEED"\n'
TRC = ";$FILEVERSION={}\n;$STARTTIME=45433.5\n"
# Each holds speeds of 10 and 11 m/s, half a second apart.
LOGS = {
    "candump -ta": " (5.000000)  can0  100   [2]  14 00\n"
    " (5.500000)  can0  100  [02]  16 00   '..'\n",
    "candump, nanoseconds": "(5.000000000) can0 100#1400\r(5.499999999) can0 100#1600\r",
    "asc": "base hex  timestamps absolute\n 1.0 1  100  Rx d 2 14 00  Length = 0\n"
    " 1.2 1  Statistic: D 0 R 0\n 1.5 CANFD 1 Rx 100 Motion 1 0 2 2 16 00 10 12 3000\n",
    "asc, decimal": "base dec  timestamps absolute\n 1.0 1 256 Rx d 2 20 0\n"
    " 1.5 1 256 Tx d 2 22 0\n",
    "asc, relative": "base hex  timestamps relative\n 1.0 1 100 Rx d 2 14 00\n"
    " 0.3 1  Statistic: D 0\n 0.2 1 100 Rx d 2 16 00\n",
    "trc 1.0": ";##\n  1)  1000  0100  2  14 00\n  2)  1500  0100  2  16 00\n",
    "trc 1.1": TRC.format(1.1) + " 1) 1.5 Rx 0100 2 14 00 \r\n 2) 501.5 Rx 0100 2 16 00 \r\n",
    "trc 1.3": TRC.format(1.3) + " 1) 1.5 2 Rx 0100 - 2 14 00\n 2) 501.5 2 Rx 0100 - 2 16 00\n",
    "trc 2.0": TRC.format(2.0) + ";$COLUMNS=N,O,T,I,d,l,D\n 1 0.0 DT 0100 Rx 2 14 00\n"
    " 2 9.0 ST Rx 00 00 00 08\n 3 500.0 FD 0100 Rx 12 16" + " 00" * 11 + "\n",
    "savvycan": "Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2,D3\n"
    "1000,00000100,false,Rx,0,2,14,00,FF,\n501000,00000100,false,Rx,0,2,16,00,\n",
    "gvret through Excel": "\ufeffTime Stamp;ID;Extended;Bus;LEN;D1;D2\r\n"
    "1000;100;FALSE;0;2;14;0\r\n;;;;;;\r\n501000;100;FALSE;0;2;16;0\r\n",
    "a 32-bit clock that wraps": "Time Stamp,ID,Extended,Bus,LEN,D1,D2\n"
    "4294967000,100,false,0,2,14,00,\n499704,100,false,0,2,16,00,\n",
    "past midnight": "(86399.750000) can0 100#1400\n(0.250000) can0 100#1600\n\0\0\0",
}


@pytest.mark.parametrize("name", LOGS)
def test_each_dialect_gives_the_same_samples(read, dbc, name):
    recording = read(LOGS[name], SPEED, dbc)
    speed = recording.samples["speed"]
    assert (speed.times_us.tolist(), speed.values.tolist()) == ([0, 500_000], [10, 11])
    assert (recording.skipped, recording.warnings) == ({}, [])


@pytest.mark.parametrize("name", [name for name in LOGS if name != "trc 1.0"])
def test_a_log_cut_anywhere_in_its_last_line_gives_no_wrong_value(read, dbc, name):
    text = LOGS[name].rstrip()
    for end in range(max(text.rstrip("\n\0").rfind(mark) for mark in "\r\n") + 1, len(text)):
        assert read(text[:end], SPEED, dbc).samples["speed"].values.tolist() in ([10], [10, 11])


@st.composite
def messages(draw):
    is_extended, is_fd = draw(st.booleans()), draw(st.booleans())
    size = draw(st.sampled_from([1, 8, 12, 64]) if is_fd else st.integers(0, 8))
    return can.Message(
        arbitration_id=draw(st.integers(0, 2**29 - 1 if is_extended else 2**11 - 1)),
        is_extended_id=is_extended,
        is_fd=is_fd,
        data=draw(st.binary(min_size=size, max_size=size) | st.just((b"LOBJ" * 16)[:size])),
        channel=draw(st.integers(1, 2)),
    )


@pytest.mark.parametrize("suffix", ["log", "asc", "trc", "blf"])
@given(sent=st.lists(messages(), min_size=1, max_size=12))
def test_what_python_can_writes_is_read_back(tmp_path_factory, suffix, sent):
    sent = [message for message in sent if suffix != "trc" or not message.is_fd] or [can.Message()]
    path = tmp_path_factory.getbasetemp() / f"written.{suffix}"
    with can.Logger(path) as logger:
        for place, message in enumerate(sent):
            message.timestamp = 1_716_249_600 + place * 0.012345
            logger(message)
    draft = RecordingBuilder("")
    if suffix == "blf":
        batches = blf_batches(io.BytesIO(path.read_bytes()[144:]), draft)
    else:
        reader = LineReader(recognise(path.read_text(), draft).lines, draft)
        batches = reader.read(io.BytesIO(path.read_bytes()))
    frames = join_frames(list(batches))
    np.testing.assert_allclose(np.diff(frames.times_us), 12_345, atol=1)
    assert frames.keys().tolist() == [m.arbitration_id + (m.is_extended_id << 31) for m in sent]
    payloads = [row[:size].tobytes() for row, size in zip(frames.data, frames.lengths, strict=True)]
    assert payloads == [bytes(message.data) for message in sent]
    assert len(frames.bus_names) == len({message.channel for message in sent})


def drive(path, count=50):
    with can.Logger(path, max_container_size=1000) as logger:
        for tenth in range(count):
            stamp = {"timestamp": 1_716_249_600 + tenth / 10, "channel": 0}
            data = [100 - abs(tenth % 200 - 100), 0]
            logger(can.Message(arbitration_id=256, is_extended_id=False, data=data, **stamp))
        logger(can.Message(is_error_frame=True, **stamp))
    return path


@pytest.fixture
def car(write, dbc):
    return {"dbc": write("car.dbc", dbc), "mapping": write("car.toml", SPEED)}


@pytest.mark.parametrize("suffix", ["log", "asc", "blf", "mf4"])
@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
def test_any_format_may_be_packed(tmp_path, car, monkeypatch, suffix, packing):
    monkeypatch.setattr(mf4, "_BATCH_FRAMES", 7)
    monkeypatch.setattr(blf, "BATCH_BYTES", 100)
    path, packed = drive(tmp_path / f"drive.{suffix}"), tmp_path / "packed"
    if packing == "zip":
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(path, f"logs/{path.name}")
    else:
        packed.write_bytes((gzip.compress if packing == "gzip" else bytes)(path.read_bytes()))
    recording = read_recording(packed, **car)
    assert recording.samples["speed"].values.tolist() == [tenth / 2 for tenth in range(50)]
    assert recording.duration_s == pytest.approx(4.9, abs=2e-6)
    assert (recording.skipped, recording.traffic.frames) == ({"error frame": 1}, 51)


@pytest.mark.parametrize("suffix", ["log.gz", "blf"])
def test_a_packed_log_that_breaks_off_is_read_that_far(tmp_path, car, suffix):
    path = drive(tmp_path / f"drive.{suffix}", count=2000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = read_recording(path, **car)
    values = recording.samples["speed"].values.tolist()
    assert len(values) > 500
    assert values == [50 - abs(tenth % 200 - 100) / 2 for tenth in range(len(values))]
    assert "cut off" in recording.warnings[0]


@pytest.mark.parametrize("suffix", ["blf", "mf4"])
def test_a_damaged_binary_log_is_named_and_prints_nothing(tmp_path, car, capfd, suffix):
    path = drive(tmp_path / f"drive.{suffix}")
    path.write_bytes(path.read_bytes()[:70])
    with pytest.raises(RecordingError, match="damaged"):
        read_recording(path, **car)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (
            "date Die Mai 21 01:00:00.5 pm 2024\n" + LOGS["asc"],
            datetime(2024, 5, 21, 13, 0, 1, 500_000),
        ),
        (LOGS["trc 1.1"], datetime(2024, 5, 21, 12, 0, 0, 1500)),
        ("(1716249600.0) can0 100#1400\n", datetime(2024, 5, 21, tzinfo=UTC)),
        (LOGS["savvycan"], None),
    ],
)
def test_a_log_is_dated_where_it_can_be(read, dbc, text, start):
    assert read(text, SPEED, dbc).started_at == start


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@ TEXT @ 3 @ 64 @ 0 @\r15,316000\t1\t00000004\t30B\t1\t10\r", "CANHacker"),
        ("  can0  100   [2]  14 00\n", "candump -l"),
        (TRC.format(1.1), "no data frame"),
        ('VERSION ""\nBO_ 1 M: 8 X\n', "--dbc"),
    ],
)
def test_what_is_not_a_readable_log_is_named(refusal, text, cause):
    assert cause in refusal(text)


def test_frames_left_over_from_before_a_reset_are_dropped(read, dbc):
    stamps = [97.0, 97.001, 97.002, 0.1, 0.2, 0.3]
    recording = read("".join(f"({t:.6f}) can0 100#1400\n" for t in stamps), SPEED, dbc)
    assert (recording.duration_s, recording.restarts_us) == (0.2, ())
    assert recording.skipped == {"frame before the clock was reset": 3}


def test_a_clock_that_learns_the_date_starts_a_new_trip(read, dbc):
    stamps = [10, 11, 12, 1716249600, 1716249601, 1716249602]
    recording = read("".join(f"({t}.0) can0 100#1400\n" for t in stamps), SPEED, dbc)
    assert (recording.duration_s, recording.restarts_us) == (5, (3_000_000,))


def test_a_log_too_large_for_memory_is_thinned_and_says_so(read, dbc, monkeypatch):
    monkeypatch.setattr(sample_buffer, "MAX_BYTES", 4000)
    log = "".join(f"({n / 100:.2f}) can0 100#{n // 10:02X}0001\n" for n in range(1000))
    recording = read(log, SPEED + 'steering_angle = "COARSE"', dbc)
    speed = recording.samples["speed"]
    assert speed.times_us.tolist() == list(range(0, 10_000_000, 50_000))
    assert speed.values.tolist() == [n // 2 / 2 for n in range(200)]
    assert "thinned to 20 samples a second" in recording.warnings[0]


def test_zeros_in_place_of_lost_text_do_not_join_two_frames(read, dbc):
    recording = read("(1.0) can0 100#1400\n(2.0) can0 100#1" + "\0" * 40 + "F00\n", SPEED, dbc)
    assert recording.samples["speed"].values.tolist() == [10]
    assert recording.skipped == {"unreadable line": 2}


def test_a_long_log_shows_its_progress(read, dbc, monkeypatch):
    taken = []
    monkeypatch.setattr(streams, "_MEGABYTE", 1000)
    monkeypatch.setattr(text_logs, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(
        streams, "progress", lambda items, *_: (taken.append(n) or n for n in items)
    )
    read("".join(f"({n:06}.0) can0 100#1400\n" for n in range(800)), SPEED, dbc)
    assert taken == list(range(20))
