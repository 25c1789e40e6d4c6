"""A trip's features are the same bytes whichever trips share its batches, and however it is cut."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from driveprint.apps.base import App
from driveprint.apps.identity.features import (
    FeatureReader,
    IdentityExtractor,
    read_together,
    trip_controls,
)
from driveprint.apps.registry import load_apps
from driveprint.apps.state.cues import SIGNALS
from driveprint.apps.state.extractor import StateExtractor
from driveprint.extraction import TripExtractor
from driveprint.recordings.block_batch import BatchedExtractor
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.resampling import Resampler, SampleAndHold
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint.signals import CATALOGUE
from driveprint.training.plan import Plan
from driveprint_features import extraction
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto.messages import Features, Resend
from driveprint_proto.roster import Roster

DONGLE = ("speed", "pedal", "engine_speed")
PHONE = ("gps_speed", "acceleration_x", "acceleration_y", "yaw_rate", "gap")
UNTIL_US = 40 * MICROSECONDS


def random_trip(random, name, signals):
    """Its rates are uneven, and its signals stick, fall silent and are NaN now and then."""
    origins, samples = {}, {}
    for signal in map(CATALOGUE.get, random.permutation(signals).tolist()):
        rate_hz = float(random.choice([0.4, 1, 2.1, 20]))
        times_us = np.sort(random.integers(0, UNTIL_US, int(40 * rate_hz))) // 10_000 * 10_000
        silent_us = random.integers(0, UNTIL_US)
        times_us = times_us[np.abs(times_us - silent_us) > random.choice([0, 5]) * MICROSECONDS]
        steps = random.normal(0, 0.1, len(times_us)) * (random.random() < 0.8)
        highest = min(signal.high, 300 if signal.name == "engine_speed" else 30)
        values = highest * np.abs(np.sin(1 + steps.cumsum()))
        values[random.random(len(values)) < 0.02] = np.nan
        origins[signal.name] = Origin(signal.name, rate_hz)
        samples[signal.name] = Samples(times_us, values.astype(np.float32))
    return Trip(TripInfo(name, name, origins), SignalBlock(0, UNTIL_US, samples))


def messages_of(trip, edges_us):
    setup = setup_for(trip.info, Plan(), Roster(), live=True)
    return [
        signals_message(setup, 1, seq, trip.signals.between(start, until), until == UNTIL_US)
        for seq, (start, until) in enumerate(pairwise([*edges_us, UNTIL_US]))
    ]


class MemoryBus:
    name = "features"

    def __init__(self):
        self.after_burst, self.sent, self.failures = [], [], 0
        extraction.Extraction(self)

    def on(self, kind, handler, only_if=None):
        self._handler = handler

    def publish(self, message):
        self.sent.append(message)

    def on_failure(self):
        self.failures += 1

    def burst(self, messages):
        for message in messages:
            self._handler(message)
        for finish in self.after_burst:
            finish()

    def features_of(self, trip):
        parts = defaultdict(list)
        for message in self.sent:
            if isinstance(message, Features) and message.trip == trip.info.id:
                for app, rows in message.block.features.items():
                    parts[app].append(rows)
        return {app: np.concatenate(rows).tobytes() for app, rows in parts.items()}


def alone(trip, apps):
    features = TripExtractor(trip.info, apps).push(trip.signals).features
    return {app: rows.tobytes() for app, rows in features.items()}


@pytest.mark.parametrize("seed", range(3))
def test_a_mixed_fleet_gets_the_features_of_each_whole_trip_alone(seed):
    random, trips, messages = np.random.default_rng(seed), [], []
    for number, signals in enumerate([DONGLE, PHONE, tuple(CATALOGUE)] * 4):
        trip = random_trip(random, f"car-{number}", signals)
        if number >= 9:
            declared = {n: origin for n, origin in trip.info.signals.items() if n in signals[:2]}
            trip = Trip(replace(trip.info, signals=declared), trip.signals)
        lengths_us = random.choice([100_000, 370_001, 1_000_000, 1_000_000, 2_500_000], 400)
        edges_us = [0, *(edge for edge in lengths_us.cumsum().tolist() if edge < UNTIL_US)]
        trips.append(trip)
        messages += messages_of(trip, edges_us)
    messages.sort(key=lambda message: message.block.until_us)
    bus = MemoryBus()
    for first, end in pairwise([0, *sorted(random.integers(0, len(messages), 30)), None]):
        bus.burst(messages[first:end])
    assert [m.header() for m in bus.sent] == [m.header() for m in messages]
    for trip in trips:
        assert bus.features_of(trip) == alone(trip, load_apps()) != {}


def test_a_signal_that_comes_unannounced_counts_as_if_it_had_been_declared():
    trip = random_trip(np.random.default_rng(0), "car", SIGNALS)
    samples = {
        name: own.between(3 * place * MICROSECONDS, UNTIL_US)
        for place, (name, own) in enumerate(sorted(trip.signals.samples.items(), reverse=True))
    }
    whole = SignalBlock(0, UNTIL_US, samples)
    declared = StateExtractor(TripInfo("", "", dict.fromkeys(SIGNALS, Origin("", 0))))
    surprised, rows = StateExtractor(TripInfo("", "", {})), []
    for block in Trip(trip.info, whole).blocks(0.7):
        heard = {name: own for name, own in block.samples.items() if len(own.values)}
        rows.append(surprised.push(replace(block, samples=heard)))
    np.testing.assert_array_equal(np.concatenate(rows), declared.push(whole))


@pytest.mark.parametrize("periods_s", [(1, 1, 1), (3.2, 3.6, 4)])
def test_features_that_are_read_together_give_each_trips_own_inputs(periods_s):
    random, features, together, expected = np.random.default_rng(0), [], [], []
    for period_s in periods_s:
        trip = random_trip(random, "car", DONGLE)
        model = dict.fromkeys(trip_controls(trip.info), period_s)
        features.append(IdentityExtractor(trip.info).push(trip.signals))
        together.append(FeatureReader(trip.info, model))
        expected.append(FeatureReader(trip.info, model).read(features[-1]))
    parts = [read_together(together, part) for part in np.split(np.array(features), [1, 9], 1)]
    for field, pieces in enumerate(zip(*parts, strict=True)):
        wanted = np.array([seconds[field] for seconds in expected])
        assert np.concatenate(pieces, axis=1).tobytes() == wanted.tobytes()


def refusing_high_speeds(rows):
    if (rows > 100).any():
        raise ValueError("too fast")
    return rows + 1


class FaultyKernel(SampleAndHold):
    def push(self, state, blocks):
        return refusing_high_speeds(super().push(state, blocks))


class FaultyFinish(Resampler):
    def finish(self, rows):
        return refusing_high_speeds(rows)


class FaultyPush(Resampler):
    def push(self, block):
        return refusing_high_speeds(super().push(block))


FAULTY_KERNEL = FaultyKernel([CATALOGUE["speed"]], 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: BatchedExtractor(FAULTY_KERNEL, FAULTY_KERNEL.start),
        lambda: FaultyFinish(["speed"], 1),
        lambda: FaultyPush(["speed"], 1),
    ],
    ids=["kernel", "finish", "push"],
)
def test_a_trip_whose_extraction_fails_is_reported_alone(monkeypatch, make):
    class Faulty(App):
        name, decider = "faulty", None

        def extractor(self, trip):
            return make()

    apps = [Faulty(), *load_apps()]
    monkeypatch.setattr(extraction, "load_apps", lambda settings: apps)
    random = np.random.default_rng(0)
    trips = [random_trip(random, f"car-{number}", DONGLE) for number in range(3)]
    times_us = np.arange(0, UNTIL_US, MICROSECONDS)
    speeds = np.where(times_us < 20 * MICROSECONDS, 10, 110).astype(np.float32)
    trips[1].signals.samples["speed"] = Samples(times_us, speeds)
    bus = MemoryBus()
    in_turn = zip(*(messages_of(trip, times_us.tolist()) for trip in trips), strict=True)
    bus.burst([message for messages in in_turn for message in messages])

    *before, report = (message for message in bus.sent if message.trip == "car-1")
    assert [message.seq for message in before] == list(range(20))
    assert (type(report), report.seq, report.fault, bus.failures) == (Resend, 20, "too fast", 1)
    for trip in trips[::2]:
        assert bus.features_of(trip) == alone(trip, apps)
