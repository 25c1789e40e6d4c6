import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import msgspec
import polars as pl
import pytest

import driveprint
from driveprint.fleet import TripTable
from driveprint.words import clock
from driveprint_cli.main import main


@pytest.fixture
def logs(made_up_log):
    """Ada's enrolled trip, then a new one of hers and one of Ben's."""
    enrolled = made_up_log("ada.csv")
    driveprint.enroll("Ada", enrolled)
    driveprint.enroll("Ben", made_up_log("ben.csv", habit=3))
    return [enrolled, made_up_log("a.csv", trip=1), made_up_log("b.csv", habit=3, trip=1)]


@pytest.fixture
def analyze(capsys):
    def run(*arguments, status=0):
        assert main(["analyze", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def test_each_recording_gets_a_line_and_a_bad_one_does_not_stop_the_rest(logs, analyze, tmp_path):
    out, err = analyze(logs[0], tmp_path / "gone.csv", *logs[1:], logs[0], "--json", status=2)
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["identity"]["best_match"] for line in lines] == ["Ada", "Ada", "Ben", "Ada"]
    assert [line["trips"][0]["trained_on"] for line in lines] == [True, False, False, True]
    assert lines[0]["state"]["seconds"].keys() == {"normal", "drowsy", "aggressive"}
    assert lines[1] == json.loads(json.dumps(driveprint.analyze(logs[1]).summary()))
    assert err.count("\n") == 1
    assert "gone.csv" in err


def test_in_a_vehicle_where_nobody_is_enrolled_the_answer_is_undecided(logs, analyze):
    identity = json.loads(analyze(logs[1], "--vehicle", "van", "--json").out)["identity"]
    assert (identity["status"], identity["best_match"]) == ("undecided", None)


def test_analysing_with_no_profiles_makes_no_home(made_up_log, analyze, home):
    assert "identity" in analyze(made_up_log("a.csv")).out
    assert not home.exists()


def test_an_input_is_never_overwritten(logs, analyze):
    before = logs[1].read_bytes()
    assert "is also an input" in analyze(logs[1], "--decisions", logs[1], status=2).err
    assert logs[1].read_bytes() == before


def test_processes_give_the_decisions_of_one(logs, analyze, tmp_path):
    alone = analyze(*logs, "--jobs", 1, "--decisions", tmp_path / "1")
    assert analyze(*logs, "--jobs", 2, "--decisions", tmp_path / "2") == alone
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_the_command_leaves_reading_and_deciding_to_forks(logs, analyze, made_up_log):
    (week,) = {made_up_log(f"week/{trip}.csv", trip=trip).parent for trip in range(3)}
    script = (
        "import sys; from driveprint_cli.__main__ import program; assert program() == 0;"
        "assert 'driveprint.forks' in sys.modules and not {'polars', 'joblib'} & {*sys.modules}"
    )
    words = [sys.executable, "-c", script, "analyze", week, "--json", "--jobs=2"]
    forked = subprocess.run(words, capture_output=True, text=True, timeout=60, check=True)
    assert forked.stdout == analyze(week, "--json", "--jobs", 1).out


def test_a_folder_stands_for_its_recordings(made_up_log, analyze, tmp_path):
    files = [made_up_log(f"week/{trip}.csv", trip=trip) for trip in range(2)]
    week = tmp_path / "week"
    expected = analyze(*files, "--json").out
    for _ in range(2):
        assert analyze(week, "--json", "--decisions", week / "all.jsonl").out == expected
    assert len(driveprint.read_trips([week])) == 2
    assert "is also an input" in analyze(week, "--table", files[0], status=2).err
    with pytest.raises(driveprint.DriveprintError, match="several recordings"):
        driveprint.analyze(week)


def test_recordings_may_stand_on_both_sides_of_an_option(logs, analyze):
    assert analyze(logs[0], "--json", logs[1]) == analyze("--json", *logs[:2])


def test_a_trip_that_two_files_hold_is_placed_in_each(made_up_log, analyze, tmp_path):
    first, second = made_up_log("first.csv"), made_up_log("second.csv", trip=1)
    (both := tmp_path / "both.csv").write_text(first.read_text() + second.read_text())
    alone, joined = map(json.loads, analyze(second, both, "--json").out.splitlines())
    assert alone["trips"][0]["trip"] == joined["trips"][1]["trip"]
    assert (alone["trips"][0]["start_s"], joined["trips"][1]["start_s"]) == (0, 400)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused_before_the_work(logs, analyze, tmp_path):
    (tmp_path / "kept").mkdir(0o555)
    out, err = analyze(logs[1], "--report", tmp_path / "kept/trip.html", status=2)
    assert not out
    assert "read-only" in err


def test_a_trip_that_taught_the_state_model_is_marked_in_any_vehicle(made_up_log, tmp_path):
    calm, _, new = (made_up_log(f"{trip}.csv", habit=trip, trip=trip) for trip in range(3))
    (tmp_path / "labels.csv").write_text("recording,state\n0.csv,normal\n1.csv,aggressive\n")
    driveprint.train_state(tmp_path)
    assert driveprint.analyze(calm, vehicle="van").longest.trained_on
    assert not driveprint.analyze(new, vehicle="van").longest.trained_on


def test_many_files_end_with_a_summary_and_show_each_trip_and_alarm_once(
    made_up_log, analyze, tmp_path
):
    for habit, name in ((0, "Ada"), (2, "Ben")):
        driveprint.enroll(name, *(made_up_log(f"{name}{k}.csv", habit, k, 700) for k in range(3)))
    driveprint.alarm(True)
    own, stranger = made_up_log("own.csv", 0, 7, 700), made_up_log("other.csv", 6, 9, 700)
    out = analyze(own, stranger, own, "--table", tmp_path / "trips.csv").out
    (alarm,) = driveprint.analyze(stranger).longest.alarms
    assert f"ALARM     at {clock(alarm.start_s)}, for {clock(alarm.end_s - alarm.start_s)}" in out
    assert (out.count("identity "), out.count("is shown above")) == (2, 1)
    summary = out.partition("In all: 2 trips")[2]
    assert all(words in summary for words in ("Ada: 1 trip", "with an alarm: 1", "other.csv, at"))
    table = pl.read_csv(tmp_path / "trips.csv")
    assert table["alarm", "alarm_start_s"].rows() == [(False, None), (True, alarm.start_s)]
    assert table["harsh_braking"].to_list() == [0, 0]


def test_the_totals_leave_out_what_was_not_in_a_car(made_up_log):
    drive, ride = (driveprint.analyze(made_up_log(f"{k}.csv", trip=k)) for k in range(2))
    trip = ride.longest.trip
    on_a_train = replace(trip, info=msgspec.structs.replace(trip.info, not_a_car="a train ride"))
    table = TripTable([drive, replace(ride, trips=[replace(ride.longest, trip=on_a_train)])])
    assert table.describe()[0] == TripTable([drive]).describe()[0]
    assert "  Left out, as not in a car: 1 trip" in table.describe()


def test_the_totals_count_a_part_and_its_whole_log_once(made_up_log, analyze, tmp_path):
    whole, other = made_up_log("whole.csv", seconds=900), made_up_log("other.csv", habit=2, trip=1)
    header, *rows = whole.read_text().splitlines(keepends=True)
    (part := tmp_path / "part.csv").write_text("".join([header, *rows[:450]]))
    totals, without = (
        analyze(*logs).out.partition("In all")[2] for logs in ((part, whole, other), (whole, other))
    )
    assert totals.replace("  Left out, as also in a longer log: 1 trip\n", "") == without != totals


def test_time_on_the_move_is_unknown_without_a_speed(capsys, tmp_path):
    rows = "".join(f"{second},{900 + second}\n" for second in range(100))
    (log := tmp_path / "log.csv").write_text("time (s),engine speed (rpm)\n" + rows)
    assert (main(["trips", "add", str(log)]), main(["scorecard"])) == (0, 0)
    out = capsys.readouterr().out
    assert " 0 min" not in out
    assert re.search(r"on the move +-", out)


def test_the_time_on_the_move_is_null_without_a_speed(tmp_path):
    rows = (f"{t},{900 + t % 50}\n" for t in range(200))
    (log := tmp_path / "engine.csv").write_text("time (s),engine speed (rpm)\n" + "".join(rows))
    (trip,) = driveprint.analyze(log).summary()["trips"]
    assert (trip["driving_s"], trip["distance_km"]) == (None, None)
