import pytest


@pytest.mark.slow
def test_the_papers_preset_learns_and_decides_on_the_bus_as_offline(
    drives, run, tmp_path, decisions_in
):
    run("settings", "identity", "preset=paper")
    run("enroll", "Ada", drives["first"])
    options = "--backend", "model", "--speed", "max", "--once"
    run("up", drives["second"], "--enroll", "Ben", *options)
    run("up", drives["next"], "--decisions", tmp_path / "bus", *options)
    run("analyze", drives["next"], "--decisions", tmp_path / "offline")
    on_the_bus = decisions_in(tmp_path / "bus")
    assert on_the_bus == decisions_in(tmp_path / "offline")
    assert any(decision.get("window", {}).keys() == {"Ada", "Ben"} for decision in on_the_bus)
