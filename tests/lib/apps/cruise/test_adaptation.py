import numpy as np
import pytest

from driveprint.apps.base import Frame
from driveprint.apps.cruise import Cruise, CruiseModel
from driveprint.pipeline import whole_frame

APP = Cruise()


def from_then(**by_second):
    """A decision for each tick, from keys such as `at_60`."""
    changes = {int(key[3:]) * 10: decision for key, decision in by_second.items()}
    return lambda tick: changes.get(max((at for at in changes if at <= tick), default=None))


def changing(second, before_s, after_s):
    return lambda t, gap: gap / 1.4 * np.interp(t, (second, second + 10), (before_s, after_s))


@pytest.fixture(scope="module")
def drive(following, stored_model):
    model = CruiseModel({"Ada": stored_model(following(time_gap_s=1.4))})

    def drive(seconds, identity=from_then(), state=from_then(), block=10**6, **changes):  # noqa: B008
        """One decision for each second."""
        trip = following(seconds, driver=None, **changes)
        whole, decider, decisions = whole_frame(APP, trip), APP.decider(trip.info, model), []
        for start in range(0, len(whole.ticks), block):
            ticks = whole.ticks[start : start + block]
            latest = {"identity": list(map(identity, ticks)), "state": list(map(state, ticks))}
            frame = Frame(ticks, whole.features[start : start + block], latest)
            decisions += decider.decide(frame, [n.evaluate(x) for n, x in decider.ask(frame)])
        return decisions[::10]

    return drive


def whose(decision):
    return decision["status"], decision["driver"], pytest.approx(decision["time_gap_s"], abs=0.1)


def test_a_guest_is_followed_after_half_a_minute(drive):
    decisions = drive(60, time_gap_s=2.7)
    assert whose(decisions[25]) == ("default", None, 2.0)
    assert whose(decisions[35]) == ("personal", None, 2.7)


@pytest.mark.parametrize("identity", [None, {"driver": "Ada"}])
@pytest.mark.parametrize("after_s", [0.9, 2.4])
def test_a_changed_liking_is_followed_in_the_same_trip(drive, identity, after_s):
    decisions = drive(420, from_then(at_0=identity), gap=changing(200, 1.4, after_s))
    assert decisions[199]["time_gap_s"] == pytest.approx(1.4, abs=0.02)
    assert decisions[290]["time_gap_s"] == pytest.approx(after_s, rel=0.2)
    assert decisions[-1]["time_gap_s"] == pytest.approx(after_s, rel=0.07)


def test_a_guest_who_is_then_named_keeps_what_the_drive_has_shown(drive):
    for name in ("Ada", "Cleo"):
        decisions = drive(200, from_then(at_180={"driver": name}), time_gap_s=2.4)
        assert (decisions[180]["status"], decisions[180]["driver"]) == ("personal", name)
        assert decisions[180]["time_gap_s"] > 2.2


def test_a_corrected_first_guess_is_no_change_of_driver(drive):
    identity = from_then(at_40={"likely": "Ben"}, at_80={"driver": "Cleo"})
    assert whose(drive(90, identity, time_gap_s=2.4)[80]) == ("personal", "Cleo", 2.4)


@pytest.mark.parametrize("change", [{"driver_changes": 1}, {"driver": "Ben"}])
def test_it_starts_afresh_with_another_driver(drive, change):
    identity = from_then(at_10={"driver": "Cleo"}, at_80={"driver": None}, at_100=change)
    decisions = drive(160, identity, gap=changing(90, 1.1, 2.8))
    assert whose(decisions[85]) == ("personal", None, 1.1)
    assert decisions[100]["status"] == "default"
    assert whose(decisions[-1]) == ("personal", change.get("driver"), 2.8)


def test_it_never_learns_from_its_own_driving(drive):
    cruising = {"cruise_active": lambda t, _: 1.0 * (t > 60)}
    assert whose(drive(300, gap=changing(60, 1.4, 3), **cruising)[-1]) == ("personal", None, 1.4)


@pytest.mark.parametrize("mood", ["drowsy", "aggressive"])
def test_unfit_driving_is_not_learned_even_before_it_is_noticed(drive, mood):
    state = from_then(at_165={"state": mood}, at_180={"state": mood, "alert": mood}, at_250={})
    decisions = drive(290, state=state, gap=lambda t, gap: gap * np.interp(t, *DIP))
    assert decisions[160]["time_gap_s"] < 1.3
    assert decisions[166]["time_gap_s"] == pytest.approx(1.4, abs=0.02)
    assert decisions[-1]["time_gap_s"] == pytest.approx(1.4, abs=0.02)


DIP = (120, 130, 235, 245), (1, 0.6, 0.6, 1)


def test_a_passing_doubt_of_the_state_app_loses_nothing(drive):
    decisions = drive(60, state=from_then(at_40={"state": "aggressive"}, at_45={"state": "normal"}))
    assert [decisions[t]["status"] for t in (39, 42, 46)] == ["personal", "default", "personal"]


def test_any_blocks_give_the_same_decisions(drive):
    story = {
        "identity": from_then(at_70={"driver": "Ada"}, at_110={"driver_changes": 1}),
        "state": from_then(at_50={"state": "drowsy"}, at_55={}),
        "gap": changing(40, 1.1, 2.2),
    }
    assert drive(160, **story) == drive(160, block=1, **story) == drive(160, block=37, **story)
