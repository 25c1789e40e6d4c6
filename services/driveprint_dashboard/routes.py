"""What a browser shows: the part of its address after the #."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec

from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint.words import fault

ROWS = 25
View = Literal["car", "history", "trip", "inbox", "scorecards", "drivers", "system", "vehicles"]


class Route(msgspec.Struct, frozen=True, omit_defaults=True):
    view: View | None = None
    """By default the car, or the history where no source runs."""
    vehicle: str = ""
    trip: str = ""
    search: str = ""
    driver: str = ""
    since: date | None = None
    until: date | None = None
    show: Literal["all", "alarms", "confirmed", "unconfirmed"] = "all"
    by: Literal["week", "month"] = "month"
    people: Annotated[int, msgspec.Meta(ge=0, le=100)] = 0
    """How many people drive, for the inbox's groups. With 0 that is estimated."""
    page: int = 0

    @classmethod
    def parse(cls, query: Mapping[str, str]) -> "Route":
        try:
            route = msgspec.convert({k: v for k, v in query.items() if v}, cls, strict=False)
        except msgspec.ValidationError as error:
            raise DriveprintError(f"there is no such page: {fault(error)}") from None
        vehicle = route.vehicle and checked_name(route.vehicle, of="vehicle")
        return msgspec.structs.replace(route, vehicle=vehicle)

    def anchor(self, **changes: Any) -> str:
        """This route with some changes, as it is written after the #."""
        return urlencode(msgspec.to_builtins(msgspec.structs.replace(self, **changes)))


def anchor(view: View, **fields: Any) -> str:
    return Route(view, **fields).anchor()


def paging(rows: int, route: Route) -> dict[str, int]:
    """The route's page, kept within those that so many rows fill, and the last page."""
    last = max(rows - 1, 0) // ROWS
    return {"page": min(max(route.page, 0), last), "last_page": last}
