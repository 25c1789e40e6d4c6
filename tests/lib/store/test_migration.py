"""Files as each release wrote them, from made-up trips. Never write one anew: add the next."""

import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import driveprint
from driveprint.apps.base import Label
from driveprint.errors import ProfileError
from driveprint.recordings.trip import digest
from driveprint.store.schema import FORMAT_VERSION
from driveprint.store.store import STORE_FILE

RELEASES = Path(__file__).with_name("releases")
LABELS = Label("state", 0, 200, "normal"), Label("state", 200, 400, "drowsy")
COMMAND = [sys.executable, "-m", "driveprint_cli"]


def restore(name, home):
    home.mkdir()
    return shutil.copyfile(RELEASES / f"{name}.sqlite", home / STORE_FILE)


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def assert_whole(store):
    trips = store.trips()
    assert [trip.person for trip in trips] == ["Zoë", "Zoë", "Ben", "Ben", "Carl", None]
    assert all(digest(store.load(trip).signals.samples) == trip.digest for trip in trips)
    assert (trips[0].labels, trips[4].reference, trips[4].labels) == (LABELS, "Carl", ())
    assert store.settings("default")["identity"]["armed"]
    assert execute(store.path, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert [path.name for path in store.path.parent.iterdir()] == [STORE_FILE]


def test_the_first_releases_store_still_works(home, store, made_up_log):
    restore("store-1", home)
    assert_whole(store)
    assert driveprint.analyze(made_up_log("new.csv", 2, 7)).identity["best_match"] == "Ben"
    assert driveprint.enroll("zoë", made_up_log("more.csv", 0, 8)).driver == "Zoë"
    assert driveprint.forget_driver("Ben").trips == 2


def test_the_first_releases_export_still_imports(store):
    assert driveprint.import_driver(RELEASES / "export-1.driveprint").driver == "Zoë"
    assert [trip.labels for trip in store.trips()] == [LABELS, ()]


def test_copies_and_invisible_spellings_count_once_after_the_upgrade(home, store):
    """Ann has a log, its first half, a rounded copy, and one more trip under "Ann" + U+200B."""
    restore("store-1-copies", home)
    assert [trip.person for trip in store.trips()] == ["Ann"] * 4
    assert [(driver.name, driver.trips) for driver in driveprint.drivers()] == [("Ann", 2)]
    assert [round(trip.duration_s) for trip in store.confirmed_in_group("default")] == [599, 399]
    assert store.settings("default") == {"identity": {"candidates": ["Ann"]}}
    driveprint.assign_trips(store.trips()[0].info.id, driver="Ben")
    assert [trip.person for trip in store.trips()] == ["Ben", "Ben", "Ben", "Ann"]


def test_a_trip_that_was_damaged_blocks_no_other(home, store):
    execute(restore("store-1", home), "UPDATE samples SET samples = x'00' WHERE trip = 1")
    first, second, *_ = store.trips()
    assert store.load(second).duration_s
    with pytest.raises(ProfileError, match="trips remove"):
        store.load(first)


@pytest.mark.parametrize("limit", [20_000, 60_000])
def test_a_kill_while_the_file_is_overwritten_loses_nothing(limit, home, store):
    """Past a limit on a file's size, the kernel kills the process in the middle of a write."""
    restore("store-1", home)
    script = (
        "import resource, signal, driveprint; trips = driveprint.trips;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})); trips()"
    )
    assert subprocess.run([sys.executable, "-B", "-c", script]).returncode < 0
    assert_whole(store)


def test_commands_that_upgrade_at_once_all_succeed(home, store):
    restore("store-1", home)
    running = [
        subprocess.Popen([*COMMAND, "drivers", "list"], stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [process.wait(60) for process in running] == [0, 0, 0]
    assert_whole(store)


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_home_that_takes_no_write_still_answers(upgraded, home, made_up_log):
    path, log = restore("store-1", home), made_up_log("new.csv", 2, 7)
    if upgraded:
        driveprint.drivers()
    before = path.read_bytes()

    def run(*arguments):
        return subprocess.run(
            [*COMMAND, *arguments],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        )

    assert '"best_match":"Ben"' in run("analyze", "--json", log).stdout
    assert "held-out trips" in run("drivers", "list").stdout
    assert "Carl" in run("trips", "list").stdout
    refused = run("enroll", "Dora", log)
    assert (refused.returncode, "disk has room" in refused.stderr) == (2, True)
    assert path.read_bytes() == before
