import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.apps.identity import Identity
from driveprint.pipeline import decide_trip, teach
from driveprint.recordings.trip import VIRTUAL_VEHICLE, Trip, digest, join_blocks
from driveprint.virtual_car.scenario import ScenarioError, load_scenario

SHORT = '[drivers."Zoë"]\n[[drives]]\ndriver = "Zoë"\nduration_s = 30.05\n'


def played(drive):
    return Trip(drive.info, drive.advance(drive.duration_s))


def with_seed(seed):
    return msgspec.structs.replace(load_scenario(), seed=seed)


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 13))]
)
def test_each_unannounced_driver_ends_up_known_by_name(seed):
    app, scenario = Identity(), with_seed(seed)
    trips = [played(drive) for drive in scenario.drives()]
    learner = app.learner(app.shared_signals(trips[0].info, []))
    for trip in trips[:6]:
        teach(app, learner, trip)
    models = {app.name: learner.model()}
    endings = [decide_trip(trip, [app], models)[-1] for trip in trips[6:]]
    assert [(end["status"], end["driver"]) for end in endings] == [
        ("known", plan.driver) for plan in scenario.plans[6:]
    ]


def test_only_enrolments_name_their_driver():
    drives = load_scenario().drives()
    first, last = drives[1], drives[-1]
    assert (first.info.recording, first.info.driver, first.pace) == (
        "Ada enrols, 2 of 2",
        "Ada",
        None,
    )
    assert (last.info.recording, last.info.driver) == ("Ada drives, unannounced", None)
    assert {drive.info.vehicle for drive in drives} == {VIRTUAL_VEHICLE}


def test_a_seed_fixes_the_trips_and_their_ids():
    def fingerprints(seed):
        return {(d.info.id, digest(d.advance(5).samples)) for d in with_seed(seed).drives()}

    assert fingerprints(1) == fingerprints(1)
    assert len(set().union(*fingerprints(1), *fingerprints(2))) == 2 * 2 * 9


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


def test_a_drive_keeps_each_apps_latest_decision():
    drive = load_scenario().drives()[0]
    drive.hear([{"app": "identity", "t": 1}, {"app": "identity", "t": 2}])
    assert drive.heard == {"identity": {"app": "identity", "t": 2}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "missing required field"),
        ("drivers = [", "Invalid value"),
        (SHORT.replace('= "Zoë"', '= "Zoe"'), "'Zoe' has a drive but"),
        (SHORT.replace("30.05", "nan"), "duration_s"),
        (SHORT + 'roads = ["moon"]', "moon"),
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
