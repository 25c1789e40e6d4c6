"""Groups of like vehicles, which share their enrolments."""

from collections.abc import Sequence

from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.recordings.trip import is_simulated
from driveprint.store.store import Store


def list_groups(store: Store) -> list[list[str]]:
    firsts = store.database.read("SELECT DISTINCT first_member FROM groups ORDER BY 1")
    return [store.group(first) for (first,) in firsts]


def group_vehicles(store: Store, vehicles: Sequence[str]) -> list[str]:
    """Join vehicles, and the groups that they are in, into one group. Returns its members."""
    given = {checked_name(vehicle, of="vehicle") for vehicle in vehicles}
    if len(given) < 2:
        raise ProfileError("a group takes at least two vehicles; name another")
    if len(set(map(is_simulated, given))) > 1:
        raise ProfileError("the virtual car cannot share profiles with a real one; leave it out")
    with store.transaction():
        members = sorted(store.with_groups(given))
        _set_group(store, members)
        trips = store.confirmed_in_group(members[0])
        if both := {t.info.driver for t in trips} & {t.reference for t in trips if t.reference}:
            raise ProfileError(
                f"{both.pop()} is a driver of one of these vehicles and in the reference "
                "population of another; remove one or the other's trips first"
            )
    return members


def ungroup_vehicles(store: Store, vehicles: Sequence[str]) -> None:
    """Each keeps the trips that were enrolled in it."""
    leaving = {checked_name(vehicle, of="vehicle") for vehicle in vehicles}
    with store.database.amendment():
        groups = {vehicle: store.group(vehicle) for vehicle in sorted(leaving)}
        for vehicle, members in groups.items():
            if len(members) == 1:
                raise ProfileError(f"{vehicle} is in no group; see `driveprint drivers list`")
            _set_group(store, [vehicle])
            _set_group(store, [member for member in members if member not in leaving])


def _set_group(store: Store, members: Sequence[str]) -> None:
    for member in members:
        if len(members) > 1:
            store.database.write("REPLACE INTO groups VALUES (?, ?)", member, members[0])
        else:
            store.database.write("DELETE FROM groups WHERE vehicle = ?", member)
