import numpy as np
import polars as pl
import pytest

from driveprint.store.store import open_store


@pytest.mark.slow
def test_an_own_control_and_a_guests_gap_are_learned_on_the_bus_as_offline(
    run, home, tmp_path, decisions_in
):
    def log(name, level, trip):
        chance, path = np.random.default_rng(trip), tmp_path / f"{name}.csv"
        seconds = np.arange(400)
        speed = 15 + 2 * np.sin(seconds / 20 + trip) + chance.normal(0, 0.05, 400)
        columns = {"time (s)": seconds, "speed (m/s)": speed, "gap (m)": 2.6 * speed}
        pl.DataFrame(columns | {"P": level + chance.random(400)}).write_csv(path)
        return path

    mapping = tmp_path / "own.toml"
    mapping.write_text('paddle = { source = "P", unit = "1", range = [0, 9], control = true }')
    options = "--mapping", mapping, "--backend", "model", "--speed", "max", "--once"
    run("enroll", "Ada", log("ada", 1, 1), "--mapping", mapping)
    run("up", log("ben", 6, 2), "--enroll", "Ben", *options)
    with open_store(home) as store:
        assert all("paddle" in store.load(trip).signals.samples for trip in store.confirmed())
    run("up", later := log("later", 6, 3), "--decisions", tmp_path / "bus", *options)
    run("analyze", later, "--mapping", mapping, "--decisions", tmp_path / "offline")
    decisions = decisions_in(tmp_path / "bus")
    assert decisions == decisions_in(tmp_path / "offline")
    assert [d for d in decisions if d["app"] == "identity"][-1]["best_match"] == "Ben"
    assert any((d.get("status"), d.get("driver", "")) == ("personal", None) for d in decisions)
