import re

from hypothesis import given
from hypothesis import strategies as st

from driveprint.evaluation.intervals import Estimate, bootstrap


@given(st.lists(st.floats(0, 1) | st.floats(0.995, 1), min_size=3, max_size=3).map(sorted))
def test_a_printed_interval_holds_its_figure(figures):
    low, value, high = figures
    value, low, high = map(float, re.findall(r"[\d.]+", Estimate(value, low, high).percent()))
    assert 0 <= low <= value <= high <= 100


def test_a_skewed_figure_lies_in_its_interval():
    value, low, high = bootstrap(lambda counts: (counts > 0).mean(axis=1), trips=30)
    assert low < value == high == 1
