"""Sorts the unconfirmed trips into piles, each of which one name confirms."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from driveprint.store.entries import TripEntry


@dataclass(frozen=True)
class Pile:
    id: str
    title: str
    hint: str
    trips: list[TripEntry]
    suggestion: str = ""
    ticked: bool = True
    """Whether its trips are chosen from the start."""
    typical: TripEntry | None = None


def sort_into_piles(trips: Sequence[TripEntry], groups: Sequence[Sequence[str]]) -> list[Pile]:
    """By the recognised name, then by `discover`'s groups, each with its most typical trip first.

    A trip that raised an alarm is never chosen from the start, since that could enrol a thief.
    """
    alarmed = [trip for trip in trips if trip.alarm]
    left = {trip.id: trip for trip in trips if not trip.alarm}
    by_name = defaultdict(list)
    for trip in list(left.values()):
        if trip.inferred:
            by_name[trip.inferred].append(left.pop(trip.id))
    piles = [
        Pile(f"like-{name}", f"Probably {name}", "Recognised from the driving.", own, name)
        for name, own in sorted(by_name.items())
    ]
    for number, ids in enumerate(groups, 1):
        members = set(ids)
        if own := [trip for trip in left.values() if trip.id in members]:
            # Those of its trips that were recognised stand in another pile.
            names = Counter(trip.inferred for trip in trips if trip.id in members)
            name = names.most_common(1)[0][0] or ""
            hint = f"These trips look like {name or 'one person'}'s driving."
            typical = left.get(ids[0])
            piles.append(
                Pile(f"group-{ids[0]}", f"Group {number}", hint, own, name, typical=typical)
            )
            left = {key: trip for key, trip in left.items() if key not in members}
    if left:
        hint = "Too short to tell, or like nobody in particular. Tick those that you know."
        piles.append(Pile("unsure", "Not sure", hint, list(left.values()), ticked=False))
    if alarmed:
        hint = "Confirm one only if you know who drove. Driveprint then learns from it."
        piles.append(Pile("alarmed", "With an alarm", hint, alarmed, ticked=False))
    return piles
