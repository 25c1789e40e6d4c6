import pytest

import driveprint
from driveprint.api.watching import SETTLED_S, FolderWatcher
from driveprint.store.store import open_store


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def settle(folder, home):
    """Polls twice, with time to settle between. Returns the stored trips' whole seconds."""
    watchers, now = [FolderWatcher(folder, "default", None, None)], [0]

    def poll(restart=False, between=lambda: None):
        if restart:
            watchers[0] = FolderWatcher(folder, "default", None, None)
        with open_store(home) as store:
            watchers[0].poll(store, now[0])
            between()
            now[0] += SETTLED_S
            watchers[0].poll(store, now[0])
            watchers[0].acknowledge(store)
        return [round(trip.duration_s) for trip in driveprint.trips()]

    return poll


def test_half_a_file_is_never_read_as_the_whole(folder, settle, made_up_log):
    lines = made_up_log("whole.csv", seconds=600).read_text().splitlines(keepends=True)
    assert settle() == []
    with (folder / "trip.csv").open("w") as file:
        file.writelines(lines[:200])
        file.flush()
        assert settle() == []
    assert (
        settle(restart=True, between=lambda: (folder / "trip.csv").write_text("".join(lines[:300])))
        == []
    )
    (folder / "other.csv.part").write_text(made_up_log("other.csv", trip=1).read_text())
    assert settle() == [298]
    (folder / "trip.csv").write_text("".join(lines))
    assert settle() == [599]


def test_a_removed_trip_stays_removed_and_a_bad_file_blocks_nothing(folder, settle, made_up_log):
    made_up_log("logs/may/1.csv")
    (folder / "notes.csv").write_text("not a log")
    assert settle() == [399]
    driveprint.remove_trips(driveprint.trips()[0].id)
    made_up_log("logs/may/2.csv", trip=1, seconds=500)
    assert settle(restart=True) == [499]


def test_a_trip_that_nobody_was_told_of_is_given_again_after_a_crash(folder, home, made_up_log):
    def start(*, crashes):
        watcher = FolderWatcher(folder, "default", None, None)
        with open_store(home) as store:
            watcher.poll(store, 0)
            added = watcher.poll(store, SETTLED_S)
            if not crashes:
                watcher.acknowledge(store)
        return [round(trip.duration_s) for trip in added.added] if added else []

    driveprint.add_trips(made_up_log("logs/known.csv"))
    assert start(crashes=False) == []
    made_up_log("logs/new.csv", trip=1, seconds=500)
    assert [start(crashes=crashes) for crashes in (True, False, False)] == [[499], [499], []]


def test_files_that_continue_each_other_make_one_trip(folder, settle, made_up_log):
    header, *rows = made_up_log("whole.csv", seconds=900).read_text().splitlines()
    dated = [f"{1_700_000_000 + t},{row.partition(',')[2]}" for t, row in enumerate(rows)]
    for part in range(3):
        (folder / f"{part}.csv").write_text("\n".join([header, *dated[300 * part :][:300]]))
        assert settle() == [300 * part + 299]
