import json

import pytest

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

    # The tables of docs/comfort.md, row by row.
    curves = [own["curve"] for driver in result["drivers"].values() for own in driver.values()]
    published = [
        [14.1, 11.0, 8.6, 7.4, 6.7, 3.4, 2.0],
        [14.6, 12.5, 10.0, 6.8, 6.1, 4.3, 3.4],
        [19.6, 13.9, 12.2, 8.4, 4.8, 3.7, 2.3],
        [20.5, 15.2, 12.2, 6.8, 5.1, 4.0, 3.6],
        [20.8, 16.9, 18.3, 13.0, 11.6],
        [4.0, 4.2, 4.7, 5.2, 4.6],
        [18.3, 14.5, 13.0, 12.8, 9.6],
    ]
    for curve, row in zip([*curves, *result["within_drive"].values()], published, strict=True):
        assert [100 * point["rmse"] for point in curve] == pytest.approx(row, abs=1)
