import pytest
from msgspec.structs import replace

from driveprint.virtual_car.drive_plan import DrivePlan, Event
from driveprint.virtual_car.offline import play_scenario
from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario


def of(played, app):
    return [decision for decision in played.decisions if decision["app"] == app]


def test_the_short_story_ends_under_personal_cruise_control():
    *_, last = play_scenario(load_scenario(SHORT_SCENARIO))
    assert of(last, "cruise")[-1]["driver"] == "Cleo"
    assert last.trip.signals.samples["cruise_active"].values[-1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_default_story_tells_itself(seed):
    drives = list(play_scenario(replace(load_scenario(), seed=seed)))
    ben, ada, cleo, stranger, guest = drives[-5:]
    assert not any(played.drive.simulation.traffic.collisions for played in drives)
    for played in (ben, ada, cleo):
        assert of(played, "cruise")[-1]["driver"] == played.drive.driver
        assert played.drive.driver in {decision["driver"] for decision in of(played, "comfort")}
    alarmed = [own for own in drives if any(decision["alarm"] for decision in of(own, "identity"))]
    assert [played.drive.driver for played in alarmed] == ["Rex"]
    assert of(ada, "cruise")[-1]["time_gap_s"] > of(ben, "cruise")[-1]["time_gap_s"] + 1
    alerts = [decision for decision in of(cleo, "state") if decision["alert"]]
    assert (alerts[0]["alert"], alerts[0]["t"] > 300) == ("drowsy", True)
    assert "drowsy" in of(cleo, "cruise")[-1]["reason"]
    assert of(stranger, "identity")[-1]["alarm"]
    first, last = (of(guest, "cruise")[place] for place in (0, -1))
    assert (first["status"], last["status"], last["driver"]) == ("default", "personal", None)
    assert last["time_gap_s"] > 2.7


@pytest.mark.parametrize("driver", ["Ada", "Cleo", "Dot"])
def test_with_nobody_enrolled_cruise_control_is_personal_within_two_minutes(driver):
    events = Event(120, "cruise_on"), Event(130, "lead_brakes"), Event(145, "cut_in")
    plan = DrivePlan(driver, 160, roads=("secondary",), traffic="heavy", events=events)
    scenario = replace(load_scenario(), plans=(plan,))
    (played,) = play_scenario(scenario)
    taken_over = of(played, "cruise")[1200]
    assert (taken_over["status"], taken_over["driver"]) == ("personal", None)
    assert taken_over["time_gap_s"] == pytest.approx(scenario.drivers[driver].time_gap_s, abs=0.7)
    assert not played.drive.simulation.traffic.collisions


def test_the_default_story_takes_about_three_minutes():
    paced = [plan.duration_s / plan.pace for plan in load_scenario().plans if plan.pace]
    assert 130 < sum(paced) < 180
