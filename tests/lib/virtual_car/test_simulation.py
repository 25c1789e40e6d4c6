import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.virtual_car.driver import Habits
from driveprint.virtual_car.scenario import load_scenario
from driveprint.virtual_car.sensors import SIGNALS
from driveprint.virtual_car.simulation import Simulation

extreme_habits = st.builds(
    Habits,
    **{
        field.name: st.sampled_from([field.type.ge, field.type.le])
        for field in msgspec.inspect.type_info(Habits).fields
    },
)


def signals_of(habits, seed="0", steps=9000):
    rows = Simulation(seed, habits, ("town", "secondary", "motorway")).run(steps)
    return dict(zip(SIGNALS, rows.T, strict=True))


@given(extreme_habits)
def test_any_allowed_driver_gets_on_without_a_crash(habits):
    drive = signals_of(habits)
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
    ada, ben, cleo = (signals_of(habits, seed) for habits in load_scenario().drivers.values())

    def close_time_gap_s(drive):
        return np.nanpercentile(drive["gap"] / np.maximum(drive["speed"], 1), 10)

    assert close_time_gap_s(ben) < close_time_gap_s(cleo) < close_time_gap_s(ada)
    assert np.diff(cleo["pedal"]).std() > 2 * np.diff(ada["pedal"]).std()
    assert cleo["lane_offset"].std() > 1.5 * ada["lane_offset"].std()
