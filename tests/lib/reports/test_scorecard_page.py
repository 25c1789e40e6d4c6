import re

import driveprint
from driveprint_cli.main import main


def test_the_page_has_a_linked_card_for_each_driver_and_names_stay_text(made_up_log, tmp_path):
    driveprint.enroll("<b>Ada", made_up_log("a.csv"))
    driveprint.add_trips(made_up_log("b.csv", trip=1, seconds=60))
    page = tmp_path / "cards.html"
    assert not main(["scorecard", "--report", str(page)])
    html = page.read_text()
    names = ["&lt;b&gt;Ada", "Driver unknown", "Vehicle “default”"]
    assert re.findall("<h2>(.*)</h2>", html) == names
    assert re.findall('href="#(.*?)"', html) == re.findall('<section class="card" id="(.*?)"', html)
    assert f"<dd>{driveprint.scorecard().drivers[0].distance_km:.1f} km" in html
    assert re.search("do not show: .*speeding.*drowsy driving", html)
    assert "predicts a crash" in html
