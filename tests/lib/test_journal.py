"""The journal: `trips add`, the names of unconfirmed trips, alarms on record and retention."""

import time

import numpy as np
import pytest

import driveprint
from driveprint import journal
from driveprint.errors import DriveprintError, RecordingError
from driveprint.store.database import UnwritableError
from driveprint.store.intake import save_trip
from driveprint.store.journal import trip_page
from driveprint.store.retention import DAY_S, expire
from driveprint.store.store import Store, open_store


@pytest.fixture
def store(home):
    with open_store(home) as opened:
        yield opened


@pytest.fixture
def drive(made_up_log):
    """A trip of Anna, Quirinus or a stranger."""
    habits = {"Anna": 0, "Quirinus": 2, "stranger": 6}
    return lambda who, k: made_up_log(f"{habits[who]}-{k}.csv", habits[who], k, seconds=700)


@pytest.fixture
def enrol(drive):
    return lambda who: driveprint.enroll(who, *(drive(who, k) for k in range(3)))


@pytest.fixture
def dated_log(tmp_path):
    def write(name, start, seconds=300, seed=0):
        speeds = 50 + np.random.default_rng(seed).normal(0, 1, seconds).cumsum().clip(-20, 20)
        times = np.datetime64(start) + np.arange(seconds).astype("timedelta64[s]")
        rows = "".join(f"{t},{v:.1f}\n" for t, v in zip(times, speeds, strict=True))
        (tmp_path / name).write_text("time,speed (km/h)\n" + rows)
        return tmp_path / name

    return write


def seen_by_up(store, path):
    return save_trip(store, *driveprint.read_trips([path]), ended=True).trip


def test_adding_a_log_again_with_a_date_dates_its_stored_trip(made_up_log):
    log = made_up_log("2024-05-21 23-15-00.csv")
    (undated,) = driveprint.add_trips(log).added
    assert (undated.started_at, undated.values["night_s"]) == (None, None)
    again = driveprint.add_trips(log, mapping={"dated_by_name": True})
    assert again.describe() == "0 new trips, 0.0 km; 1 stored already; 1 now dated"
    (dated,) = driveprint.trips(since="2024-05-21", until="2024-05-21")
    assert (dated.id, dated.started_at) == (undated.id, "2024-05-21T23:15:00")
    assert dated.values == undated.values | {"night_s": 399}
    assert driveprint.add_trips(log).repeated[0].started_at == dated.started_at


@pytest.mark.parametrize("part_first", [False, True])
def test_a_dated_part_dates_its_undated_whole(made_up_log, tmp_path, part_first):
    whole = made_up_log("whole.csv", seconds=900)
    header, *rows = whole.read_text().splitlines(keepends=True)
    part = tmp_path / "2024-05-21 08-15-00.csv"
    part.write_text("".join([header, *rows[:450]]))
    for log in (part, whole) if part_first else (whole, part):
        driveprint.add_trips(log, mapping={"dated_by_name": True})
    (entry,) = driveprint.trips()
    assert (round(entry.duration_s), entry.started_at[:16]) == (899, "2024-05-21T08:15")


def test_a_part_and_its_whole_in_one_folder_give_the_result_of_the_whole(dated_log, tmp_path):
    whole = dated_log("whole.csv", "2024-05-21T08:00:00", seconds=700)
    header, *rows = whole.read_text().splitlines(keepends=True)
    (part := tmp_path / "part.csv").write_text("".join([header, *rows[:300]]))
    (entry,) = driveprint.add_trips(part, whole).added
    analysed = driveprint.analyze(whole).longest
    assert (entry.id, entry.values) == (analysed.trip.info.id, analysed.values)


def test_a_result_is_what_analyze_says_and_is_never_made_again(enrol, drive, monkeypatch):
    enrol("Anna"), enrol("Quirinus")
    log = drive("Anna", 7)
    (entry,) = driveprint.add_trips(log).added
    (analysed,) = driveprint.analyze(log).summary()["trips"]
    assert {"identity", "state", "cruise"} <= entry.summaries.keys()
    assert all(entry.to_json()[app] == analysed[app] for app in entry.summaries)
    assert (entry.driver, entry.inferred, entry.expires_at) == (None, "Anna", None)
    monkeypatch.setattr(journal, "decide_by_app", None)
    assert driveprint.trips()[-1] == entry
    assert [card.trips for card in driveprint.scorecard().drivers] == [4, 3]


@pytest.mark.parametrize("rows", [20, 400, 700])
def test_adding_again_changes_nothing_and_a_grown_file_extends_its_trip(rows, drive, store):
    log = drive("Anna", 0)
    whole = log.read_text()
    log.write_text("".join(whole.splitlines(keepends=True)[:rows]))
    (part,) = driveprint.add_trips(log).added
    before = store.path.read_bytes()
    assert driveprint.add_trips(log, log).repeated == [part]
    assert store.path.read_bytes() == before
    log.write_text(whole)
    (grown,) = driveprint.add_trips(log.parent / log.name).extended
    assert driveprint.trips() == [grown]
    assert grown.distance_km > part.distance_km


def test_a_scorecard_counts_the_trips_that_a_full_disk_left_out(drive, store, monkeypatch):
    def full(_):
        raise UnwritableError("database or disk is full")

    seen_by_up(store, drive("Anna", 0))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "check_writable", full)
        assert (driveprint.scorecard().drivers, driveprint.scorecard().left_out) == ([], 1)
    assert driveprint.scorecard().left_out == 0


def test_a_bad_file_is_reported_and_the_rest_is_added(made_up_log, tmp_path):
    made_up_log("logs/may/1.csv"), made_up_log("logs/june/1.csv", trip=1)
    (tmp_path / "logs/empty.csv").touch()
    done = driveprint.add_trips(tmp_path / "logs")
    assert (len(done.added), len(done.errors)) == (2, 1)
    with pytest.raises(RecordingError, match="empty"):
        driveprint.add_trips(tmp_path / "logs/empty.csv")


def test_a_later_enrolment_names_a_trip_but_its_alarm_stays(enrol, drive, made_up_log, store):
    enrol("Anna"), enrol("Quirinus")
    (unarmed,) = driveprint.add_trips(drive("stranger", 8)).added
    driveprint.alarm(True)
    (alarmed,) = driveprint.add_trips(drive("stranger", 9)).added
    assert (alarmed.alarm, alarmed.inferred, unarmed.alarm) == (True, None, False)
    driveprint.enroll("Cleo", *(drive("stranger", k) for k in range(3)))
    first, second = driveprint.trips(confirmed=False)
    assert (first.inferred, first.alarm, first.summaries["identity"]["alarm"]) == (
        "Cleo",
        False,
        False,
    )
    assert (second.inferred, second.summaries["identity"]["alarm"]) == ("Cleo", True)
    assert second.alerts == alarmed.alerts
    timeline = trip_page(store, "default", second.id).timeline
    assert any(decision["alarm"] for decision in timeline["identity"])
    assert timeline["speed"][-1]["t"] == pytest.approx(699, abs=1)
    (dismissed,) = driveprint.dismiss_alarms(second.id[:6])
    assert (dismissed.dismissed, driveprint.trips(alarm=True)) == (True, [dismissed])


def test_the_list_is_in_time_order_and_filters(dated_log, made_up_log):
    days = ("2025-03-02T23:58:00", "2025-02-28T08:00:00", "2025-03-03T00:30:00")
    driveprint.add_trips(*(dated_log(f"{k}.csv", day, seed=k) for k, day in enumerate(days)))
    driveprint.enroll("Anna", made_up_log("undated.csv"), vehicle="van")
    assert [trip.recording[-5] for trip in driveprint.trips()] == list("102d")
    for filters, count in (
        ({"since": "2025-03-01"}, 2),
        ({"until": "2025-03-02"}, 2),
        ({"since": "2025-03-02", "until": "2025-03-02"}, 1),
        ({"driver": "ANNA"}, 1),
        ({"vehicle": "van"}, 1),
        ({"alarm": True}, 0),
    ):
        assert len(driveprint.trips(**filters)) == count
    with pytest.raises(DriveprintError, match="write it as in 2025-03-14"):
        driveprint.trips(since="March")


def test_results_outlive_the_signals_for_as_long_as_the_setting_says(drive, store):
    seen_by_up(store, drive("Anna", 0))
    driveprint.add_trips(drive("Anna", 1))
    driveprint.trips()
    expire(store, time.time() + 8 * DAY_S)
    assert [(t.has_signals, t.distance_km > 5) for t in driveprint.trips()] == [
        (False, True),
        (True, True),
    ]
    driveprint.configure("journal", {"results_days": 0})
    assert [trip.has_signals for trip in driveprint.trips()] == [True]
    assert driveprint.settings(vehicle="van")["journal"] == {"signals_days": 7, "results_days": 0}
    with pytest.raises(DriveprintError, match="signals_days"):
        driveprint.configure("journal", {"signals_days": -1})


def test_a_trip_without_signals_can_be_named_and_gets_them_back_from_a_log(dated_log, store):
    driveprint.configure("journal", {"signals_days": 0})
    seen_by_up(store, dated_log("live.csv", "2025-03-02T10:00:05", 590))
    notes = []
    driveprint.assign_trips(driveprint.trips()[0].id, driver="Anna", on_note=notes.append)
    assert ("teaches nothing" in notes[0], driveprint.drivers()) == (True, [])
    assert [card.name for card in driveprint.scorecard().drivers] == ["Anna"]
    (trip,) = driveprint.add_trips(dated_log("log.csv", "2025-03-02T10:00:00", 600, 1)).extended
    assert (driveprint.trips(), trip.driver, trip.has_signals) == ([trip], "Anna", True)


def test_a_trip_that_a_crash_cut_off_gets_its_result(drive, store):
    save_trip(store, *driveprint.read_trips([drive("Anna", 0)]), ended=False)
    expire(store, time.time() + 30 * DAY_S)
    assert driveprint.trips()[0].distance_km > 5


def names_in_results(store):
    pages = [trip_page(store, trip.vehicle, trip.id) for trip in driveprint.trips()]
    return repr(pages) + store.path.read_bytes().decode("latin-1")


@pytest.fixture
def household(enrol, drive, store):
    """A trip of each, and a stranger's with an alarm, of which only the results are left."""
    enrol("Anna"), enrol("Quirinus")
    driveprint.alarm(True)
    driveprint.configure("journal", {"signals_days": 0})
    for who in ("Anna", "Quirinus", "stranger"):
        seen_by_up(store, drive(who, 13))
    assert [trip.inferred for trip in driveprint.trips(confirmed=False)] == [
        "Anna",
        "Quirinus",
        None,
    ]


def test_renaming_and_forgetting_cover_the_journal(household, store):
    driveprint.rename_driver("Quirinus", "Xaver")
    assert "Quirinus" not in names_in_results(store)
    assert len(driveprint.trips(driver="Xaver")) == 4
    assert driveprint.forget_driver("Xaver").unconfirmed_trips == 1
    assert "Xaver" not in names_in_results(store)
    assert [(t.inferred, t.alarm) for t in driveprint.trips(confirmed=False)] == [
        ("Anna", False),
        (None, True),
    ]


def test_an_export_carries_the_persons_journal_and_nobody_else(household, store, tmp_path):
    driveprint.assign_trips(driveprint.trips(alarm=True)[0].id, driver="Anna")
    other, path = tmp_path / "other", driveprint.export_driver("Anna", tmp_path)
    for _ in range(2):
        driveprint.import_driver(path, name="Ann", home=other)
    here, there = driveprint.trips(driver="Anna"), driveprint.trips(driver="Ann", home=other)
    assert len(there) == len(driveprint.trips(home=other)) == 5
    for key in ("id", "distance_km", "alarm", "has_signals"):
        assert sorted(getattr(t, key) for t in here) == sorted(getattr(t, key) for t in there)
    assert [trip.driver for trip in there].count("Ann") == 4
    with open_store(other) as imported:
        pages = repr([trip_page(imported, trip.vehicle, trip.id) for trip in there])
    assert "Quirinus" not in pages
    assert "Anna" not in pages
