from hypothesis import given
from hypothesis import strategies as st

from driveprint_hdl.residency import Residency


@given(st.lists(st.integers(1, 20), max_size=30))
def test_residents_never_share_a_row_or_pass_the_last(sizes):
    residency, given_rows = Residency(20), {}
    for key, size in enumerate(sizes):
        given_rows[key] = residency.make_room(size)
        residency.add(key, given_rows[key])
        taken = [row for held, rows in given_rows.items() if held in residency for row in rows]
        assert len(given_rows[key]) == size
        assert len(taken) == len(set(taken))
        assert max(taken) < 20


def test_the_least_recently_used_goes_first():
    residency = Residency(9)
    for key in "abc":
        residency.add(key, residency.make_room(3))
    residency.use("a")
    assert residency.make_room(3) == range(3, 6)
    assert [key in residency for key in "abc"] == [True, False, True]
