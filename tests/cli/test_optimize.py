import json
import shlex

import numpy as np
import pytest

import driveprint
from driveprint.api.settings import settings
from driveprint_cli.main import main

SMALL = ["--population", "16", "--generations", "3", "--most-neurons", "12"]


@pytest.fixture
def dataset(made_up_log, tmp_path):
    """Two of the drivers are one and the same, so that no network is without error."""

    def write(trips=3):
        for place, (name, habit) in enumerate({"<Anna>": 0, "Ben": 2, "Carl": 2}.items()):
            for trip in range(trips):
                made_up_log(f"set/{name}/{trip}.csv", habit, 10 * place + trip, seconds=260)
        return str(tmp_path / "set")

    return write


def found(capsys, *arguments, jobs=1):
    assert main(["optimize", *arguments, *SMALL, "--json", "--jobs", str(jobs)]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_chosen_point_is_the_network_that_runs(dataset, capsys, tmp_path):
    result = found(capsys, dataset(), "--use", "1", "--seed", "3", "--vehicle", "van")
    point, wrong = result["front"][0], []
    assert (result["search_trips"], result["unseen_trips"], result["candidates"]) == (6, 3, 48)
    assert point["paper_cycles"] == point["inputs"] + point["neurons"] + 3
    assert point["multipliers"] == point["inputs"] + 3
    folders = sorted((tmp_path / "set").iterdir())
    for own in folders:
        driveprint.enroll(own.name, own / "0.csv", own / "1.csv", vehicle="van")
    for own in folders:
        decisions = driveprint.analyze(own / "2.csv", vehicle="van").decisions
        windows = [d["window"] for d in decisions if d.get("window")]
        wrong.append(np.mean([max(scores, key=scores.get) != own.name for scores in windows]))
    assert 0 < np.mean(wrong) == pytest.approx(point["unseen_error"]["value"], abs=0.005)
    assert settings()["identity"]["preset"] == "default"


def test_the_unseen_trips_have_no_say_in_the_search(dataset, made_up_log, capsys):
    path = dataset()
    before = found(capsys, path)["front"]
    made_up_log("set/<Anna>/2.csv", 5, seconds=260)
    after = found(capsys, path)["front"]
    assert [(p["settings"], p["error"]) for p in after] == [
        (p["settings"], p["error"]) for p in before
    ]
    assert after != before


@pytest.mark.slow
def test_the_result_does_not_depend_on_the_workers(dataset, capsys):
    path = dataset()
    assert found(capsys, path, jobs=2) == found(capsys, path)


def test_the_printed_command_and_the_report_give_the_compromise(dataset, capsys, tmp_path, home):
    path, report = dataset(trips=2), tmp_path / "front.html"
    assert main(["optimize", path, *SMALL, "--jobs", "1", "--report", str(report)]) == 0
    out, err = capsys.readouterr()
    assert not home.exists()
    assert "nothing checks its errors" in err
    shown = [line.split()[0] for line in out.splitlines()]
    assert report.read_text().count("<img") == 2
    assert main(shlex.split(err.partition("To use it: driveprint ")[2].splitlines()[0])) == 0
    capsys.readouterr()
    result = found(capsys, path)
    assert {"1", str(result["compromise"])} <= set(shown)
    chosen = result["front"][result["compromise"] - 1]["settings"]
    assert json.loads(json.dumps(settings()["identity"])).items() >= chosen.items()


@pytest.mark.parametrize(
    ("trips", "options", "cause"),
    [
        (1, [], "one trip a driver"),
        (2, ["--population", "1"], "population"),
        (2, ["--most-neurons", "5000"], "1024"),
        (2, ["--use", "999"], "no point 999"),
    ],
)
def test_what_cannot_be_done_gets_its_cause(trips, options, cause, dataset, capsys, home):
    assert main(["optimize", dataset(trips), *SMALL, "--jobs", "1", *options]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not home.exists()


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_result(dataset, capsys):
    distributed, path = pytest.importorskip("distributed"), dataset()
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert found(capsys, path, "--dask", cluster.scheduler_address) == found(capsys, path)


@pytest.mark.slow
def test_the_search_on_kia_gives_the_published_errors(real_data):
    """Those of docs/optimize.md: in the search, and on unseen trips."""
    result = driveprint.optimize(real_data / "kia")
    points = result.front[0], result.compromise, result.front[-1]
    measured = [100 * error for own in points for error in (own.error, own.unseen_error.value)]
    assert measured == pytest.approx([72.3, 67.8, 74.4, 68.0, 84.3, 83.1], abs=2)
