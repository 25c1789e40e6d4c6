import json

import pytest

import driveprint
from driveprint_cli.main import main

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as local:
        yield local


@pytest.fixture
def dataset(made_up_log, tmp_path):
    for habit, name in enumerate(("Ada", "Ben", "Cleo")):
        for trip in range(3):
            made_up_log(f"drivers/{name}/{trip}.csv", habit, trip, seconds=700)
    return tmp_path / "drivers"


@pytest.mark.parametrize("command", ["analyze", "evaluate", "optimize"])
def test_a_cluster_gives_the_results_of_one_process(command, cluster, dataset, capsys):
    driveprint.enroll("Ada", dataset / "Ada/0.csv")
    words = {
        "analyze": ["analyze", *sorted(dataset.glob("*/*.csv"))],
        "evaluate": ["evaluate", "identity", dataset],
        "optimize": ["optimize", dataset, "--population", 8, "--generations", 2],
    }[command]

    def results(*options):
        assert main(list(map(str, [*words, "--json", *options]))) == 0
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    tasks = cluster.scheduler.n_tasks
    assert results("--dask", cluster.scheduler_address) == results("--jobs", 1)
    assert cluster.scheduler.n_tasks > tasks
