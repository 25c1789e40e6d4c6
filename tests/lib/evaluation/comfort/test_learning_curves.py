import json

from driveprint_cli.main import main


def test_the_errors_are_under_the_papers_and_said_to_be_simulated(tmp_path, capsys):
    page = tmp_path / "page.html"
    assert main(["evaluate", "comfort", "--json", "--jobs=1", "--report", str(page)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["simulated"]
    assert "The data are simulated" in page.read_text()
    for driver, papers in (("driver 1", 0.10), ("driver 2", 0.06)):
        default, small = result["drivers"][driver]["default"], result["drivers"][driver]["paper"]
        assert small["neurons"] == 16
        assert small["rmse"] <= papers
        assert default["rmse"] < papers / 2
        assert default["curve"][0]["rmse"] > 3 * default["rmse"]
    after = {point["adjustments"]: point["rmse"] for point in result["after_change"]}
    assert after[20] < after[0] / 2
