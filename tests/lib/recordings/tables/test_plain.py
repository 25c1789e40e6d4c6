import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording
from driveprint.recordings.trip import digest

CELLS = st.sampled_from(["0", "-0", "+7", "5.", ".5", "1e1", "2E-1", "1.234", "007", "9e999"])
FLAWS = st.sampled_from(["", "-", ".", "e", "1-2", "1.2.3"])


def outcome(path, header, rows, separator):
    path.write_text("".join(separator.join(row) + "\n" for row in (header, *rows)))
    try:
        read = read_recording(path)
    except RecordingError as error:
        return str(error)
    return digest(read.samples), read.drivers, read.skipped, read.warnings


@settings(max_examples=100)
@given(
    st.lists(st.tuples(CELLS, CELLS, st.sampled_from(["1", "02"])), min_size=1, max_size=8),
    st.lists(st.tuples(FLAWS, CELLS, st.just("1")), max_size=1),
    st.sampled_from(",;\t|"),
)
def test_a_column_of_words_changes_nothing_in_a_table_of_numbers(
    tmp_path_factory, rows, flawed, separator
):
    path = tmp_path_factory.mktemp("plain") / "log.csv"
    header = ["time (s)", "speed (km/h)", "pedal (%)", "driver"]
    timed = [(str(second), *row) for second, row in enumerate(rows + flawed)]
    worded = outcome(path, [*header, "note"], [(*row, "fine") for row in timed], separator)
    assert outcome(path, header, timed, separator) == worded


def test_enrolling_and_naming_from_plain_tables_import_no_heavy_library(made_up_log):
    script = """
import sys, driveprint
driveprint.enroll("Ada", sys.argv[1])
driveprint.enroll("Ben", sys.argv[2])
print(driveprint.analyze(sys.argv[3]).identity["best_match"], *sys.modules)
"""
    logs = made_up_log("a.csv"), made_up_log("b.csv", 2), made_up_log("c.csv", 2, trip=1)
    name, *modules = subprocess.check_output([sys.executable, "-c", script, *logs]).split()
    assert name == b"Ben"
    assert not {b"polars", b"scipy"} & set(modules)
