import csv
import io

import polars as pl
import pytest

from driveprint.api.enroll import enroll
from driveprint.fleet import load_manifest
from driveprint_cli.main import main

MANIFEST = """
[vehicles.van]
files = ["van/*.csv"]
drivers = ["ann", "Zed"]

[vehicles.truck]
files = 'truck\\*.log'
dbc = "truck/truck.dbc"
"""


@pytest.fixture
def fleet(tmp_path):
    folder = tmp_path / "fleet [2024]"
    (folder / "truck").mkdir(parents=True)
    (folder / "truck/truck.dbc").write_text(
        'BO_ 1 M: 1 X\n SG_ Speed : 0|8@1+ (1,0) [0|0] "m/s" X\n'
    )
    for name, start in enumerate((1716292800, 1716249600, 1716249700)):
        lines = (f"({start + second}.0) can0 001#{10 * name:02X}\n" for second in range(100))
        (folder / f"truck/{name}.log").write_text("".join(lines))
    (folder / "fleet.toml").write_text(MANIFEST)
    return folder / "fleet.toml"


def test_a_fleet_gives_one_table_of_trips(fleet, made_up_log, capsys):
    for habit, name in enumerate(("Ann", "Bob")):
        enroll(name, *(made_up_log(f"{name}{n}.csv", habit, n) for n in range(2)), vehicle="van")
    made_up_log("fleet [2024]/van/bobs.csv", habit=1, trip=7)
    assert main(["analyze", "--manifest", str(fleet)]) == 0
    shown = capsys.readouterr()
    van, joined, later = csv.DictReader(io.StringIO(shown.out))
    assert (van["vehicle"], van["best_match"], van["driver"], van["started_at"]) == (
        "van",
        "Ann",
        "",
        "",
    )
    assert (joined["started_at"], joined["ended_at"], joined["distance_km"]) == (
        "2024-05-21T00:00:00+00:00",
        "2024-05-21T00:03:19+00:00",
        "2.98",
    )
    assert later["started_at"] == "2024-05-21T12:00:00+00:00"
    assert "Zed is not enrolled in van" in shown.err
    assert "ann is not" not in shown.err


def test_a_pattern_that_matches_nothing_is_reported_and_the_rest_goes_on(fleet, tmp_path, capsys):
    table = tmp_path / "trips.parquet"
    assert main(["analyze", "--manifest", str(fleet), "--table", str(table)]) == 2
    assert "van/*.csv: No such file" in capsys.readouterr().err
    assert pl.read_parquet(table)["vehicle"].to_list() == ["truck", "truck"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_manifest_may_be_saved_as_windows_does(fleet, encoding):
    fleet.write_text(MANIFEST.replace("Zed", "Jörg"), encoding, newline="\r\n")
    assert load_manifest(fleet)[0].drivers == ("ann", "Jörg")


def test_a_files_name_stays_text_in_a_spreadsheet(made_up_log, tmp_path, monkeypatch):
    monkeypatch.chdir(made_up_log("=1+1.csv").parent)
    assert main(["analyze", "=1+1.csv", "--table", "trips.csv"]) == 0
    assert pl.read_csv(tmp_path / "trips.csv")["recording"].to_list() == ["'=1+1.csv"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "[vehicles.van]"),
        ("vehicle,file\nvan,a.csv\n", "in TOML"),
        (MANIFEST.replace("drivers", "people"), "`people`"),
        (MANIFEST.replace("truck.dbc", "lorry.dbc"), "there is no file"),
        (MANIFEST.replace("van/*.csv", "truck/0.log"), "listed for van and truck"),
    ],
)
def test_a_faulty_manifest_gets_one_line(fleet, capsys, text, cause):
    fleet.write_text(text)
    assert main(["analyze", "--manifest", str(fleet)]) == 2
    shown = capsys.readouterr()
    assert (shown.out, shown.err.count("\n")) == ("", 1)
    assert cause in shown.err
