"""What the views of past trips show. All of it is asked of the trainer, which keeps the journal."""

from typing import Any

from driveprint.apps.registry import app_classes
from driveprint.journal import journal_columns
from driveprint.recordings.trip import is_simulated
from driveprint.reports.scorecard_page import scorecard_report
from driveprint.reports.trip import past_trip_page
from driveprint.store.entries import TripEntry, TripFilter
from driveprint_dashboard.bus_requests import Requester
from driveprint_dashboard.inbox import sort_into_piles
from driveprint_dashboard.routes import ROWS, Route, paging
from driveprint_proto import messages as m

MOST_IN_INBOX = 300
"""The newest so many unconfirmed trips are shown. The others follow as those are confirmed."""
_MOST_ALARMS = 3
"""The newest is shown, and the others only as a link."""


class JournalViews:
    """`scope` is the vehicle whose trips are shown, or None for every real vehicle."""

    def __init__(self, requester: Requester, route: Route, shown_vehicle: str) -> None:
        self._requester = requester
        self._route = route
        # Simulated trips are listed only by name, so the demo's page opens on them.
        self._default_scope = shown_vehicle if is_simulated(shown_vehicle) else None
        self.scope = route.vehicle or self._default_scope

    def frame(self) -> dict[str, Any]:
        """What every view shows: the alarms that nobody has dismissed, and the inbox's size."""
        alarms: list[TripEntry] = []
        for vehicle in dict.fromkeys(
            (None, self.scope if is_simulated(self.scope or "") else None)
        ):
            raised = TripFilter(vehicle, dismissed=False)
            question = m.AskTrips(filter=raised, limit=_MOST_ALARMS, newest_first=True)
            alarms += self._requester.cached(question) or []
        waiting = self._requester.cached(m.AskTotals(filter=self._unconfirmed(self.scope)))
        return {
            "alarms": alarms,
            "unconfirmed": waiting.trips if waiting else 0,
            "scope": self.scope or "",
        }

    async def history(self) -> dict[str, Any]:
        chosen = self._filter()
        totals = await self._requester.recent(m.AskTotals(filter=chosen))
        pages = paging(totals.trips if totals else 0, self._route)
        offset = pages["page"] * ROWS
        question = m.AskTrips(filter=chosen, limit=ROWS, offset=offset, newest_first=True)
        trips = await self._requester.recent(question) if totals else None
        events = [column for column in journal_columns() if column.total == "per_100km"]
        content: dict[str, Any] = {"totals": totals, "trips": trips, "event_columns": events}
        return content | pages | await self._choices()

    async def trip(self) -> dict[str, Any]:
        question = m.AskTrip(vehicle=self._route.vehicle, trip=self._route.trip)
        if (record := await self._requester.recent(question)) is None:
            return {"refusal": self._requester.refusal(question)}
        return {
            "entry": record.entry,
            "sections": past_trip_page(record).sections(),
            "labelling": {
                n: app.label_values for n, app in app_classes().items() if app.label_values
            },
            "drivers": await self._requester.recent(m.AskDrivers(vehicle=record.entry.vehicle)),
        }

    async def inbox(self) -> dict[str, Any]:
        """One vehicle at a time, since drivers are told apart only within a vehicle."""
        ask, route = self._requester.recent, self._route
        waiting = self._unconfirmed(self.scope)
        trips = await ask(m.AskTrips(filter=waiting, limit=MOST_IN_INBOX, newest_first=True))
        if not trips:
            return {"piles": trips}
        vehicles = list(dict.fromkeys(trip.vehicle for trip in trips))
        vehicle = self.scope if self.scope in vehicles else vehicles[0]
        trips = [trip for trip in trips if trip.vehicle == vehicle and not trip.under_way]
        question = m.AskGroups(vehicle=vehicle, drivers=route.people or None)
        needs_groups = any(not (trip.inferred or trip.alarm) for trip in trips)
        found = await ask(question) if needs_groups else None
        refusal = needs_groups and self._requester.refusal(question)
        is_grouping = needs_groups and not (found or refusal)
        return {
            "vehicle": vehicle,
            "other_vehicles": [name for name in vehicles if name != vehicle],
            "piles": [] if is_grouping else sort_into_piles(trips, found.groups if found else ()),
            "is_grouping": is_grouping,
            "found": found,
            "refusal": refusal,
            "drivers": await ask(m.AskDrivers(vehicle=vehicle)),
        }

    async def scorecards(self) -> dict[str, Any]:
        route = self._route
        cards = await self._requester.recent(m.AskScorecards(filter=self._filter(), by=route.by))

        def trips_link(kind: str, name: str | None) -> str:
            return route.anchor(
                view="history", **({kind: name} if name else {"show": "unconfirmed"})
            )

        sections = cards and cards.vehicles and scorecard_report(cards, trips_link).sections()
        return {"cards": cards, "sections": sections} | await self._choices()

    def _filter(self) -> TripFilter:
        route = self._route
        return TripFilter(
            self.scope,
            route.driver or None,
            route.since,
            route.until,
            alarm=route.show == "alarms" or None,
            confirmed={"confirmed": True, "unconfirmed": False}.get(route.show),
        )

    @staticmethod
    def _unconfirmed(vehicle: str | None) -> TripFilter:
        return TripFilter(vehicle, confirmed=False, judged=True)

    async def _choices(self) -> dict[str, Any]:
        """What the filters offer."""
        drivers = await self._requester.recent(m.AskDrivers(vehicle=self.scope or "")) or []
        vehicles = await self._requester.recent(m.AskVehicles()) or []
        return {
            "is_filtered": self._filter() != TripFilter(self.scope),
            "default_scope": self._default_scope,
            "driver_names": sorted({self._route.driver, *(each.name for each in drivers)} - {""}),
            "vehicle_names": sorted(
                {self._route.vehicle, *vehicles} - {"", self._default_scope or ""}
            ),
        }
