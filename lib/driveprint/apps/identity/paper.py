"""The method of del Campo et al., sections 4.2 and 4.3, as a preset of the identity app."""

from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from driveprint.apps.base import ConfirmedTrip, Decider
from driveprint.apps.identity import paper_inputs, paper_model
from driveprint.apps.identity.decider import Abstainer, missing_reason
from driveprint.apps.identity.features import ALIKE_PERIODS
from driveprint.apps.identity.model import Readiness
from driveprint.apps.identity.paper_decider import PaperDecider
from driveprint.apps.identity.paper_inputs import WindowReader, signal_of, signals_for
from driveprint.apps.identity.paper_model import PaperModel, Windows
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.apps.identity.training_set import best_signals, driving_rows, offers_of, sample
from driveprint.codec import Floats
from driveprint.errors import DriveprintError
from driveprint.features.paper import RATE_HZ, PaperExtractor
from driveprint.recordings.trip import TripInfo


class PaperPreset:
    model_type: type[Any] = PaperModel

    def __init__(self, settings: IdentitySettings) -> None:
        if unknown := [name for name in settings.features if name not in paper_inputs.FEATURES]:
            raise DriveprintError(
                f"the paper has no feature {unknown[0]!r}; write SIGNAL_mean, SIGNAL_energy or "
                f"SIGNAL_cepstrum, of {', '.join(paper_inputs.SIGNALS)}"
            )
        self.settings = settings
        self.signals: Sequence[str] = signals_for(settings.features or paper_inputs.FEATURES)

    def lacks(self, signals: Collection[str]) -> list[str]:
        return [] if "speed" in signals else ["speed"]

    def extractor(self, trip: TripInfo) -> PaperExtractor:
        return PaperExtractor(self._extracted(trip))

    def reader(self, trip: TripInfo, features: Sequence[str]) -> WindowReader:
        return WindowReader(self._extracted(trip), features)

    def summary(self, trip: TripInfo, features: Floats) -> Floats:
        """Every window, so that the network is the very one that `optimize` measured."""
        moving = paper_inputs.complete(self.reader(trip, ["speed_mean"]).read(features))
        return driving_rows(features, moving).astype(np.float32)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        def narrow(signals: Collection[str]) -> list[str]:
            return [] if self.lacks(signals) else [name for name in self.signals if name in signals]

        return best_signals(
            self._extracted(trip), offers_of(confirmed, attrgetter("signals")), narrow
        )

    def learner(self, signals: tuple[str, ...]) -> "PaperLearner":
        wanted = self.settings.features or paper_inputs.FEATURES
        return PaperLearner(self, [f for f in paper_inputs.features_among(signals) if f in wanted])

    def decider(self, trip: TripInfo, model: PaperModel) -> Decider:
        if absent := [name for name in signals_for(model.features) if name not in trip.signals]:
            return Abstainer(missing_reason(absent))
        reader = self.reader(trip, model.features)
        return PaperDecider(
            model, reader, _lasting_doubt(trip, model), armed=self.settings.is_armed_on(trip)
        )

    def readiness(self, model: PaperModel) -> Readiness:
        """This preset holds no trips out, so it measures no false alarms."""
        needs = "the paper's preset needs a reference population; see `driveprint enroll --help`"
        obstacle = _unlike_rates(model.rates_hz) if model.has_others else needs
        return Readiness(obstacle, signals_for(model.features), model.drivers, [])

    def _extracted(self, trip: TripInfo) -> list[str]:
        return [name for name in self.signals if name in trip.signals]


class _TripWindows(NamedTuple):
    trip: TripInfo
    windows: Floats


class PaperLearner:
    """Chooses the inputs and their scales, and fits the network, on a sample of the trips."""

    def __init__(self, preset: PaperPreset, features: Sequence[str]) -> None:
        self._preset = preset
        self._features = features
        self._trips: list[ConfirmedTrip[Floats]] = []

    def add(self, confirmed: ConfirmedTrip[Floats]) -> None:
        """A trip without a driver is of the reference population, and teaches "others"."""
        if all(name in confirmed.info.signals for name in signals_for(self._features)):
            self._trips.append(confirmed)

    def model(self) -> PaperModel | None:
        taught = [
            _TripWindows(t.info, self._preset.reader(t.info, self._features).read(t.summary))
            for t in sample(self._trips)
            if self._features
        ]
        windows: Windows = {
            person: np.concatenate([t.windows for t in taught if t.trip.driver == person])
            for person in {own.trip.driver for own in taught}
        }
        chosen, columns = self._preset.settings, list(range(len(self._features)))
        if windows and not chosen.features:
            columns = paper_inputs.mostly_present(windows.values()).tolist()
            if people := paper_model.in_output_order(_complete_in(windows, columns)):
                columns = [columns[place] for place in paper_inputs.most_discriminating(people)]
        windows, features = _complete_in(windows, columns), [self._features[c] for c in columns]
        if not features or not windows.keys() - {None}:
            return None
        model = paper_model.fit(windows, features, chosen.paper_neurons, chosen.seed)
        rates_hz = {
            signal: sorted(float(own.trip.signals[signal].rate_hz) for own in taught)
            for signal in map(signal_of, features)
        }
        ranges = {signal: (rates[0], rates[-1]) for signal, rates in rates_hz.items()}
        return msgspec.structs.replace(model, rates_hz=ranges)


def _complete_in(windows: Windows, columns: Sequence[int]) -> Windows:
    picked = ((person, own[:, columns]) for person, own in windows.items())
    kept = ((person, own[paper_inputs.complete(own)]) for person, own in picked)
    return {person: own for person, own in kept if own.size}


def _lasting_doubt(trip: TripInfo, model: PaperModel) -> str | None:
    if len(model.intercepts) == 1:
        return "only one driver is enrolled, and there is no reference population to compare with"
    spans = model.rates_hz.items()
    return _unlike_rates({name: (*span, trip.signals[name].rate_hz) for name, span in spans})


def _unlike_rates(rates_hz: Mapping[str, Sequence[float]]) -> str | None:
    """The steps of a held signal fill its spectrum, so a logger's rate would pass for a habit."""
    unlike = [n for n, hz in rates_hz.items() if min(max(hz), RATE_HZ) > ALIKE_PERIODS * min(hz)]
    return f"the trips record {', '.join(unlike)} at different rates" if unlike else None
