import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from driveprint.errors import OutputError
from driveprint.outputs import Output, OutputKind, RecordStream, page_kind, starts_like
from driveprint.reports.page import Page

NOTE = OutputKind("a note", starts_like(b"note"))
FOLDER = OutputKind("a folder of notes", is_folder=True)


@pytest.mark.parametrize(
    "name", ["profiles.sqlite", "profiles.sqlite-journal", "running", "keys/broker.key"]
)
def test_the_home_is_protected_before_its_files_exist_and_through_links(name, home, tmp_path):
    (home / "keys").mkdir(parents=True)
    (tmp_path / "link").symlink_to(home / name)
    for path in (home / name, tmp_path / "link"):
        with pytest.raises(OutputError, match="must not be replaced"):
            Output(path, NOTE, force=True)
    Output(home / "notes.txt", NOTE)


def test_another_homes_store_is_protected_too(tmp_path):
    with pytest.raises(OutputError, match="must not be replaced"):
        Output(tmp_path / "profiles.sqlite", NOTE, force=True)


def test_a_link_is_written_through_and_an_empty_file_is_replaced(tmp_path):
    (tmp_path / "real").touch()
    (tmp_path / "link").symlink_to("real")
    Output(tmp_path / "link", NOTE).write("note")
    assert (tmp_path / "real").read_text() == "note"


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    output = Output(tmp_path / "a", NOTE)
    (tmp_path / "a").write_text("mine")
    with pytest.raises(OutputError, match="exists already"):
        output.write("note")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), Output(tmp_path / "a", NOTE).open():
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_named_pipe_stays_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(pipe.read_text)
        Output(pipe, NOTE).write("note")
        assert (heard.result(30), pipe.is_fifo()) == ("note", True)


def test_a_stream_on_a_full_disk_holds_whole_records(tmp_path):
    stream = RecordStream(Output(tmp_path / "a", NOTE))
    stream.append(b"note 1\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OutputError, match="too large"):
            stream.append(b"note 2\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        stream.close()
    assert (tmp_path / "a").read_text() == "note 1\n"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_page_of_the_first_release_is_replaced_but_no_other_web_page(tmp_path):
    (path := tmp_path / "a.html").write_text(Page("Trip").html("a plot"))
    with pytest.raises(OutputError, match="is not a report"):
        Output(path, page_kind("a report"))
    path.write_text("".join(x for x in path.read_text().splitlines(True) if "generator" not in x))
    Output(path, page_kind("a report"))
    path.write_text("<!doctype html><title>Notes · Driveprint</title>")
    with pytest.raises(OutputError, match="is not a report"):
        Output(path, page_kind("a report"))


def test_force_fills_a_folder_and_leaves_its_other_files(tmp_path):
    for name in ("mine", "note"):
        (tmp_path / name).write_text("old")
    with pytest.raises(OutputError, match="is not empty"):
        Output(tmp_path, FOLDER)
    with Output(tmp_path, FOLDER, force=True).open_folder() as draft:
        (draft / "note").write_text("new")
    assert {x.name: x.read_text() for x in tmp_path.iterdir()} == {"mine": "old", "note": "new"}
