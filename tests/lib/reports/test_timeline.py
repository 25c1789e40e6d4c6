from hypothesis import given
from hypothesis import strategies as st

from driveprint.reports.timeline import Curve, Ribbon, Timeline


def test_a_line_breaks_where_values_are_missing():
    line = Curve("speed", "", {0: 0.0, 1: 100.0, 3: 50.0})
    chart = Timeline(0, 4, 1, "km/h", [line])
    assert chart.value_ticks() == ["100", "75", "50", "25", "0"]
    assert chart.path(line) == "M125 1000L375 0h0M875 500h0"


def test_a_ribbon_joins_neighbouring_cells_of_one_value():
    ribbon = Ribbon("State", {}, {0: "a", 1: "a", 2: "b", 4: "b"})
    assert Timeline(0, 10, 2).stretches(ribbon) == {
        "a": "M0.0 0H400.0V1H0.0z",
        "b": "M400.0 0H600.0V1H400.0zM800.0 0H1000.0V1H800.0z",
    }


def test_time_counts_from_the_recordings_start():
    chart = Timeline(3500, 1000, 1)
    assert chart.time_ticks()[:2] == [(10, "1:00:00"), (40, "1:05:00")]
    assert chart.time_unit == "h:min:s"


@given(st.lists(st.integers(-(10**7), 10**7).map(lambda n: n / 1000), min_size=1))
def test_the_axis_encloses_every_value_in_a_few_steps(values):
    ticks = Timeline(0, 60, 1, "", [Curve("", "", dict(enumerate(values)))]).value_ticks()
    top, *_, bottom = (float(tick.replace("−", "-")) for tick in ticks)
    assert bottom <= min(values) <= max(values) <= top
    assert len(ticks) <= 6
