"""Signals that the user declares: in a mapping, in the store, on the bus, and in the apps."""

import msgspec
import numpy as np
import pytest

import driveprint
from driveprint import App, Signal
from driveprint.apps.base import Decider
from driveprint.apps.identity import Identity
from driveprint.codec import decode, encode
from driveprint.errors import RecordingError
from driveprint.pipeline import confirmed, decide_trip, fit_model
from driveprint.recordings.datasets import driven_by
from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import SignalBlock, digest
from driveprint.signals import plug_in_signals
from driveprint.store.store import open_store
from driveprint.training.plan import Plan
from driveprint_proto.blocks import PackedBlock, unpacked_as_one
from driveprint_proto.messages import Setup, Signals

PADDLE = {"source": "P", "unit": "notch", "range": [0, 9]}


def table(level=3, seed=0):
    """Only the paddle tells one `level` from another."""
    chance, seconds = np.random.default_rng([level, seed]), np.arange(400)
    speed = 15 + 5 * np.sin(seconds / 15 + chance.random() * 6) + chance.normal(0, 0.2, 400)
    return {"time (s)": seconds, "speed (m/s)": speed, "P": level + chance.random(400)}


def trip_of(given, **more):
    return driveprint.read_trips(given, mapping={"paddle": PADDLE | more})[0]


def test_it_is_read_with_its_unit_and_range():
    given = table()
    given["P"][7] = 10
    read = driveprint.read_recording(given, mapping={"paddle": PADDLE})
    assert np.flatnonzero(np.isnan(read.samples["paddle"].values)).tolist() == [7]
    assert read.skipped == {"paddle out of range": 1}
    assert driveprint.inspect(read).signals["paddle"].unit == "notch"
    again = driveprint.read_recording(
        read.to_frame(), mapping={"paddle": {"unit": "notch", "range": (0, 9)}}
    )
    assert digest(again.samples) == digest(read.samples)


def test_it_is_read_from_a_can_log(tmp_path):
    signals = ' SG_ V : 0|8@1+ (0.1,0) [0|0] "m/s" X\n SG_ I : 8|8@1+ (1,0) [0|0] "A" X\n'
    (tmp_path / "car.dbc").write_text(f"BO_ 170 M: 2 X\n{signals}")
    (tmp_path / "a.log").write_text("".join(f"({t}.000000) can0 0AA#64{t:02X}\n" for t in range(9)))
    mapping = {"speed": "M.V", "current": {"source": "M.I", "unit": "A", "range": [0, 7]}}
    read = driveprint.read_recording(tmp_path / "a.log", dbc=tmp_path / "car.dbc", mapping=mapping)
    np.testing.assert_equal(read.samples["current"].values[6:], [6, 7, np.nan])
    assert read.origins["current"].declared == Signal("current", "A", 0, 7)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"paddle": "P"}, "needs a `unit` and a `range`"),
        ({"paddle": PADDLE | {"range": [9, 0]}}, "low then high"),
        ({"paddle": {"source": "P", "range": [0, 9]}}, "unit"),
        ({"latitude": PADDLE}, "no time or position"),
        ({"<b>": PADDLE}, "lower-case letters"),
        ({"paddle": PADDLE | {"source": "Q"}}, "no column 'Q'"),
    ],
)
def test_a_bad_declaration_is_refused(mapping, cause):
    with pytest.raises(RecordingError, match=cause):
        driveprint.read_recording(table(), mapping=mapping)


def test_it_is_stored_and_exported(tmp_path):
    trip = trip_of(table())
    driveprint.enroll("Ada", table(), mapping={"paddle": PADDLE})
    driveprint.export_driver("Ada", tmp_path / "ada.driveprint")
    driveprint.import_driver(tmp_path / "ada.driveprint", home=tmp_path / "other")
    with open_store(tmp_path / "other") as store:
        stored = store.load(*store.confirmed())
    assert stored.info.signals["paddle"] == trip.info.signals["paddle"]
    assert digest(stored.signals.samples) == digest(trip.signals.samples)


def sent(info, block):
    header = {"vehicle": info.vehicle, "trip": info.id, "packed_setup": Setup(info, Plan()).packed}
    return decode(encode(Signals(**header, block=PackedBlock.of(block))), Signals)


def test_it_travels_on_the_bus_only_as_declared():
    trip = trip_of(table())
    received = unpacked_as_one([sent(trip.info, block).block for block in trip.blocks(150)])
    assert digest(received.samples) == digest(trip.signals.samples)
    too_high = Samples(np.zeros(1, np.int64), np.float32([10]))
    assert np.isnan(sent(trip.info, SignalBlock(0, 1, {"paddle": too_high})).block.values).all()
    with pytest.raises((ValueError, msgspec.ValidationError), match="declared"):
        sent(trip.info, SignalBlock(0, 1, {"lever": too_high}))


def test_a_plug_in_declares_one_and_gets_it(monkeypatch):
    class Echo(App, Decider):
        name, signals, required = "echo", ("current",), ("current",)

        def decider(self, trip, model):
            return self

        def decide(self, frame, answers):
            return [{"now": value} for (value,) in frame.features.tolist()]

    monkeypatch.setitem(plug_in_signals(), "current", Signal("current", "A", -9, 9, 30))
    slow = table() | {"Current (A)": [5 if second % 20 == 0 else None for second in range(400)]}
    assert {d["now"] for d in decide_trip(driveprint.read_trips(slow)[0], [Echo()], {})} == {5}
    other_unit = driveprint.read_recording(table() | {"current (mA)": np.ones(400)})
    assert "declared in A" in other_unit.warnings[0]


def test_identity_uses_it_only_as_a_control_that_is_declared_alike():
    def fitted(taught, asked):
        app, levels = Identity({"neurons": 64}), {"Ada": 1, "Ben": 6}
        trips = [
            confirmed(app, driven_by(trip_of(table(level, seed), **taught), name))
            for name, level in levels.items()
            for seed in range(2)
        ]
        trip = trip_of(table(6, seed=5), **asked)
        model = fit_model(app, trips, trip.info)
        return model.signals, decide_trip(trip, [app], {app.name: model})[-1]

    control = {"control": True}
    signals, last = fitted(control, control)
    assert (signals, last["best_match"]) == (("speed", "paddle"), "Ben")
    assert last["evidence"]["Ada"] < 0.01
    assert fitted({}, {})[0] == fitted(control, control | {"range": [0, 90]})[0] == ("speed",)
