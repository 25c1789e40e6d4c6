"""Files as each release wrote them, from made-up trips. Never write one anew: add the next."""

import shutil
from pathlib import Path

import pytest

import driveprint
from driveprint.api.settings import settings
from driveprint.apps.base import Label
from driveprint.recordings.trip import digest
from driveprint.store import archive
from driveprint.store.database import FORMAT_VERSION
from driveprint.store.store import STORE_FILE, Store

RELEASES = Path(__file__).with_name("releases")
LABELS = Label("state", 0, 200, "normal"), Label("state", 200, 400, "drowsy")


def restore(version, home):
    home.mkdir()
    shutil.copyfile(RELEASES / f"store-{version}.sqlite", home / STORE_FILE)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_releases_store_still_works(version, home, store, made_up_log):
    restore(version, home)
    trips = store.trips()
    assert [trip.person for trip in trips] == ["Zoë", "Zoë", "Ben", "Ben", "Carl", None]
    assert all(digest(store.load(trip).signals.samples) == trip.digest for trip in trips)
    assert (trips[0].labels, trips[4].reference) == (LABELS, "Carl")
    assert settings()["identity"]["armed"]
    assert driveprint.analyze(made_up_log("new.csv", 2, 7)).identity["best_match"] == "Ben"
    assert driveprint.enroll("zoë", made_up_log("more.csv", 0, 8)).driver == "Zoë"
    assert driveprint.forget_driver("Ben").trips == 2


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_every_releases_export_still_imports(version, store):
    assert driveprint.import_driver(RELEASES / f"export-{version}.driveprint").driver == "Zoë"
    assert [trip.labels for trip in store.trips()] == [LABELS, ()]


def test_the_tables_change_only_with_the_format_version(home, store, tmp_path):
    restore(FORMAT_VERSION, home)
    schema = "SELECT sql FROM sqlite_master ORDER BY name"
    with Store(tmp_path / "new") as new, new.database.transaction():
        assert list(map(tuple, new.database.read(schema))) == list(
            map(tuple, store.database.read(schema))
        )
