"""The views, as HTML. One is made only when a browser asks for it."""

import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import jinja2
from markupsafe import Markup
from msgspec.structs import replace

from driveprint.apps.registry import load_apps
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint.reports.history import TripHistory, alerts_in
from driveprint.reports.templates import templates
from driveprint.reports.units import day_and_time, distance, duration
from driveprint_dashboard.bus_requests import Requester
from driveprint_dashboard.car import ROAD_S, CarView
from driveprint_dashboard.fleet import Fleet, Vehicle
from driveprint_dashboard.health import HealthMonitor
from driveprint_dashboard.journal_views import JournalViews
from driveprint_dashboard.routes import ROWS, Route, View, anchor, paging
from driveprint_proto.messages import AskDrivers, AskStatus, Configure

_MOVING_MS, _RESTING_MS = 150, 600
_REDRAW_S = 0.5


@dataclass(frozen=True)
class Views:
    fleet: Fleet
    health: HealthMonitor
    requester: Requester
    first_view: View = "car"
    _drawn: WeakKeyDictionary[TripHistory, tuple[float, dict[str, str]]] = field(
        default_factory=WeakKeyDictionary
    )

    def vehicle_name(self, route: Route) -> str:
        return route.vehicle or (self.fleet.default.name if self.fleet.default else DEFAULT_VEHICLE)

    async def render(self, route: Route) -> str:
        self.fleet.visit()
        route = replace(route, view=route.view or self.first_view)
        name = self.vehicle_name(route)
        journal = JournalViews(self.requester, route, self.vehicle_name(Route()))
        frame = journal.frame()
        match route.view:
            case "car":
                content = await self._car(self.fleet.show(name))
            case "history":
                content = await journal.history()
            case "trip":
                content = await journal.trip()
            case "inbox":
                content = await journal.inbox()
            case "scorecards":
                content = await journal.scorecards()
            case "drivers":
                name, content = await self._drivers(name, route)
            case "system":
                content = await self._system()
            case _:
                content = self._vehicles(route)
        return template(str(route.view)).render(
            {"refresh_ms": _RESTING_MS} | frame | content,
            route=route,
            vehicle_name=name,
            simulated=is_simulated(name),
            vehicle_count=len(self.fleet.vehicles),
        )

    async def _car(self, vehicle: Vehicle) -> dict[str, Any]:
        source, driving = self.health.source(), self.fleet.is_driving(vehicle)
        plays_it = source.get("vehicle", vehicle.name) == vehicle.name and not vehicle.live
        return {
            "car": vehicle.history and CarView(vehicle.history),
            "charts": vehicle.history and self._charts(vehicle.history),
            "vehicle": vehicle,
            "drivers": self.requester.cached(AskDrivers(vehicle=vehicle.name)) or [],
            "driving": driving,
            "source": source if plays_it else {},
            "refresh_ms": _MOVING_MS if driving else _RESTING_MS,
            "road_s": ROAD_S,
        }

    def _charts(self, history: TripHistory) -> dict[str, str]:
        """By app, and the overview under "". They are slow to draw, so they are reused briefly."""
        now = time.monotonic()
        if history not in self._drawn or now - self._drawn[history][0] > _REDRAW_S:
            draw = vars(template("look").module)["timeline"]
            drawn = {"": draw(history.overview(), "Speed, driving state and alerts over time")}
            for name, app in history.apps.items():
                # A card with a form for labels is large, and has room for charts beside meters.
                shown = (c for c in app.charts if c.live == "chart" or app.label_values)
                live = ((history.timeline(name, chart), chart) for chart in shown)
                drawn[name] = Markup().join(draw(t, c.caption) for t, c in live if not t.is_empty)
            self._drawn[history] = now, drawn
        return self._drawn[history][1]

    async def _drivers(self, vehicle: str, route: Route) -> tuple[str, dict[str, Any]]:
        """With no vehicle chosen or heard, the first one in which somebody is enrolled."""
        everywhere = sorted({d.vehicle for d in await self.requester.recent(AskDrivers()) or []})
        if everywhere and not (route.vehicle or self.fleet.default or vehicle in everywhere):
            vehicle = everywhere[0]
        return vehicle, {
            "other_vehicles": [name for name in everywhere if name != vehicle][:ROWS],
            "drivers": await self.requester.recent(AskDrivers(vehicle=vehicle)),
            "identity": await self.requester.recent(Configure(vehicle=vehicle, app="identity")),
        }

    async def _system(self) -> dict[str, Any]:
        supervised = await self.requester.recent(AskStatus())
        instances = self.health.instances(supervised or ())
        return {
            "services": [health for health in instances if health.service != "accelerator"],
            "cores": [health for health in instances if health.service == "accelerator"],
            "supervised": supervised is not None,
        }

    def _vehicles(self, route: Route) -> dict[str, Any]:
        search = route.search.casefold()
        names = sorted(name for name in self.fleet.vehicles if search in name.casefold())
        page, apps = paging(len(names), route), load_apps()
        rows = []
        for name in names[page["page"] * ROWS :][:ROWS]:
            vehicle = self.fleet.vehicles[name]
            self.fleet.follow_decisions(vehicle)
            latest = vehicle.latest
            words = [app.describe(latest[app.name]) if app.name in latest else "" for app in apps]
            alarm = any(alerts_in(app, latest[app.name]) for app in apps if app.name in latest)
            rows.append((name, self.fleet.is_driving(vehicle), alarm, words))
        return {**page, "rows": rows, "apps": [app.name for app in apps]}


@cache
def _environment() -> jinja2.Environment:
    environment = templates("driveprint_dashboard")
    environment.globals.update(anchor=anchor, is_simulated=is_simulated, zip=zip)
    environment.filters.update(day_and_time=day_and_time, distance=distance, duration=duration)
    return environment


def template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.html")
