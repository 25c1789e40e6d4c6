import pickle

import numpy as np
import pytest

from driveprint.apps.base import App, Decider
from driveprint.apps.decision_table import column
from driveprint.apps.state import DrivingState
from driveprint.pipeline import alarms_in, by_app, decide_by_app, decide_trip


class Following(Decider):
    def decide(self, frame, answers):
        """Silent at every third tick."""
        return [
            {"saw": state["t"], "of": state["app"], "alarm": 10 <= tick < 20} if tick % 3 else None
            for tick, state in zip(frame.ticks, frame.latest["state"], strict=True)
        ]


class Follower(App):
    name, rate_hz, signals, reads = "follower", 4, ("speed",), ("state",)

    def decider(self, trip, model):
        return Following()


APPS = [DrivingState(), Follower()]


@pytest.fixture(scope="module")
def trip(moody):
    """Longer than one block."""
    return moody.trip(moody.signals([("normal", 600), ("aggressive", 500)]))


def test_an_app_of_ones_own_reads_the_latest_decisions_with_their_stamps(trip):
    own = decide_by_app(trip, APPS, {})["follower"]
    assert len(own) == pytest.approx(1100 * 4 * 2 / 3, abs=4)
    assert column(own, "saw") == np.floor(column(own, "t")).tolist()
    assert set(column(own, "of")) == {"state"}


def test_a_table_reads_as_the_list_of_its_decisions_does(trip):
    tables, lists = decide_by_app(trip, APPS, {}), by_app(decide_trip(trip, APPS, {}))
    for app in APPS:
        table, listed = pickle.loads(pickle.dumps(tables[app.name])), lists[app.name]
        assert (table[-1], list(table[5:90:7])) == (listed[-1], listed[5:90:7])
        assert app.summarize(table) == app.summarize(listed)
        assert alarms_in(app, table) == alarms_in(app, listed)
    (alarm,) = alarms_in(Follower(), tables["follower"])
    assert (alarm.start_s, alarm.end_s) == (2.5, 5)


def test_changing_a_decision_changes_no_other(trip):
    table = decide_by_app(trip, APPS, {})["state"]
    table[0]["state"] = "changed"
    assert "changed" not in column(table, "state")
    renamed = table.with_column("state", range(len(table))).with_column("new", range(len(table)))
    assert (renamed[7]["state"], table[7]["state"], "new" in renamed[7]) == (7, "normal", False)
