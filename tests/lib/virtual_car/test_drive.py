import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from driveprint.apps.base import Label
from driveprint.apps.comfort import Comfort
from driveprint.apps.cruise import Cruise
from driveprint.errors import DriveprintError
from driveprint.recordings.trip import digest
from driveprint.virtual_car.drive_plan import DrivePlan, Event
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario

SCENARIO = load_scenario(SHORT_SCENARIO)


def drive_with(*events, duration_s=60, seed=1, **plan):
    events = tuple(Event(*event) for event in events)
    plans = (DrivePlan("Cleo", duration_s, roads=("motorway",), events=events, **plan),)
    return replace(SCENARIO, plans=plans, seed=seed).drive(0)


def values(played, signal):
    return played.trip.signals.samples[signal].values


@settings(max_examples=8)
@given(st.floats(0.05, 30))
def test_a_closed_loop_run_is_the_same_in_blocks_of_any_length(block_s):
    events = (7.3, "cut_in"), (12, "cruise_on"), (14, "cruise_off"), (15, "drowsy")
    cut, whole = (
        play(drive_with(*events, duration_s=25), [Cruise(), Comfort()], block_s=length)
        for length in (block_s, 512)
    )
    assert digest(cut.trip.signals.samples) == digest(whole.trip.signals.samples)
    assert cut.decisions == whole.decisions


def test_the_loop_is_closed_only_while_decisions_can_move_the_car():
    drive, blocks = drive_with((25, "cruise_on"), (25.3, "cruise_off"), duration_s=35), []
    while not drive.ended:
        blocks.append((drive.closed_loop, drive.advance(512).until_us // 100_000))
    waits, ends = zip(*blocks, strict=True)
    assert ends == (100, 200, 250, 251, 252, 253, 300, 350)
    assert waits == (True,) * 6 + (False, True)
    enrolment = drive_with(enroll=True)
    assert not enrolment.closed_loop
    assert enrolment.advance(512).until_us == 60_000_000


def test_cruise_decisions_move_the_car_and_without_them_the_driver_does():
    events = (40, "cut_in"), (41, "cruise_on")
    assisted, alone = play(drive_with(*events), [Cruise()]), play(drive_with(*events))
    assert values(assisted, "cruise_active")[411:].all()
    assert not values(assisted, "pedal")[411:].any()
    advised = [decision["acceleration"] for decision in assisted.decisions[410:440]]
    np.testing.assert_allclose(np.diff(values(assisted, "speed")[410:441]) * 10, advised, atol=0.04)
    assert not values(alone, "cruise_active").any()


def test_comfort_decisions_move_the_flap():
    def final_air_quality(recirculation):
        drive = drive_with(duration_s=200)
        while not drive.ended:
            block = drive.advance(512)
            last_s = block.until_us // 1_000_000 - 1
            drive.hear([{"app": "comfort", "t": last_s, "recirculation": recirculation}])
        return block.samples["air_quality"].values[-1]

    assert final_air_quality(0) > final_air_quality(1) + 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("trouble", ["lead_brakes", "cut_in", "radar_dropout"])
def test_cruise_control_brings_the_car_through_trouble(trouble, seed):
    events = (30, "cruise_on"), (34, trouble), (35, "lead_brakes")
    drive = drive_with(*events, duration_s=45, traffic="heavy", seed=seed)
    played = play(drive, [Cruise()])
    assert drive.simulation.traffic.collisions == 0
    assert values(played, "acceleration_x")[340:].min() < -2.5
    stale = any(decision["reason"] == "the gap is stale" for decision in played.decisions)
    assert stale == (trouble == "radar_dropout")


def test_a_button_does_what_an_event_does():
    pressed = drive_with()
    while pressed.advance(512).until_us < 20_000_000:
        pass
    pressed.act("aggressive")
    rest = play(pressed).trip.signals
    planned = play(drive_with((20, "aggressive"))).trip.signals.between(20_000_000, 60_000_000)
    assert digest(rest.samples) == digest(planned.samples)
    with pytest.raises(DriveprintError, match="cannot do 'fly'"):
        pressed.act("fly")


def test_a_labelled_drive_confirms_its_moods():
    events = (40, "normal"), (10, "drowsy"), (20, "cut_in")
    assert drive_with(*events).labels == ()
    assert drive_with(*events, label=True).labels == (
        Label("state", 0, 10, "normal"),
        Label("state", 10, 40, "drowsy"),
        Label("state", 40, 60, "normal"),
    )
