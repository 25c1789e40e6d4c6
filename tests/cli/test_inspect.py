import json
import subprocess
import sys

from driveprint_cli.main import main


def inspect(*arguments):
    command = [sys.executable, "-m", "driveprint_cli", "inspect", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_json_describes_the_samples_as_recorded(tmp_path):
    path = tmp_path / "drive.csv"
    path.write_text("Time (s),Speed (km/h)\n0,36\n1,72\n2,9999\n5,108\n")
    found = json.loads(inspect(path, "--json").stdout)
    assert (found["format"], found["duration_s"]) == ("csv", 5)
    assert found["skipped"] == {"speed out of range": 1}
    expected = {"unit": "m/s", "samples": 3, "mean": 20, "min": 10, "max": 30, "longest_gap_s": 3}
    assert found["signals"]["speed"].items() >= expected.items()


def test_the_summary_tells_of_frozen_signals_and_of_apps(tmp_path):
    path = tmp_path / "drive.csv"
    path.write_text("t,speed_mps,rpm\n" + "".join(f"{t},{9 + t % 2},900\n" for t in range(200)))
    shown = inspect(path)
    assert "199 s in motion" in shown.stdout
    assert "identity app: " in shown.stdout
    assert "engine_speed is frozen for 199 s" in shown.stderr


def test_a_bad_file_gives_one_line_and_status_2(tmp_path):
    shown = inspect(tmp_path / "gone.csv")
    assert (shown.returncode, shown.stdout, shown.stderr.count("\n")) == (2, "", 1)
    assert "gone.csv" in shown.stderr


def test_a_proposal_is_written_to_edit_and_never_over_an_edit(tmp_path, capsys):
    dbc, log, mapping = (tmp_path / name for name in ("car.dbc", "drive.log", "car.toml"))
    dbc.write_text('BO_ 1 M: 1 X\n SG_ Speed : 0|8@1+ (1,0) [0|0] "" X\n')
    log.write_text("(1.0) can0 001#24\n(2.0) can0 002#00\n")
    command = ["inspect", str(log), "--dbc", str(dbc)]
    assert main([*command, "--write-mapping", str(mapping)]) == 0
    assert "2 ids seen, 1 in the DBC, 0 decoded" in capsys.readouterr().out
    mapping.write_text(mapping.read_text().replace("# speed", "speed"))
    assert main([*command, "--write-mapping", str(mapping)]) == 2
    assert main([*command, "--mapping", str(mapping), "--json"]) == 0
    speed = json.loads(capsys.readouterr().out)["signals"]["speed"]
    assert (speed["max"], speed["vss_path"]) == (10, "Vehicle.Speed")


def test_gaps_are_listed_and_each_signal_is_plotted(tmp_path, capsys):
    path, page = tmp_path / "drive.csv", tmp_path / "drive.html"
    path.write_text("t,speed_mps,rpm\n" + "".join(f"{t},{t},900\n" for t in (0, 1, 2, 60, 61)))
    assert main(["inspect", str(path), "--plot", str(page)]) == 0
    assert "gap: from 2 s, 58 s long" in capsys.readouterr().out
    assert page.read_text().count("image/svg+xml") == 2


def test_a_converted_file_gives_the_same_decisions(made_up_log, tmp_path):
    for habit, name in enumerate(("Ann", "Bob")):
        assert main(["enroll", name, str(made_up_log(f"{name}.csv", habit))]) == 0
    trip, converted = made_up_log("trip.csv", trip=3, rate_hz=3), tmp_path / "trip.parquet"
    assert main(["convert", str(trip), str(converted)]) == 0
    for path in (trip, converted):
        assert main(["analyze", str(path), "--decisions", f"{path}.jsonl"]) == 0
    decisions = (tmp_path / "trip.csv.jsonl").read_text()
    assert '"Ann"' in decisions
    assert decisions == (tmp_path / "trip.parquet.jsonl").read_text()


def test_a_folder_gives_a_line_for_each_recording_and_goes_on_after_a_bad_one(tmp_path, capsys):
    for name, text in (("a", "0,1\n1,2\n"), ("b", ""), ("c", "0,1\n1,7\n")):
        (tmp_path / f"{name}.csv").write_text(f"t,speed_mps\n{text}")
    assert main(["inspect", str(tmp_path), "--json"]) == 2
    shown = capsys.readouterr()
    assert [json.loads(x)["signals"]["speed"]["max"] for x in shown.out.splitlines()] == [2, 7]
    assert "b.csv" in shown.err
    assert main(["inspect", str(tmp_path), "--plot", str(tmp_path / "all.html")]) == 2
    assert not (tmp_path / "all.html").exists()
