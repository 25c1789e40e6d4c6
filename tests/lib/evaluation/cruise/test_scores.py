import json
from dataclasses import replace

import numpy as np
import pytest

from driveprint.apps.cruise import Cruise, CruiseModel
from driveprint.evaluation.cruise.closed_loop import Pilot, style_table
from driveprint.evaluation.cruise.datasets import load_followers
from driveprint.evaluation.cruise.scores import (
    OURS,
    VARIANTS,
    adapted_models,
    evaluate_cruise,
    learn,
)
from driveprint.pipeline import decide_trip
from driveprint.recordings.recording import Origin, Samples
from driveprint_cli.main import main


def test_the_command_reports_ours_beside_the_baselines(tmp_path, platoon, capsys):
    (tmp_path / "run.csv").write_text(platoon)
    command = ["evaluate", "cruise", str(tmp_path), "--jobs=1", "--emergencies=3"]
    assert main([*command, "--json", "--report", str(tmp_path / "page.html")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["collisions"], result["episodes"]) == (0, 14)
    assert result["gap_rmse_m"] < result["baselines"]["idm"]["gap_rmse_m"]
    # These followers are IDMs, so the fit must find them.
    assert result["baselines"]["fitted_idm"]["gap_rmse_m"] < 0.3
    assert result["baselines"]["paper"].keys() == {"gap_rmse_m", "collisions", "episodes"}
    assert result["guest"]["gap_rmse_m"] < result["guest_without_adapting"]["gap_rmse_m"]
    assert result["personal"]["followers_with_own_better"] == 2
    assert {"noisy_braking", "braking_then_vanishing"} < {row["case"] for row in result["safety"]}
    assert "vanishing_then_braking" in {row["case"] for row in result["safety_limits"]}
    assert "Figure 8" in (tmp_path / "page.html").read_text()
    assert main(command) == 0
    assert "IDM, textbook" in capsys.readouterr().out


def test_what_is_evaluated_is_what_the_app_decides(tmp_path, platoon):
    (tmp_path / "run.csv").write_text(platoon)
    follower = load_followers(tmp_path).followers[0]
    model, (later,) = learn(follower), follower.later
    episode, adapted = follower.episodes[-1], adapted_models(follower, model)[-1]
    assert adapted is not model
    trip = later.as_trip("Ada")
    times_us = trip.signals.samples["gap"].times_us
    switch = (np.arange(len(later)) >= episode.driven_ticks).astype(np.float32)
    trip.signals.samples["cruise_active"] = Samples(times_us, switch)
    trip.info.signals["cruise_active"] = Origin("cruise_active", 10)
    decisions = decide_trip(trip, [Cruise()], {"cruise": CruiseModel({"Ada": model})})
    pilot, run = Pilot(style_table(adapted)), episode.run
    pilot.take_over(episode.run_up)
    piloted = list(map(pilot.step, run.gap, run.speed, run.speed - run.lead_speed))
    advised = [d["acceleration"] for d in decisions[episode.driven_ticks :][: len(run)]]
    np.testing.assert_allclose(advised, piloted, atol=0.01)


def test_nothing_after_a_takeover_reaches_its_controllers(tmp_path, platoon):
    def driven(text):
        (tmp_path / "run.csv").write_text(text)
        dataset = load_followers(tmp_path)
        (result,) = evaluate_cruise(replace(dataset, followers=dataset.followers[1:])).followers
        return {name: gaps[4].tolist() for name, gaps in result.gaps.items()}

    lines = [line.split(",") for line in platoon.splitlines()]
    for cells in lines[6 + 1201 :]:
        cells[5], cells[8] = str(float(cells[5]) + 2), str(float(cells[8]) + 9)
    assert driven(platoon) == driven("\n".join(map(",".join, lines)))


GAP_RMSE_M = {
    "openacc": [3.14, 3.13, 3.23, 5.20, 3.40, 3.38, 4.33, 5.05],
    "following/napoli": [3.01, 3.08, 2.91, 4.74, 3.32, 3.37, 4.44, 3.42],
    "uah": [6.88, 7.14, 7.33, 12.29, 4.97, 5.82, 9.45, 4.89],
    "ngsim": [3.99, 3.99, 5.30, 5.30, 4.18, 4.18, 4.89, 8.88],
}
"""From docs/cruise.md: Driveprint, its `VARIANTS`, and then these baselines."""
BASELINES = ("fitted_idm", "fitted_idm_without_adapting", "idm", "paper")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "episodes", "others_rmse_m"),
    [
        ("openacc", 314, 4.09),
        ("following/napoli", 229, 3.76),
        ("uah", 173, 7.79),
        ("ngsim", 403, None),
    ],
)
def test_real_followers_give_the_published_figures(real_data, name, episodes, others_rmse_m):
    result = evaluate_cruise(load_followers(real_data / name))
    assert (result.scores[OURS].episodes, result.scores[OURS].collisions) == (episodes, 0)
    measured = [result.scores[row].gap_rmse_m for row in (OURS, *VARIANTS, *BASELINES)]
    assert measured == pytest.approx(GAP_RMSE_M[name], rel=0.02)
    if others_rmse_m:
        others = result.personal()["other_drivers_gap_rmse_m"]
        assert others == pytest.approx(others_rmse_m, rel=0.02)
