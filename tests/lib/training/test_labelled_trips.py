import pytest

from driveprint.errors import RecordingError
from driveprint.training.labelled_trips import load_labelled

CLEAN = "recording,state,start,end,driver\nann/a.csv,normal,0,40.5,Ann\nann/a.csv,drowsy,65,,Ann\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "ann").mkdir()
    rows = "".join(f"{t},{20 + t % 3}\n" for t in range(100))
    (tmp_path / "ann/a.csv").write_text("time (s),speed (m/s)\n" + rows)

    def read(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8", newline="")
        return load_labelled(tmp_path).trips

    return read


def stretches(item):
    return [(round(label.start_s, 1), round(label.end_s, 1), label.value) for label in item.labels]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("40.5", "40,5"),
        CLEAN.replace(",", "\t").replace("normal", "Normal").replace("state", "STATE"),
        "My drives\n\n" + CLEAN.replace(",", " , ") + "\n,,,,\n",
        CLEAN.replace("65", "1:05").replace("start,end", "Start (s),end_s").replace("/", "\\"),
        CLEAN + CLEAN,
        CLEAN.replace("65,", "65,2:00"),
        CLEAN.replace("driver", "driver,weather").replace("65", "6.5E+01"),
    ],
)
def test_a_label_file_reads_the_same_however_it_was_saved(load, text):
    (item,) = load(text)
    assert stretches(item) == [(0, 40.5, "normal"), (65, 99, "drowsy")]
    assert item.trip.info.driver == "Ann"


def test_a_folder_keeps_people_apart_but_enrols_nobody(load):
    (item,) = load("recording,state\nann/a.csv,aggressive\n")
    assert (item.person, item.trip.info.driver) == ("ann", None)
    assert stretches(item) == [(0, 99, "aggressive")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.csv,normal\n", "has no header"),
        ("recording,state\n", "labels nothing"),
        (CLEAN.replace("start", "strat"), "'strat' is unknown"),
        (CLEAN.replace("drowsy", "sleepy"), "line 3: 'sleepy' is no state"),
        (CLEAN.replace("65", "-5"), "line 3: '-5' is no clear time"),
        (CLEAN.replace("65", '"1,250"'), "line 3: '1,250' is no clear time"),
        (CLEAN.replace(",", ";").replace("65", "1.250"), "line 3: '1.250' is no clear time"),
        (CLEAN.replace("40.5", "40,5"), "line 2: has more cells"),
        (CLEAN.replace("0,40.5", "50,40"), "line 2: .* not after its start"),
        (CLEAN.replace("65", "120"), "line 3: nothing was driven then"),
        (CLEAN.replace("65", "1:05:00"), "line 3: .* reaches 1:05:00, .* only 1:39"),
        (CLEAN.replace("65,", "65,25:00:00"), "line 3: .* reaches 25:00:00, .* spreadsheet"),
        (CLEAN.replace("65", "20"), "line 3: .* labelled normal too"),
        (CLEAN.replace(",,Ann", ",,Ben"), "line 3: this trip is Ann's"),
        (CLEAN.replace("a.csv", "b.csv"), "b.csv: No such file"),
    ],
)
def test_a_bad_label_file_is_refused_with_its_cause(load, text, message):
    with pytest.raises(RecordingError, match=message):
        load(text)


def test_times_count_from_the_recording_although_it_holds_two_trips(tmp_path, load):
    times = [*range(100), *range(1000, 1100)]
    rows = "".join(f"{t},{20 + t % 3}\n" for t in times)
    (tmp_path / "two.csv").write_text("time (s),speed (m/s)\n" + rows)
    first, second = load("recording,state,start,end\ntwo.csv,drowsy,50,1020\n")
    assert (stretches(first), stretches(second)) == ([(50, 99, "drowsy")], [(0, 20, "drowsy")])


def test_times_count_from_each_file_although_two_make_one_trip(tmp_path, load):
    for name, start in (("early.csv", 0), ("late.csv", 100)):
        rows = "".join(f"{1_700_000_000 + start + t},{20 + (start + t) % 3}\n" for t in range(100))
        (tmp_path / name).write_text("time (s),speed (m/s)\n" + rows)
    (item,) = load("recording,state,start\nearly.csv,normal,\nlate.csv,drowsy,10\n")
    assert stretches(item) == [(0, 100, "normal"), (110, 199, "drowsy")]


def test_the_published_layout_gives_state_driver_and_road(small_uah):
    item = load_labelled(small_uah).trips[3]
    assert (item.person, item.road, item.labels[0].value) == ("D1", "secondary", "drowsy")
    assert (item.trip.info.driver, item.trip.info.vehicle) == (None, "uah-driveset")
    assert len(load_labelled(small_uah / "D2").trips) == 6


def test_a_folder_without_labels_says_what_to_add(tmp_path):
    with pytest.raises(RecordingError, match=r"add a labels\.csv"):
        load_labelled(tmp_path)
