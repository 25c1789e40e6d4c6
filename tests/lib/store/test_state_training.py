import json
import shutil

import pytest

import driveprint
from driveprint.api.settings import configure
from driveprint_cli.main import main


def verdicts(recording):
    decisions = driveprint.analyze(recording).decisions
    return [(d["t"], d["state"], d["scores"], d["alert"]) for d in decisions if d["app"] == "state"]


@pytest.fixture
def drowsy_folder(tmp_path, moody):
    signals = moody.signals([("drowsy", 200)], 99)
    signals["gap"][:1500] = -1
    return moody.uah(tmp_path / "20160101120000-5km-D9-DROWSY-MOTORWAY", signals)


def test_a_data_set_teaches_every_vehicle_and_enrols_nobody(small_uah, moody, tmp_path, capsys):
    signals = moody.signals([("drowsy", 150)], 98)
    table = moody.table(
        tmp_path / "van.csv", {name: signals[name] for name in ("speed", "yaw_rate")}
    )
    assert driveprint.analyze(table).summary()["state"]["judged_by"].keys() == {"rule"}
    assert main(["train", "state", str(small_uah)]) == 0
    assert "12 labelled trips" in capsys.readouterr().out
    assert driveprint.drivers() == []
    assert main(["analyze", str(table), "--vehicle", "van", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["state"]["seconds"]["drowsy"] > 120
    assert found["state"]["judged_by"].keys() == {"model"}
    assert found["identity"]["best_match"] is None
    assert driveprint.analyze(table, vehicle="virtual-car").state["judged_by"].keys() == {"rule"}


def test_enrolled_trips_with_few_signals_do_not_narrow_the_model(small_uah, moody, tmp_path):
    for seed in range(5):
        speed = {"speed": moody.signals([("normal", 130)], seed)["speed"]}
        driveprint.enroll("Ann", moody.table(tmp_path / f"{seed}.csv", speed))
    assert "lane_offset" in driveprint.train_state(small_uah).sources


def test_neither_the_folders_name_nor_the_rest_of_the_trip_reaches_the_model(
    small_uah, drowsy_folder, tmp_path
):
    driveprint.train_state(small_uah)
    whole = verdicts(drowsy_folder)
    assert whole[-1][1] == "drowsy"
    renamed = drowsy_folder.rename(tmp_path / "20170202080000-9km-D1-NORMAL-SECONDARY")
    assert verdicts(renamed) == whole
    # Until 150 s the camera has seen no car, so the shorter trip has no gap at all.
    for file in renamed.iterdir():
        lines = file.read_text().splitlines(keepends=True)
        file.write_text("".join(line for line in lines if float(line.split()[0]) < 120))
    assert verdicts(renamed) == whole[:120]


def test_neither_position_nor_heading_reaches_the_model(small_uah, drowsy_folder):
    driveprint.train_state(small_uah)
    before = verdicts(drowsy_folder)
    for name, column in (("RAW_GPS.txt", 2), ("RAW_ACCELEROMETERS.txt", 10)):
        rows = [line.split() for line in (drowsy_folder / name).read_text().splitlines()]
        for row in rows:
            row[column] = f"{float(row[column]) + 2:.4f}"
        (drowsy_folder / name).write_text("\n".join(map(" ".join, rows)))
    assert verdicts(drowsy_folder) == before


@pytest.mark.parametrize("lost", ["RAW_GPS", "RAW_ACCELEROMETERS", "PROC_LANE_DETECTION"])
def test_a_trip_that_lacks_a_file_is_analysed_with_a_warning(small_uah, drowsy_folder, lost):
    driveprint.train_state(small_uah)
    (drowsy_folder / f"{lost}.txt").unlink()
    analysis = driveprint.analyze(drowsy_folder)
    assert any(lost in warning for warning in analysis.warnings)
    assert analysis.state["seconds"]["drowsy"] > 170


def test_a_trip_whose_clock_jumps_back_is_analysed_with_a_warning(small_uah, drowsy_folder):
    driveprint.train_state(small_uah)
    for file in drowsy_folder.iterdir():
        rows = [line.split() for line in file.read_text().splitlines()]
        for row in rows[len(rows) // 2 :]:
            row[0] = f"{float(row[0]) - 80:.2f}"
        file.write_text("\n".join(map(" ".join, rows)))
    analysis = driveprint.analyze(drowsy_folder)
    assert any("jumps back" in warning for warning in analysis.warnings)
    assert analysis.state["seconds"]["drowsy"] > 170


def test_the_forest_can_be_chosen_after_training(small_uah, drowsy_folder):
    driveprint.train_state(small_uah)
    with_elm = verdicts(drowsy_folder)
    configure("state", {"model": "forest", "trees": 10})
    with_forest = verdicts(drowsy_folder)
    assert with_forest != with_elm
    assert with_forest[-1][1] == "drowsy"


def test_own_labels_make_a_personal_model_and_a_new_file_replaces_them(small_uah, moody, tmp_path):
    driveprint.train_state(small_uah)
    moody.table(tmp_path / "a.csv", moody.signals([("normal", 150), ("drowsy", 150)], 97))
    labels = tmp_path / "mine.csv"
    labels.write_text("recording,state,start,end,driver\na.csv,normal,0,150,Ann\n")
    assert driveprint.train_state(labels).personal == ("Ann",)
    assert [driver.name for driver in driveprint.drivers()] == ["Ann"]
    labels.write_text("recording,state,start,end,driver\na.csv,drowsy,280,,Ann\n")
    assert driveprint.train_state(labels).personal == ()


def test_a_refused_file_stores_nothing(moody, tmp_path, capsys):
    moody.table(tmp_path / "long.csv", moody.signals([("normal", 150)], 1))
    moody.table(tmp_path / "short.csv", moody.signals([("drowsy", 20)], 2))
    (tmp_path / "labels.csv").write_text(
        "recording,state,driver\nlong.csv,normal,\nshort.csv,drowsy,Ann"
    )
    assert main(["train", "state", str(tmp_path)]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert driveprint.trips() == []


def test_training_twice_counts_once_and_a_broken_trip_is_left_out(small_uah, tmp_path):
    copy = shutil.copytree(small_uah, tmp_path / "copy")
    (copy / "D1/20151201120000-1km-D1-NORMAL2-SECONDARY").mkdir()
    driveprint.train_state(small_uah)
    assert any("left out" in warning for warning in driveprint.train_state(copy).warnings)
    assert len(driveprint.trips()) == 12
