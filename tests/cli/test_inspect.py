import json
import subprocess
import sys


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
