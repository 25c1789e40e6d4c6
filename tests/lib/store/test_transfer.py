import json
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import driveprint
from driveprint.apps.base import Label
from driveprint.codec import decode, encode
from driveprint.errors import DriveprintError, OutputError, ProfileError
from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import digest
from driveprint.store import archive
from driveprint.store.store import Store


@pytest.fixture
def exported(made_up_log, store, tmp_path):
    (trip,) = driveprint.enroll("Anna", made_up_log("private/monday.csv")).added
    store.set_labels(trip, "state", [Label("state", 10, 200, "drowsy")])
    return driveprint.export_driver("anna", tmp_path)


def rewritten(path, change):
    """A copy in which `change(manifest, samples)` has had its way, with a digest to match."""
    with zipfile.ZipFile(path) as old:
        manifest = json.loads(old.read("manifest.json"))
        samples = decode(old.read("trips/0.msgpack"), dict[str, Samples])
    entry, before = manifest["trips"][0], digest(samples)
    change(manifest, samples)
    if entry["digest"] == before:
        entry["digest"] = digest(samples)
    with zipfile.ZipFile(path.with_name("changed"), "w") as new:
        new.writestr("manifest.json", json.dumps(manifest))
        new.writestr("trips/0.msgpack", encode(samples))
    return path.with_name("changed")


def test_an_import_gives_the_same_models_and_counts_once(exported, model_ids, store, tmp_path):
    other = tmp_path / "other"
    assert len(driveprint.import_driver(exported, home=other).added) == 1
    assert len(driveprint.import_driver(exported, home=other).repeated) == 1
    assert model_ids(other) == model_ids() != {}
    with Store(other) as imported:
        assert imported.trips()[0].labels == store.trips()[0].labels
        assert imported.trips()[0].info.recording == "monday.csv"


def test_an_export_is_private_and_holds_nobody_else(exported, made_up_log):
    driveprint.enroll("Ben", made_up_log("ben.csv", 1))
    driveprint.export_driver("Anna", exported, force=True)
    assert exported.stat().st_mode & 0o777 == 0o600
    assert [trip.info.driver for trip, _ in archive.read_archive(exported).trips] == ["Anna"]


def test_an_export_replaces_nothing_unasked(exported, home):
    before = exported.read_bytes()
    with pytest.raises(OutputError, match="--force"):
        driveprint.export_driver("Anna", exported)
    with pytest.raises(OutputError, match="must not be replaced"):
        driveprint.export_driver("Anna", home / "profiles.sqlite", force=True)
    with pytest.raises(OutputError, match="a folder that exists"):
        driveprint.export_driver("Anna", home / "absent" / "anna")
    assert exported.read_bytes() == before


def test_an_import_may_take_another_name_and_vehicle(exported, tmp_path):
    with pytest.raises(ProfileError, match="enrolled as Anna's already"):
        driveprint.import_driver(exported, name="Ann")
    with pytest.raises(ProfileError, match="kept apart"):
        driveprint.import_driver(exported, vehicle="virtual-car")
    driveprint.import_driver(exported, name="Ann", vehicle="van", home=tmp_path / "other")
    (driver,) = driveprint.drivers(home=tmp_path / "other")
    assert (driver.name, driver.vehicle) == ("Ann", "van")


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("<script>", "script"),
        ("=1+1", "1-1"),
        ("../x", "x"),
        ("Zoë", "Zoë"),
        ("..", "driver"),
        ("'); DROP TABLE trips; --", "DROP-TABLE-trips"),
        ("𠮷" * 64, "𠮷" * 48),
    ],
)
def test_any_name_stays_text(name, stem, made_up_log, tmp_path, monkeypatch):
    driveprint.enroll(name, made_up_log("trip.csv"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    path = driveprint.export_driver(name)
    assert [file.name for file in (tmp_path / "here").iterdir()] == [f"{stem}.driveprint"]
    assert driveprint.import_driver(path, home=tmp_path / "other").driver == name


def _speed(times=lambda times: times, values=lambda values: values):
    def change(_, samples):
        samples["speed"] = Samples(
            times(samples["speed"].times_us), values(samples["speed"].values)
        )

    return change


def _entry(**changes):
    return lambda manifest, _: manifest["trips"][0].update(changes)


def _info(**changes):
    return lambda manifest, _: manifest["trips"][0]["info"].update(changes)


FAULTS = {
    "newer Driveprint": lambda manifest, _: manifest.update(version=2, trips="of a new kind"),
    "not a sound export": lambda manifest, _: manifest.update(format="other"),
    "length >= 1": lambda manifest, _: manifest.update(trips=[]),
    "no item named": lambda manifest, _: manifest["trips"].append(manifest["trips"][0]),
    "cannot name a driver": lambda manifest, _: manifest.update(driver="\x1b[2J"),
    "cannot name a vehicle": _info(vehicle=""),
    "not printable": _info(recording="\x1b[2J"),
    "unknown signals": lambda _, samples: samples.update(latitude=samples["speed"]),
    "samples have changed": _entry(digest="0"),
    "at most 5,000 hours": _entry(duration_us=2**62),
    "longer than its samples": _entry(duration_us=10**13),
    "label's times": _entry(labels=[{"app": "state", "start_s": 9, "end_s": 1, "value": 0}]),
    "out of order": _speed(times=lambda times: times[::-1]),
    "out of range": _speed(values=lambda values: values * np.float32("inf")),
    "too short": _speed(values=np.zeros_like),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_export_is_refused_with_its_cause(cause, exported, tmp_path):
    with pytest.raises(DriveprintError, match=cause):
        driveprint.import_driver(rewritten(exported, FAULTS[cause]), home=tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_any_damage_is_refused_or_harmless(exported, tmp_path):
    whole, chance, damaged = exported.read_bytes(), random.Random(0), tmp_path / "damaged"
    ((sound, labels),) = archive.read_archive(exported).trips
    places = [
        *range(60),
        *range(len(whole) - 160, len(whole)),
        *chance.sample(range(len(whole)), 80),
    ]
    for place in places:
        changed = (
            whole[:place] + bytes([whole[place] ^ chance.randint(1, 255)]) + whole[place + 1 :]
        )
        for content in (whole[:place], changed):
            damaged.write_bytes(content)
            with suppress(ProfileError):
                ((trip, read_labels),) = archive.read_archive(damaged).trips
                assert (digest(trip.signals.samples), read_labels) == (sound.info.id, labels)


def test_the_size_limit_holds_both_ways(exported, monkeypatch, tmp_path):
    monkeypatch.setattr(archive, "MOST_BYTES", 5000)
    with pytest.raises(ProfileError, match="once unpacked"):
        driveprint.import_driver(exported)
    (tmp_path / "out").mkdir()
    with pytest.raises(ProfileError, match="once unpacked"):
        driveprint.export_driver("Anna", tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def test_an_export_opens_whole_with_a_label_that_the_first_release_let_outlast_its_trip(
    exported, tmp_path
):
    labels = [{"app": "state", "start_s": 0, "end_s": 25 * 3600, "value": "drowsy"}]
    driveprint.import_driver(rewritten(exported, _entry(labels=labels)), home=tmp_path / "new")
    assert driveprint.trips(home=tmp_path / "new")[0].labels == 1


@pytest.mark.parametrize("value", ["nonsense", 1e300, -1.0])
def test_a_label_that_no_app_knows_spoils_no_model(value, exported, made_up_log, tmp_path):
    apps = ("state", "comfort", "cruise", "identity", "absent")
    labels = [{"app": app, "start_s": 0, "end_s": 1e300, "value": value} for app in apps]
    other = tmp_path / "other"
    with suppress(ProfileError):
        driveprint.import_driver(rewritten(exported, _entry(labels=labels)), home=other)
    assert driveprint.analyze(made_up_log("next.csv", trip=1), home=other).decisions
    assert driveprint.drivers(reference=True, home=other) == []
