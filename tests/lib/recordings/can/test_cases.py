"""Small made-up logs, each of a kind that was once misread."""

from pathlib import Path

import numpy as np
import pytest

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import load_dbc
from driveprint.recordings.can.decoding import CanDecoder
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.reading import read_recording
from driveprint.recordings.trip import digest

CASES = Path(__file__).with_name("cases")


def case(log, dbc=None, mapping=None):
    return read_recording(CASES / log, dbc=dbc and CASES / dbc, mapping=mapping and CASES / mapping)


def known(recording, signal):
    samples = recording.samples[signal]
    is_known = ~np.isnan(samples.values)
    return samples.times_us[is_known] / 1e6, samples.values[is_known]


@pytest.fixture
def opendbc(real_data):
    return real_data / "logs/can/opendbc"


@pytest.mark.parametrize(
    ("files", "speeds", "until_s", "fastest"),
    [
        (["relative-steady.asc"], 100, 19.8, 13.33),
        (["negative-times.asc", "car.dbc"], 40, 19.5, 20),
        (["savvy-negative.csv"], 40, 19.5, 20),
        (["obd-255-engine-off.log"], 28, 27, 10),
        (["obd-two-ecus.log"], 40, 39, 20),
        (["obd-pid-after-67.log"], 100, 19.8, 13.33),
        (["j1939-first-sender-stops.log.gz", "j1939.dbc"], 597, 59.91, 14.54),
        (["short-ids.log", "short-ids.dbc"], 24, 11.5, 20),
        (["wrong-unit.log", "wrong-unit.dbc"], 30, 29, 20),
        (["ovms.crtd"], 40, 19.5, 20),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_speed_is_read_whole(files, speeds, until_s, fastest):
    times_s, values = known(case(*files), "speed")
    assert (len(values), times_s[-1]) == (speeds, pytest.approx(until_s))
    assert values.max() == pytest.approx(fastest, abs=0.01)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["motion.log", "wrong-scale.dbc"], "its values are impossible"),
        (["savvy-all-zero.csv"], "clock stands still"),
        (["can-table.log"], "raw CAN frames, in a format that is not read"),
    ],
)
def test_a_refusal_names_the_cause(files, cause):
    with pytest.raises(RecordingError, match=cause):
        case(*files)


def test_a_dbc_in_windows_1252_keeps_its_units():
    legacy, modern = (case("motion.log", dbc) for dbc in ("cp1252.dbc", "cp1252-as-utf8.dbc"))
    assert legacy.samples.keys() == {"speed", "steering_angle", "acceleration_x"}
    assert digest(legacy.samples) == digest(modern.samples)


def test_a_long_name_works_and_so_does_its_short_form(write):
    short = write("short.toml", (CASES / "long-names.toml").read_text().replace("nTheColumn", ""))
    for mapping in ("long-names.toml", short):
        angles = known(case("long-names.log.gz", "long-names.dbc", mapping), "steering_angle")[1]
        assert np.degrees(angles.max()) == pytest.approx(29.9)


def test_volkswagens_error_codes_are_missing_values(opendbc):
    recording = case("vw-mqb-error-codes.log.gz", opendbc / "vw_mqb.dbc")
    for signal in recording.samples.keys() - {"speed"}:
        assert known(recording, signal)[0][0] == 1, signal
    assert known(recording, "engine_speed")[1].max() == pytest.approx(2000 * np.pi / 30)


def test_a_hyundai_hybrid_has_its_pedal_and_brake(opendbc):
    recording = case("hyundai-hybrid.log.gz", opendbc / "hyundai_can.dbc")
    assert known(recording, "pedal")[1].max() == pytest.approx(0.4, abs=0.01)
    times_s, braking = known(recording, "brake")
    assert braking.tolist() == (times_s >= 15).tolist()


def test_a_toyota_with_secoc_has_its_pedal(opendbc):
    recording = case("toyota-secoc.log.gz", opendbc / "toyota_secoc_pt.dbc")
    assert known(recording, "pedal")[1] == pytest.approx(0.3)


def test_crtd_tells_29_bit_ids_buses_and_comments_apart(read):
    lines = [
        "CXX OVMS CRTD",
        "2R29 18DAF110 03 41 0d 24",
        "1CEV Event vehicle.on",
        "R29 7E8 3 41 d 9",
    ]
    lines += ["1T11 7DF 02 01 0D", "1CER Error intr=1", "1R11 7E8 03 41 0c 1", "1CST Status rx=2"]
    recording = read("".join(f"{n}.250 {line}\r\n" for n, line in enumerate(lines)))
    assert recording.samples["speed"].values.tolist() == [10]
    assert recording.traffic.ids_seen == ["7DF", "7E8", "000007E8", "18DAF110"]
    assert recording.skipped == {"error frame": 1}


@pytest.mark.parametrize(
    ("spoilt", "warning"),
    [
        ("can0 1g0#00", "33% of the file could not be used"),
        ("can0 20000080#0000000000000000", "33% of the file could not be used"),
        ("can0 100#E4", "of the frames with MOTION.VehicleSpeed are shorter"),
    ],
)
def test_losing_many_frames_is_a_warning(read, spoilt, warning):
    lines = (f"({n}.0) {'can0 100#E40C000000000000' if n % 3 else spoilt}\n" for n in range(1, 61))
    recording = read("".join(lines), dbc=(CASES / "car.dbc").read_text())
    assert warning in " ".join(recording.warnings)


HYUNDAI = """BO_ 902 WHL_SPD11: 8 X
 SG_ WHL_SPD_FL : 0|14@1+ (0.03125,0) [0|0] "km/h" X
 SG_ WHL_SPD_FR : 16|14@1+ (0.03125,0) [0|0] "km/h" X
BO_ 881 E_EMS11: 8 X
 SG_ Accel_Pedal_Pos : 31|8@1+ (1,0) [0|254] "" X
 SG_ CR_Vcu_AccPedDep_Pos : 56|8@1+ (1,0) [0|254] "" X
"""


@pytest.mark.parametrize("first_bit", [31, 56], ids=["electric", "hybrid"])
@pytest.mark.parametrize("surveyed", [2, 4], ids=["at rest", "pressed"])
def test_either_hyundai_pedal_is_found_whenever_it_first_moves(write, first_bit, surveyed):
    payloads = np.array([0, 0, 0, 127 << first_bit], "<u8").view(np.uint8).reshape(4, 8)
    frames = CanFrames(np.arange(4), np.array([902, 881, 902, 881]), payloads, np.full(4, 8))
    decoder = CanDecoder(load_dbc(write("car.dbc", HYUNDAI)), Mapping(), frames[:surveyed])
    assert decoder.decode(frames)["pedal"].values == pytest.approx([0, 0.5], abs=1e-3)
