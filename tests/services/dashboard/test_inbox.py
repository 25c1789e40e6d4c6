from driveprint.store.entries import TripEntry
from driveprint_dashboard.inbox import sort_into_piles


def trip(name, **fields):
    return TripEntry(name, "car", None, None, f"{name}.csv", None, 600, 500, 0, 0, None, **fields)


def test_each_trip_is_in_one_pile_and_no_alarmed_one_is_ticked():
    trips = [
        *(trip(name, inferred="Ada") for name in "ab"),
        *map(trip, "cdef"),
        trip("g", alarm=True, inferred="Ada"),
    ]
    piles = sort_into_piles(trips, [["a", "b", "c"], ["e", "d", "g"], ["confirmed already"]])
    assert [(p.title, "".join(t.id for t in p.trips), p.suggestion, p.ticked) for p in piles] == [
        ("Probably Ada", "ab", "Ada", True),
        ("Group 1", "c", "Ada", True),
        ("Group 2", "de", "", True),
        ("Not sure", "f", "", False),
        ("With an alarm", "g", "", False),
    ]
    assert piles[2].typical.id == "e"
