import json

import numpy as np
import pytest

from driveprint.apps.cruise import Cruise, CruiseModel
from driveprint.evaluation.cruise.closed_loop import Pilot, style_table
from driveprint.evaluation.cruise.datasets import load_followers
from driveprint.evaluation.cruise.scores import evaluate_cruise, learn
from driveprint.pipeline import decide_trip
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
    assert result["personal"]["followers_with_own_better"] == 2
    assert {"noisy_braking", "braking_then_vanishing"} < {row["case"] for row in result["safety"]}
    assert "vanishing_then_braking" in {row["case"] for row in result["safety_limits"]}
    assert "Figure 8" in (tmp_path / "page.html").read_text()
    assert main(command) == 0
    assert "IDM, textbook" in capsys.readouterr().out


def test_what_is_evaluated_is_what_the_app_decides(tmp_path, platoon):
    (tmp_path / "run.csv").write_text(platoon)
    follower = load_followers(tmp_path).followers[0]
    model, trip = learn(follower), follower.training[0].as_trip("Ada")
    decisions = decide_trip(trip, [Cruise()], {"cruise": CruiseModel({"Ada": model})})
    pilot = Pilot(style_table(model))
    signals = (trip.signals.samples[n].values.tolist() for n in ("gap", "speed", "closing_speed"))
    piloted = list(map(pilot.step, *signals))
    np.testing.assert_allclose([d["acceleration"] for d in decisions], piloted, atol=0.005)


@pytest.mark.slow
def test_openacc_floors(real_data):
    result = evaluate_cruise(load_followers(real_data / "openacc")).summary()
    assert (result["episodes"], result["collisions"]) == (314, 0)
    assert result["gap_rmse_m"] <= 3.8
    assert all(result["gap_rmse_m"] < other["gap_rmse_m"] for other in result["baselines"].values())
    assert result["personal"]["own_gap_rmse_m"] < result["personal"]["other_drivers_gap_rmse_m"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ngsim", "uah"])
def test_no_collision_on_other_real_data(real_data, name):
    result = evaluate_cruise(load_followers(real_data / name)).summary()
    assert result["collisions"] == 0
    assert result["gap_rmse_m"] < result["baselines"]["idm"]["gap_rmse_m"]
