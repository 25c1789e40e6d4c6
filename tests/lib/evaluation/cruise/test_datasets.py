import numpy as np
import pytest
from scipy.io import savemat

from driveprint.errors import DriveprintError
from driveprint.evaluation.cruise.datasets import load_followers
from driveprint.evaluation.cruise.scores import evaluate_cruise


def loaded(tmp_path, text, name="run.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return load_followers(tmp_path / name)


def test_each_car_behind_another_is_a_follower_split_in_time(tmp_path, platoon):
    close, distant = loaded(tmp_path, platoon).followers
    assert (close.name, distant.name) == ("run/2", "run/3")
    assert (len(close.training[0]), len(close.episodes)) == (1000, 7)
    assert np.array_equal(close.training[0].speed, distant.training[0].lead_speed)
    assert close.episodes[0].run.gap[0] == float(platoon.splitlines()[1006].split(",")[-2])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t").replace("\n110.0", "\n\n110.0") + "\n\n",
        lambda text: text[text.index("Time") :].replace(",", " , "),
        lambda text: "Time and again, IVS1\n" + text,
        lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.splitlines()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, platoon, saved):
    clean, other = (loaded(tmp_path, text).followers[1] for text in (platoon, saved(platoon)))
    assert np.array_equal(clean.training[0].gap, other.training[0].gap)


def test_what_adaptive_cruise_control_drove_is_left_out(tmp_path, platoon):
    head, _, rows = platoon.partition("IVS2\n")
    mixed = head + "IVS2,Driver2,Driver3\n" + rows.replace("\n", ",ACC,Human\n")
    dataset = loaded(tmp_path, mixed)
    assert [follower.name for follower in dataset.followers] == ["run/3"]
    assert "run/2" in dataset.warnings[0]
    assert "no person drove" in loaded(tmp_path, platoon.replace("ACC,0", "ACC,1")).warnings[0]


def test_every_ngsim_event_is_driven_by_a_model_of_the_others(tmp_path):
    events = np.empty((7, 1), object)
    for place in range(7):
        events[place, 0] = np.tile([10.0 + place, 8, 0, 8], (200 + place, 1))
    savemat(tmp_path / "pairs.mat", {"validationData": events})
    for fold in load_followers(tmp_path).followers:
        tested = [episode.run.gap[0] for episode in fold.episodes]
        assert sorted(tested + [run.gap[0] for run in fold.training]) == list(range(10, 17))


def test_ones_own_recordings_need_only_a_speed_and_a_gap(tmp_path, platoon):
    rows = [line.split(",") for line in platoon.splitlines()[6:]]
    for driver, speed, gap in (("Ada", 5, 8), ("Ben", 3, 7)):
        (tmp_path / driver).mkdir()
        table = "".join(f"{row[0]},{row[speed]},{row[gap]}\n" for row in rows)
        (tmp_path / driver / "trip.csv").write_text("time (s),speed (m/s),gap (m)\n" + table)
    ada, ben = evaluate_cruise(load_followers(tmp_path)).followers
    assert ada.time_gap_s > 2 * ben.time_gap_s > 2
    assert [follower.name for follower in load_followers(tmp_path / "Ada").followers] == ["Ada"]


def test_a_folder_of_trips_that_are_folders_is_one_drivers(small_uah):
    trip = min((small_uah / "D1").iterdir())
    for path, names in ((small_uah, ["D1", "D2"]), (trip.parent, ["D1"]), (trip, [trip.name])):
        assert [follower.name for follower in load_followers(path).followers] == names


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.mat", "no MATLAB here", "holds no car-following events"),
        ("a.csv", "Time,Speed1,Speed2,IVS1\n2,1,1,1\n1,1,1,1\n", "whose Time rises"),
        ("a.csv", "Time,Speed1,Speed2,IVS1\n1,1,1,1,1,1\n", "do not fit its header"),
        ("a.csv", "time (s),speed (m/s)\n" + "".join(f"{t},9\n" for t in range(200)), "a gap"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, text, cause):
    with pytest.raises(DriveprintError, match=f"{name}: .*{cause}"):
        loaded(tmp_path, text, name)
