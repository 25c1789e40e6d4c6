import pytest

from driveprint.apps.base import App, ConfirmedTrip
from driveprint.pipeline import fit_model
from driveprint.recordings.recording import Origin
from driveprint.recordings.trip import TripInfo

RICH = ("speed", "pedal", "gap")


class Listing(App):
    """Its model is the signals and the trips that its learner was given."""

    name, signals, required = "listing", RICH, ("speed",)

    def learner(self, signals):
        self.given = signals, []
        return self

    def add(self, trip):
        self.given[1].append(trip.info.id)

    def model(self):
        return self.given

    def decider(self, trip, model):
        raise NotImplementedError


def trip(name, signals):
    return TripInfo(name, "car", {signal: Origin(signal, 1) for signal in signals}, driver="Ada")


@pytest.mark.parametrize(
    ("signals", "model"),
    [(RICH, (RICH, ["rich"])), (("speed",), (("speed",), ["rich", "poor"]))],
)
def test_a_poor_trip_teaches_only_the_models_that_it_can_serve(signals, model):
    trips = [ConfirmedTrip(t, (), 600, list) for t in (trip("rich", RICH), trip("poor", ["speed"]))]
    assert fit_model(Listing(), trips, trip("new", signals)) == model
