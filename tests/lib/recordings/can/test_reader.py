from datetime import UTC, datetime

import pytest

from driveprint.recordings.can import text_logs

SPEED = 'speed = "MOTION.SPEED"\n'
UNTIDY = """(1716249600.000000) can0 100#1400
(1716249600.100000) can0 20000004#0004000000000000
(1716249600.200000) can0 100#R
bus restarted
(1716249600.300000) can0 00000100#FF00
(1716249600.400000)  can0 100##11600000000000000000000aB R
(9716249600.450000) can0 100#FF00
(1716249600.500000) can0 100#18
(1716249600.600000) can0 100#1a00000000000000_C\r
(1716249600.700000) can0 100#1C0"""


@pytest.mark.parametrize("chunk", [1, 100, text_logs.CHUNK_BYTES])
def test_only_whole_data_frames_give_values(read, dbc, monkeypatch, chunk):
    monkeypatch.setattr(text_logs, "CHUNK_BYTES", chunk)
    recording = read(UNTIDY, SPEED, dbc)
    assert recording.samples["speed"].values.tolist() == [10, 11, 13]
    assert recording.samples["speed"].times_us.tolist() == [0, 400_000, 600_000]
    assert recording.started_at == datetime(2024, 5, 21, tzinfo=UTC)
    assert recording.skipped == {
        "error frame": 1,
        "remote frame": 1,
        "unreadable line": 1,
        "cut-off line": 1,
        "wild timestamp": 1,
        "signal past the end of its frame": 1,
    }


def test_an_id_on_two_buses_needs_a_choice(read, refusal, dbc):
    log = "(1.0) can0 100#1400\n(1.1) vcan12 100#2800\n"
    assert 'bus = "can0"' in refusal(log, SPEED, dbc)
    assert read(log, SPEED + 'bus = "vcan12"', dbc).samples["speed"].values.tolist() == [20]


def test_a_mapped_signal_that_never_comes_is_named(read, dbc):
    recording = read("(1.0) can0 100#1400\n", SPEED + 'pedal = "PEDAL"', dbc)
    assert recording.warnings == ["pedal is missing: no frame holds PEDAL"]


def test_what_stops_a_log_from_decoding_is_named(refusal, dbc):
    log = "(1.0) can0 200#0101\n"
    assert "--dbc" in refusal(log)
    assert "give a DBC file" in refusal(log, SPEED, "not a DBC")
    assert "check that the DBC is this car's" in refusal(log, SPEED, dbc)
    assert "MOTION.SPEED" in refusal(log, 'speed = "MOTION.SPED"', dbc)
    assert 'unit = "m"' in refusal(log, 'gap = "PAGES.GAP"', dbc)
    assert "too long" in refusal(log + "0" * 5_000_000, SPEED, dbc)
