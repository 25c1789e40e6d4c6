import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.trip import VIRTUAL_VEHICLE, digest, join_blocks
from driveprint.virtual_car.scenario import ScenarioError, load_scenario

SHORT = '[drivers."Zoë"]\n[[drives]]\ndriver = "Zoë"\nenroll = true\nduration_s = 30.05\n'


def with_seed(seed):
    return msgspec.structs.replace(load_scenario(), seed=seed)


def test_only_enrolments_name_their_driver():
    drives = load_scenario().drives()
    first, last = drives[1], drives[-2]
    assert (first.info.recording, first.info.driver, first.pace) == (
        "Ada enrols, 2 of 3",
        "Ada",
        None,
    )
    assert (last.info.recording, last.info.driver) == (
        "Rex, a stranger, drives off with the car",
        None,
    )
    assert {drive.info.vehicle for drive in drives} == {VIRTUAL_VEHICLE}


def test_a_free_drive_is_anyones_and_unannounced():
    scenario = load_scenario()
    assert scenario.strangers == ["Rex", "Dot"]
    drives = [scenario.free_drive(number, name) for number in (1, 2) for name in ("Ada", "Rex")]
    assert len({drive.info.id for drive in drives}) == 4
    assert (drives[1].driver, drives[1].info.driver) == ("Rex", None)


def test_a_driver_may_have_rules_of_their_own(tmp_path):
    rules = 'air = [{ humidity = "medium", recirculation = 0.07 }]\n[[drives]]'
    (path := tmp_path / "own.toml").write_text(
        SHORT.replace("[[drives]]", rules).replace("30.", "300.")
    )
    settings = load_scenario(path).drive(0).advance(300).samples["recirculation_setting"].values
    assert np.nanmedian(settings) == pytest.approx(0.07, abs=0.03)


def test_a_seed_fixes_the_trips_and_their_ids():
    def fingerprints(seed):
        return {(d.info.id, digest(d.advance(5).samples)) for d in with_seed(seed).drives()}

    assert fingerprints(1) == fingerprints(1)
    assert len(set().union(*fingerprints(1), *fingerprints(2))) == 2 * 2 * len(
        load_scenario().plans
    )


@given(st.lists(st.floats(0, 8), max_size=10))
def test_how_a_drive_is_cut_changes_no_sample(lengths):
    drive = load_scenario().drives()[2]
    cut = join_blocks([drive.advance(seconds) for seconds in (*lengths, 1)])
    whole = load_scenario().drives()[2].advance(cut.until_us / 1e6)
    assert digest(cut.samples) == digest(whole.samples)


def test_a_drive_stops_at_its_end(tmp_path):
    (path := tmp_path / "short.toml").write_text(SHORT, encoding="utf-8-sig", newline="\r\n")
    (drive,) = load_scenario(path).drives()
    block = drive.advance(np.inf)
    assert (block.until_us, len(block.samples["speed"].values)) == (30_050_000, 301)
    assert block.samples.keys() == drive.info.signals.keys()
    assert not drive.advance(1).samples


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "missing required field"),
        ("drivers = [", "Invalid value"),
        (SHORT.replace('= "Zoë"', '= "Zoe"'), "'Zoe' has a drive but"),
        (SHORT.replace("30.05", "nan"), "duration_s"),
        (SHORT + 'roads = ["moon"]', "moon"),
        (SHORT + 'events = [{ at_s = 31, action = "drowsy" }]', "after the drive's end"),
        (SHORT + "[settings.cruise]\nmin_time_gap_s = 0", "min_time_gap_s"),
        (SHORT + "[settings.radio]", "no app is called 'radio'"),
        (SHORT + "enrol = true", "unknown field `enrol`"),
        (SHORT + "[drivers.Max]\ntime_gap_s = 0", "time_gap_s"),
    ],
)
def test_a_bad_scenario_names_its_file_and_fault(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    if text is not None:
        path.write_text(text, encoding="utf-8")
    with pytest.raises(ScenarioError, match=rf"bad\.toml: .*{cause}"):
        load_scenario(path)
