import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.features import paper
from driveprint.virtual_car.drive_plan import MOODS, DrivePlan
from driveprint.virtual_car.habits import Habits
from driveprint.virtual_car.scenario import load_scenario
from driveprint.virtual_car.sensors import SIGNALS, SILENT
from driveprint.virtual_car.simulation import Simulation

extreme_habits = st.builds(
    Habits,
    **{
        field.name: st.sampled_from([field.type.ge, field.type.le])
        for field in msgspec.inspect.type_info(Habits).fields
        if field.name != "air"
    },
)


def signals_of(habits, seed="0", mood="normal"):
    simulation = Simulation(seed, habits, DrivePlan("Ada"))
    simulation.act(mood)
    rows = simulation.run(9000)
    rows = rows[(rows[:, :-5] != SILENT).all(axis=1)]
    return dict(zip(SIGNALS, rows.T, strict=True))


@given(extreme_habits, st.sampled_from(MOODS))
def test_any_allowed_driver_gets_on_without_a_crash(habits, mood):
    drive = signals_of(habits, mood=mood)
    assert np.nanmin(drive["gap"]) > 1
    assert np.abs(drive["lane_offset"]).max() < 2.5
    assert drive["speed"][-3000:].mean() > 3


def test_a_drive_has_every_road_with_stops_and_lead_cars():
    drive = signals_of(Habits())
    assert set(drive["road_type"]) == {0, 1, 2}
    assert 0.02 < np.mean(drive["speed"] < 0.5) < 0.3
    assert 0.2 < np.isnan(drive["gap"]).mean() < 0.8
    assert not (drive["pedal"] * drive["brake"]).any()


@pytest.mark.parametrize("seed", "abc")
def test_habits_show_in_pedal_gap_and_lane(seed):
    ada, ben, cleo, *_ = (signals_of(habits, seed) for habits in load_scenario().drivers.values())

    def close_time_gap_s(drive):
        return np.nanpercentile(drive["gap"] / np.maximum(drive["speed"], 1), 10)

    assert close_time_gap_s(ben) < close_time_gap_s(cleo) < close_time_gap_s(ada)
    assert np.diff(cleo["pedal"]).std() > 2 * np.diff(ada["pedal"]).std()
    assert ben["lane_offset"].mean() > ada["lane_offset"].mean() + 0.3


def test_moods_show_in_lane_and_pace():
    normal, drowsy, aggressive = (signals_of(Habits(), mood=mood) for mood in MOODS)
    assert drowsy["lane_offset"].std() > 2 * normal["lane_offset"].std()
    assert aggressive["acceleration_x"].std() > 1.3 * normal["acceleration_x"].std()


def test_sensors_drop_out_now_and_then():
    rows = Simulation("0", Habits(), DrivePlan("Ada")).run(9000)
    for signal in ("gap", "lane_offset"):
        assert 0 < np.mean(rows[:, SIGNALS.index(signal)] == SILENT) < 0.03


def test_the_car_sends_all_of_the_papers_signals():
    assert set(paper.SIGNALS) <= set(SIGNALS)
