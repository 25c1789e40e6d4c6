import html

import pandas as pd
import pytest

import driveprint


@pytest.fixture
def path(made_up_log):
    driveprint.enroll("<b>Ada", made_up_log("a.csv", 0), made_up_log("b.csv", 0, 1))
    driveprint.enroll("Ben", made_up_log("c.csv", 2), made_up_log("d.csv", 2, 1))
    return made_up_log("trip.csv", 2, 5, columns=3)


def test_an_analysis_has_a_table_for_its_trips_and_for_each_app(path):
    analysis = driveprint.analyze(path)
    assert analysis.to_frame()["identity.best_match"].to_list() == ["Ben"]
    identity = analysis.to_frame("identity")
    last = [d for d in analysis.decisions if d["app"] == "identity"][-1]
    assert len(identity) == 400
    assert identity["evidence.Ben"][-1] == last["evidence"]["Ben"]
    assert isinstance(analysis.to_frame("state", pandas=True), pd.DataFrame)
    with pytest.raises(driveprint.DriveprintError, match="choose from trips, "):
        analysis.to_frame("identty")


def test_every_result_is_a_table_prints_briefly_and_has_a_chart(path):
    analysis = driveprint.analyze(path)
    results = {
        driveprint.read_recording: [path],
        lambda: driveprint.read_trips(path)[0]: [],
        lambda: analysis: [],
        lambda: analysis.longest: [],
        driveprint.trips: [],
        driveprint.scorecard: [],
    }
    for result in (make(*arguments) for make, arguments in results.items()):
        assert len(result.to_frame()) > 0
        assert len(repr(result)) < 700
        page = html.unescape(result._repr_html_())
        assert "<svg" in page or "image/svg" in page
        assert "<b>Ada" not in page


def test_an_empty_journal_is_an_empty_table():
    assert driveprint.trips() == []
    assert driveprint.trips().to_frame().select("id", "driver").is_empty()
