"""`enroll`, and what every command that writes to the store promises."""

import os
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import driveprint
from driveprint_cli.main import main

COMMAND = [sys.executable, "-m", "driveprint_cli"]


def files_in(home):
    return {path.name: path.read_bytes() for path in home.rglob("*")}


@pytest.fixture
def refused(home, capsys):
    """Runs a command that must give one line and change nothing, and returns the line."""

    def run(*arguments):
        before = home.exists(), files_in(home)
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        assert (home.exists(), files_in(home)) == before
        return err

    return run


@pytest.fixture
def store_file(home, made_up_log):
    driveprint.enroll("Anna", made_up_log("first.csv"))
    return home / "profiles.sqlite"


BAD_FILES = {
    "missing": (None, "No such file"),
    "empty": (b"", "empty"),
    "binary": (random.Random(0).randbytes(4000), ""),
    "no time": (b"Speed (km/h),Engine speed (rpm)\n" + b"50,2000\n51,2100\n" * 200, "time"),
    "no signal": (b"Time (s),Mood\n" + b"".join(b"%d,3\n" % t for t in range(400)), "signal"),
    "short": (b"Time (s),Speed (km/h)\n" + b"".join(b"%d,50\n" % t for t in range(60)), "short"),
    "parked": (b"Time (s),Speed (km/h)\n" + b"".join(b"%d,0\n" % t for t in range(400)), "short"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_one_bad_file_refuses_the_whole_enrolment(kind, refused, made_up_log, tmp_path):
    (content, cause), bad = BAD_FILES[kind], tmp_path / "bad.csv"
    if content is not None:
        bad.write_bytes(content)
    good = made_up_log("good.csv", 1)
    without_store = refused("enroll", "Ben", good, bad)
    driveprint.enroll("Anna", made_up_log("first.csv"))
    assert refused("enroll", "Ben", good, bad) == without_store
    assert cause in without_store.partition(f"{bad}: ")[2]
    assert str(bad) in without_store


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any file")
def test_a_file_without_permission_is_refused(refused, store_file, made_up_log):
    path = made_up_log("locked.csv", 1)
    path.chmod(0)
    assert "Permission denied" in refused("enroll", "Ben", path)


@pytest.mark.parametrize("name", ["", "  ", "a\x1b[2J", "x" * 65])
def test_a_name_must_be_short_and_printable(name, refused, made_up_log):
    assert "cannot name a driver" in refused("enroll", name, made_up_log("trip.csv"))


def test_a_trip_counts_once_whatever_its_file_is_called(store_file, made_up_log, capsys):
    copy, second = made_up_log("copy.csv"), made_up_log("second.csv", trip=1)
    assert main(["enroll", "anna", str(copy), str(second), str(second)]) == 0
    out, err = capsys.readouterr()
    assert out == "Anna: 1 new trip, 7 minutes of driving\n"
    assert "counts once" in err
    assert [(driver.name, driver.trips) for driver in driveprint.drivers()] == [("Anna", 2)]


@pytest.mark.parametrize("options", [(), ("--vehicle", "van"), ("--reference",)])
def test_a_trip_is_refused_under_a_second_name(options, refused, store_file, made_up_log):
    logs = made_up_log("own.csv", 1), made_up_log("copy.csv")
    assert "enrolled as Anna's already" in refused("enroll", "Ben", *logs, *options)


def test_a_table_of_several_drivers_gives_only_the_named_ones_trips(refused, tmp_path):
    table = tmp_path / "all.csv"
    rows = (
        f"{t},{40 + t % (7 + trip)},{10 + t % 9},{driver}\n"
        for trip, driver in enumerate("ABA")
        for t in range(1, 200 + 100 * trip)
    )
    table.write_text("Time(s),Vehicle_speed,Accelerator_Pedal_value,Class\n" + "".join(rows))
    assert "the trips of 'A, B'" in refused("enroll", "Anna", table)
    assert [round(trip.duration_s) for trip in driveprint.enroll("a", table).added] == [198, 398]


def test_the_readers_warnings_are_shown(made_up_log, capsys):
    path = made_up_log("trip.csv")
    path.write_text(path.read_text() + "".join(f"{t},50,20,2000\n" for t in range(300)))
    warnings = driveprint.read_recording(path).warnings
    assert main(["enroll", "Anna", str(path)]) == 0
    assert warnings
    assert capsys.readouterr().err.splitlines() == [f"{path}: {text}" for text in warnings]


def test_a_file_name_need_not_be_utf8(made_up_log):
    path = made_up_log(os.fsdecode(b"zo\xeb.csv"))
    assert subprocess.run([*COMMAND, "enroll", "Zoë", path], capture_output=True).returncode == 0
    assert driveprint.trips()[0].driver == "Zoë"


def test_the_store_is_for_its_owner_alone(store_file):
    assert (store_file.stat().st_mode & 0o777, store_file.parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )


def test_enrolling_loads_no_heavy_library(made_up_log):
    heavy = (
        "{'scipy.stats', 'scipy.fft', 'sklearn', 'matplotlib', 'deap', 'zmq', 'joblib', 'cantools'}"
    )
    script = (
        "import sys; from driveprint_cli.main import main; main(sys.argv[1:]);"
        f"assert not (loaded := {heavy} & sys.modules.keys()), loaded"
    )
    arguments = ["enroll", "Anna", made_up_log("trip.csv")]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)


def test_a_full_disk_is_named_and_keeps_the_old_profile(store_file, made_up_log):
    before, room = driveprint.trips(), store_file.stat().st_size + 4096
    arguments = [*COMMAND, "enroll", "Ben", made_up_log("long.csv", 1, seconds=5000)]
    failed = subprocess.run(
        arguments,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
    assert "the profiles are as they were" in failed.stderr
    assert driveprint.trips() == before
    assert driveprint.enroll("Ben", arguments[-1]).added


def _overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * length)


def _execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def _spoil_page(path, table):
    ((page,),) = _execute(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    _overwrite(path, (page - 1) * 4096, 4096)


SPOILERS = {
    "header": (lambda path: _overwrite(path, 0, 100), "damaged"),
    "truncated": (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
    "trips": (lambda path: _spoil_page(path, "trips"), "damaged"),
    "a page that enrolling never reads": (lambda path: _spoil_page(path, "models"), "damaged"),
    "a record": (lambda path: _execute(path, "UPDATE trips SET info = x'c1'"), "damaged"),
    "newer": (lambda path: _execute(path, "PRAGMA user_version = 99"), "newer Driveprint"),
    "foreign": (lambda path: _execute(path, "PRAGMA user_version = 0"), "another program"),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_an_unsound_store_is_refused_and_left_untouched(kind, refused, store_file, made_up_log):
    spoil, cause = SPOILERS[kind]
    spoil(store_file)
    log = made_up_log("trip.csv", 1)
    for command in (
        ("enroll", "Ben", log),
        ("drivers", "forget", "Anna"),
        ("drivers", "list"),
        ("analyze", log),
    ):
        assert cause in refused(*command).partition(f"{store_file}: ")[2]


def test_a_damaged_trip_is_named_and_can_be_removed(refused, store_file, made_up_log):
    _execute(store_file, "UPDATE signals SET data = substr(data, 1, 50)")
    _execute(store_file, "DELETE FROM summaries")
    _execute(store_file, "DELETE FROM models")
    (trip,), log = driveprint.trips(), made_up_log("trip.csv", 1)
    assert f"trips remove {trip.id}" in refused("analyze", log)
    assert main(["trips", "remove", trip.id]) == 0
    assert main(["analyze", str(log)]) == 0


def test_commands_that_write_at_once_lose_nothing(home, made_up_log):
    """They also race to make the store, and two of them for the same trip."""
    own = [(f"driver{k}", made_up_log(f"{k}.csv", k)) for k in range(3)]
    contested = made_up_log("contested.csv", 5)
    running = [
        subprocess.Popen([*COMMAND, "enroll", name, log], stdout=subprocess.DEVNULL)
        for name, log in (*own, ("one", contested), ("other", contested))
    ]
    statuses = [process.wait() for process in running]
    assert (statuses[:3], sorted(statuses[3:])) == ([0, 0, 0], [0, 2])
    winner = ("one", "other")[statuses[3:].index(0)]
    assert [d.name for d in driveprint.drivers()] == ["driver0", "driver1", "driver2", winner]
    assert _execute(home / "profiles.sqlite", "PRAGMA integrity_check") == [("ok",)]


def test_a_forgotten_name_does_not_enrol_a_driver_named_after_a_file(made_up_log, refused):
    files = made_up_log("a.csv"), made_up_log("b.csv", trip=1)
    assert "give the driver's name before it" in refused("enroll", *files)


def test_a_folder_is_enrolled_but_not_a_folder_of_folders(made_up_log, refused, monkeypatch):
    folder = [made_up_log(f"drivers/Ada/{trip}.csv", trip=trip) for trip in range(2)][-1].parent
    assert "not one recording" in refused("enroll", "Ada", folder.parent)
    monkeypatch.chdir(folder.parent)
    assert len(driveprint.enroll("Ada", "Ada").added) == 2


def test_a_name_that_the_terminal_cannot_show_is_escaped(made_up_log):
    command = [*COMMAND, "enroll", "Zoë", made_up_log("a.csv")]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert done.stdout.startswith(rb"Zo\xeb: 1 new trip")
