"""Learns a car's usual engine speed at each road speed, and says when it is revved higher."""

import numpy as np

from driveprint.apps.base import App, Decider, Query
from driveprint.apps.charts import Band, Chart, Line
from driveprint.learning.fixed_point import CoreModel, quantize_inputs, random_hidden_layer
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import solve_ridge

HIDDEN = random_hidden_layer(inputs=1, neurons=16, input_fraction_bits=10)


def inputs_of(rows):
    """The speed as the core takes it: 0 to 40 m/s becomes -1 to 1."""
    return quantize_inputs(np.nan_to_num(rows[:, :1]) / 20 - 1, fraction_bits=10)


class RevsLearner:
    def __init__(self):
        self.sums = NormalEquations.empty(features=16, targets=1)

    def add(self, trip):
        self.sums += trip.summary

    def model(self):
        return CoreModel.of(HIDDEN, solve_ridge(self.sums, 0.01)) if self.sums.count > 60 else None


class RevsDecider(Decider):
    def __init__(self, model):
        self.model = model

    def ask(self, frame):
        return [Query(self.model.network, inputs_of(frame.features))] if self.model else []

    def decide(self, frame, answers):
        if not answers or answers[0] is None:  # There is no model, or the core was late.
            return [{"status": "undecided"} for _ in frame.ticks]
        return list(map(self.judge, frame.features.tolist(), self.model.decode(answers[0])[:, 0]))

    def judge(self, row, usual):
        if np.isnan(row).any():
            return {"status": "undecided"}
        status = "revving" if row[1] > 1.3 * usual else "usual"
        return {"status": status, "now": round(row[1]), "usual": round(usual)}


class UsualRevs(App):
    name = "revs"
    signals = required = ("speed", "engine_speed")
    summary_type, model_type = NormalEquations, CoreModel
    charts = (Chart("Revs.", "rad/s", [Line("now"), Line("usual")], [Band("status", "Revs")]),)

    def training_summary(self, trip, labels, frame):
        rows = frame.features[np.isfinite(frame.features).all(axis=1)]
        sums = NormalEquations.empty(features=16, targets=1)
        # Whole numbers add up exactly, so the order of the trips cannot matter.
        sums.add(HIDDEN.activate(inputs_of(rows)), np.rint(rows[:, 1:]))
        return sums

    def learner(self, signals):
        return RevsLearner()

    def decider(self, trip, model):
        return RevsDecider(model)
