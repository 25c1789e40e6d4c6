import pytest

import driveprint
from driveprint.errors import ProfileError
from driveprint.store.groups import list_groups


def test_like_vehicles_share_their_drivers_until_they_are_parted(made_up_log, model_ids, tmp_path):
    one_car, logs = tmp_path / "one", [made_up_log(f"{k}.csv", k) for k in range(2)]
    for name, log, vehicle in zip(("Anna", "Ben"), logs, ("van1", "van2"), strict=True):
        driveprint.enroll(name, log, vehicle=vehicle)
        driveprint.enroll(name, log, home=one_car)
    driveprint.enroll("Anna", logs[0], vehicle="van2")
    alone = model_ids(vehicle="van1")

    driveprint.group_vehicles("van1", "van2", "van3")
    for vehicle in ("van1", "van2", "van3"):
        assert model_ids(vehicle=vehicle)["identity"] == model_ids(one_car)["identity"]
    assert driveprint.analyze(logs[1], vehicle="van3").longest.trained_on
    assert {driver.name for driver in driveprint.drivers(vehicle="van3")} == {"Anna", "Ben"}
    assert "identity" not in model_ids(vehicle="lorry")

    driveprint.ungroup_vehicles("van1")
    assert model_ids(vehicle="van1") == alone


def test_groups_merge_and_outlive_any_member(store):
    driveprint.group_vehicles("a", "b")
    driveprint.group_vehicles("c", "d")
    assert driveprint.group_vehicles("d", "b") == ["a", "b", "c", "d"]
    driveprint.ungroup_vehicles("a", "c")
    driveprint.group_vehicles("a", "e")
    assert list_groups(store) == [["a", "e"], ["b", "d"]]
    driveprint.ungroup_vehicles("d")
    assert list_groups(store) == [["a", "e"]]


def test_a_group_that_would_mislead_the_models_is_refused(made_up_log, store):
    driveprint.enroll("Anna", made_up_log("1.csv"), vehicle="a")
    driveprint.enroll("Anna", made_up_log("2.csv", trip=1), vehicle="b", reference=True)
    for other, cause in (("a", "at least two"), ("virtual-car", "virtual"), ("b", "reference")):
        with pytest.raises(ProfileError, match=cause):
            driveprint.group_vehicles("a", other)
    assert list_groups(store) == []
