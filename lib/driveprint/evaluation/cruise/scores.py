"""Fits every controller to each follower, and scores it on their held-out episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.learner import LEAST_FOLLOWING_S
from driveprint.apps.cruise.model import DriverModel, speed_code
from driveprint.evaluation.cruise.baselines import Idm, PaperNetwork, fit_idm, paper_examples
from driveprint.evaluation.cruise.closed_loop import Convoy, Law, gaps_with_pilot, style_table
from driveprint.evaluation.cruise.following import Episode, Follower, Followers
from driveprint.evaluation.intervals import bootstrap
from driveprint.learning.normal_equations import Matrix
from driveprint.parallel import in_parallel
from driveprint.pipeline import confirmed
from driveprint.recordings.datasets import DatasetError

OURS = "driveprint"
TITLES = {
    OURS: "Driveprint",
    "paper": "The paper's 2-8-1 network",
    "idm": "IDM, textbook",
    "fitted_idm": "IDM, fitted in closed loop",
}
_MOST_OTHERS = 24


class Score(NamedTuple):
    gap_rmse_m: float
    collisions: int
    episodes: int

    @classmethod
    def of(cls, gaps: Sequence[Matrix], episodes: Sequence[Episode]) -> "Score":
        errors = np.concatenate(gaps) - np.concatenate([episode.run.gap for episode in episodes])
        collisions = sum(bool(own.min() <= 0) for own in gaps)
        return cls(float(np.sqrt(np.mean(errors**2))), collisions, len(episodes))

    @classmethod
    def over(cls, scores: Sequence["Score"]) -> "Score":
        """Each follower weighs the same."""
        errors, collisions, episodes = zip(*scores, strict=True)
        return cls(fmean(errors), sum(collisions), sum(episodes))

    def summary(self) -> dict[str, Any]:
        return self._replace(gap_rmse_m=round(self.gap_rmse_m, 3))._asdict()


@dataclass(frozen=True)
class FollowerResult:
    follower: Follower
    scores: dict[str, Score]
    others_rmse_m: list[float]
    """Of the other drivers' models, on this follower's episodes."""
    time_gap_s: float
    gaps: dict[str, list[Matrix]]
    paper_points: Matrix
    """Figure 8, on held-out driving: the paper's examples, then its network's acceleration."""

    def summary(self) -> dict[str, Any]:
        others = round(fmean(self.others_rmse_m), 3) if self.others_rmse_m else None
        return {
            "name": self.follower.name,
            **self.scores[OURS].summary(),
            "time_gap_s": round(self.time_gap_s, 2),
            "other_drivers_gap_rmse_m": others,
            "baselines": {n: score.summary() for n, score in self.scores.items() if n != OURS},
        }


@dataclass(frozen=True)
class CruiseResult:
    dataset: Followers
    followers: list[FollowerResult]
    warnings: list[str]

    @property
    def scores(self) -> dict[str, Score]:
        return {name: Score.over([own.scores[name] for own in self.followers]) for name in TITLES}

    def personal(self) -> dict[str, Any] | None:
        """A driver's own model beside the other drivers' models."""
        pairs = [(f.scores[OURS].gap_rmse_m, f.others_rmse_m) for f in self.followers]
        if not all(others for _, others in pairs):
            return None
        return {
            "own_gap_rmse_m": round(fmean(own for own, _ in pairs), 3),
            "other_drivers_gap_rmse_m": round(fmean(fmean(others) for _, others in pairs), 3),
            "followers_with_own_better": sum(own < fmean(others) for own, others in pairs),
        }

    def summary(self) -> dict[str, Any]:
        errors = np.array([own.scores[OURS].gap_rmse_m for own in self.followers])
        _, low, high = bootstrap(lambda counts: counts @ errors / len(errors), len(errors))
        return {
            "dataset": self.dataset.name,
            "protocol": self.dataset.protocol,
            **self.scores[OURS].summary(),
            "gap_rmse_interval_m": [round(low, 3), round(high, 3)] if len(errors) > 1 else None,
            "baselines": {n: score.summary() for n, score in self.scores.items() if n != OURS},
            "personal": self.personal(),
            "followers": [follower.summary() for follower in self.followers],
            "warnings": self.warnings,
        }


def evaluate_cruise(dataset: Followers) -> CruiseResult:
    models, usable, warnings = {}, [], list(dataset.warnings)
    for follower in dataset.followers:
        if follower.episodes and (model := learn(follower)):
            models[follower.name] = model
            usable.append(follower)
        else:
            warnings.append(f"left out {follower.name}: too little steady following")
    if not usable:
        raise DatasetError(
            f"{dataset.name}: nobody follows for {LEAST_FOLLOWING_S} s in the first two "
            "thirds and 15 s in the last, behind one leader at a time; give longer recordings"
        )
    work = partial(_assess, models, personal=dataset.personal)
    return CruiseResult(dataset, list(in_parallel(work, usable, "Driving")), warnings)


def learn(follower: Follower) -> DriverModel | None:
    app = Cruise()
    learner = app.learner(tuple(app.required))
    for run in follower.training:
        learner.add(confirmed(app, run.as_trip(follower.name)))
    model = learner.model()
    return model.drivers[follower.name] if model else None


def _assess(models: dict[str, DriverModel], follower: Follower, personal: bool) -> FollowerResult:
    episodes, paper = follower.episodes, PaperNetwork(follower.training)

    def gaps_with(model: DriverModel) -> list[Matrix]:
        styles = style_table(model)
        return [gaps_with_pilot(styles, episode) for episode in episodes]

    laws: dict[str, Law] = {
        "paper": paper.law,
        "idm": Idm().law,
        "fitted_idm": fit_idm(follower.training).law,
    }
    convoy, own = Convoy(episodes), models[follower.name]
    gaps = {OURS: gaps_with(own), **{name: convoy.gaps(law) for name, law in laws.items()}}
    others = [model for model in models.values() if personal and model is not own]
    others = others[:: 1 + len(others) // _MOST_OTHERS]
    usual_speed = float(np.median(np.concatenate([episode.run.speed for episode in episodes])))
    examples = paper_examples([episode.run for episode in episodes])
    return FollowerResult(
        follower,
        {name: Score.of(driven, episodes) for name, driven in gaps.items()},
        [Score.of(gaps_with(model), episodes).gap_rmse_m for model in others],
        style_table(own)[speed_code(usual_speed)].time_gap_s,
        gaps,
        np.column_stack((examples, paper.predict(examples[:, :2]))),
    )
