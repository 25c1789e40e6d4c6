"""Fits every controller to each follower, and scores it on their held-out episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.adaptation import GapAdaptation
from driveprint.apps.cruise.decider import cautious_style
from driveprint.apps.cruise.features import GAP, SIGHT, SPEED, UNDISTURBED
from driveprint.apps.cruise.learner import LEAST_FOLLOWING_S, fit_driver, summarize_following
from driveprint.apps.cruise.model import speed_code
from driveprint.codec import Floats
from driveprint.evaluation.cruise.baselines import (
    Idm,
    PaperNetwork,
    estimator_law,
    fit_idm,
    paper_examples,
    refitted_idm,
)
from driveprint.evaluation.cruise.closed_loop import Convoy, gaps_with_pilot, style_table
from driveprint.evaluation.cruise.following import Episode, Follower, Followers, Run
from driveprint.evaluation.estimators import LEAK_MARK, Estimators, check_names
from driveprint.evaluation.intervals import bootstrap
from driveprint.learning.fixed_point import CoreModel
from driveprint.learning.normal_equations import Matrix
from driveprint.parallel import in_parallel
from driveprint.pipeline import whole_frame
from driveprint.recordings.datasets import DatasetError

OURS = "driveprint"
VARIANTS = {
    "without_adapting": "Driveprint, without adapting",
    "guest": "Driveprint, for a guest",
    "guest_without_adapting": "Driveprint, for a guest, without adapting",
}
BASELINES = {
    "paper": "The paper's 2-8-1 network",
    "idm": "IDM, textbook",
    "fitted_idm": "IDM, fitted in closed loop",
    "fitted_idm_without_adapting": "IDM, fitted, without adapting",
}
TITLES = {OURS: "Driveprint", **VARIANTS, **BASELINES}
_MOST_OTHERS = 24
_OBSERVED = [SPEED, GAP, SIGHT, UNDISTURBED]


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


def _other_scores(scores: dict[str, Score]) -> dict[str, Any]:
    baselines = {name: scores[name].summary() for name in scores if name not in (OURS, *VARIANTS)}
    return {**{name: scores[name].summary() for name in VARIANTS}, "baselines": baselines}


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
            **_other_scores(self.scores),
        }


@dataclass(frozen=True)
class CruiseResult:
    dataset: Followers
    followers: list[FollowerResult]
    warnings: list[str]

    @property
    def scores(self) -> dict[str, Score]:
        names = self.followers[0].scores
        return {name: Score.over([own.scores[name] for own in self.followers]) for name in names}

    def personal(self) -> dict[str, Any] | None:
        """A driver's own stored model beside the other drivers', with none adapting."""
        pairs = [(f.scores["without_adapting"].gap_rmse_m, f.others_rmse_m) for f in self.followers]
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
            **_other_scores(self.scores),
            "personal": self.personal(),
            "followers": [follower.summary() for follower in self.followers],
            "warnings": self.warnings,
        }


def evaluate_cruise(
    dataset: Followers, others: Estimators | None = None, *, leaky_too: bool = False
) -> CruiseResult:
    """`others` are fitted on the training part. With `leaky_too`, also on shuffled ticks of all."""
    check_names(others or (), TITLES)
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
    work = partial(_assess, models, others or {}, personal=dataset.personal, leaky_too=leaky_too)
    return CruiseResult(dataset, list(in_parallel(work, usable, "Driving")), warnings)


def _features(run: Run) -> Floats:
    return whole_frame(Cruise(), run.as_trip("")).features


def learn(follower: Follower) -> CoreModel | None:
    """The stored model, from the training part. As for the baselines, all of that counts as fit."""
    summaries = [
        summarize_following(_features(run), np.ones(len(run), np.bool_))
        for run in follower.training
    ]
    return fit_driver(summaries)


def adapted_models(follower: Follower, stored: CoreModel | None) -> list[CoreModel | None]:
    """The model at each takeover. For a guest, the training part is the start of the same drive."""
    earlier = [] if stored or not follower.later else follower.training
    start, adaptation = sum(map(len, earlier)), GapAdaptation(stored)
    models = [stored]
    for run in (*earlier, *follower.later):
        for speed, gap, sight, undisturbed in _features(run)[:, _OBSERVED].tolist():
            adaptation.observe(len(models), speed, gap, sight, undisturbed, None)
            models.append(adaptation.model)
    return [models[start + episode.driven_ticks] for episode in follower.episodes]


def _assess(
    models: dict[str, CoreModel],
    estimators: Estimators,
    follower: Follower,
    *,
    personal: bool,
    leaky_too: bool,
) -> FollowerResult:
    episodes, own = follower.episodes, models[follower.name]
    cautious = [cautious_style(Cruise.Settings().default_time_gap_s)] * len(style_table(own))
    table_of = cache(lambda model: style_table(model) if model else cautious)

    def gaps_with(each: Sequence[CoreModel | None]) -> list[Matrix]:
        return list(map(gaps_with_pilot, map(table_of, each), episodes))

    convoy, paper, idm = (
        Convoy(episodes),
        PaperNetwork(follower.training),
        fit_idm(follower.training),
    )
    gaps = {
        OURS: gaps_with(adapted_models(follower, own)),
        "without_adapting": gaps_with([own] * len(episodes)),
        "guest": gaps_with(adapted_models(follower, None)),
        "guest_without_adapting": gaps_with([None] * len(episodes)),
        "paper": [
            Convoy([episode]).gaps(paper.adapted(follower.before(episode)).law)[0]
            for episode in episodes
        ]
        if follower.later
        else convoy.gaps(paper.law),
        "idm": convoy.gaps(Idm().law),
        "fitted_idm": convoy.gaps(refitted_idm(follower, idm).law),
        "fitted_idm_without_adapting": convoy.gaps(idm.law),
    }
    tested = follower.later or [episode.run for episode in episodes]
    for name, estimator in estimators.items():
        gaps[name] = convoy.gaps(estimator_law(estimator, follower.training))
        if leaky_too:
            law = estimator_law(estimator, [*follower.training, *tested], share=2 / 3)
            gaps[name + LEAK_MARK] = convoy.gaps(law)
    others = [model for model in models.values() if personal and model is not own]
    others = others[:: 1 + len(others) // _MOST_OTHERS]
    usual_speed = float(np.median(np.concatenate([episode.run.speed for episode in episodes])))
    examples = paper_examples([episode.run for episode in episodes])
    return FollowerResult(
        follower,
        {name: Score.of(driven, episodes) for name, driven in gaps.items()},
        [Score.of(gaps_with([model] * len(episodes)), episodes).gap_rmse_m for model in others],
        table_of(own)[speed_code(usual_speed)].time_gap_s,
        gaps,
        np.column_stack((examples, paper.predict(examples[:, :2]))),
    )
