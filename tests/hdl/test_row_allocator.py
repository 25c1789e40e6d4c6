from hypothesis import given
from hypothesis import strategies as st

from driveprint_hdl.row_allocator import RowAllocator


@given(st.lists(st.integers(1, 20), max_size=30))
def test_residents_never_share_a_row_or_pass_the_last(sizes):
    allocator, given_rows = RowAllocator(20), {}
    for key, size in enumerate(sizes):
        given_rows[key] = allocator.allocate(size)
        allocator.add(key, given_rows[key])
        taken = [row for held, rows in given_rows.items() if held in allocator for row in rows]
        assert len(given_rows[key]) == size
        assert len(taken) == len(set(taken))
        assert max(taken) < 20


def test_the_least_recently_used_goes_first():
    allocator = RowAllocator(9)
    for key in "abc":
        allocator.add(key, allocator.allocate(3))
    allocator.use("a")
    assert allocator.allocate(3) == range(3, 6)
    assert [key in allocator for key in "abc"] == [True, False, True]
