"""The four views, as HTML. One is made only when a browser asks for it."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

import jinja2
import msgspec
from markupsafe import Markup

from driveprint.apps.registry import load_apps
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint.reports.history import TripHistory, alerts_in
from driveprint.reports.templates import templates
from driveprint_dashboard.bus_requests import Requester
from driveprint_dashboard.car import ROAD_S, CarView
from driveprint_dashboard.fleet import Fleet, Vehicle
from driveprint_dashboard.health import HealthMonitor
from driveprint_proto.messages import AskDrivers, AskStatus, AskTrips, Configure

ROWS = 25
_MOVING_MS, _RESTING_MS = 150, 600
_REDRAW_S = 0.5


class Route(msgspec.Struct, frozen=True):
    """What a browser shows: the part of its address after the #."""

    view: Literal["car", "drivers", "system", "vehicles"] = "car"
    vehicle: str = ""
    search: str = ""
    page: int = 0


@dataclass(frozen=True)
class Views:
    fleet: Fleet
    health: HealthMonitor
    requester: Requester
    _drawn: WeakKeyDictionary[TripHistory, tuple[float, dict[str, str]]] = field(
        default_factory=WeakKeyDictionary
    )

    def vehicle_name(self, route: Route) -> str:
        return route.vehicle or (self.fleet.default.name if self.fleet.default else DEFAULT_VEHICLE)

    async def render(self, route: Route) -> str:
        self.fleet.visit()
        name = self.vehicle_name(route)
        match route.view:
            case "car":
                content = await self._car(self.fleet.show(name))
            case "drivers":
                content = await self._drivers(name, route)
            case "system":
                content = await self._system()
            case "vehicles":
                content = self._vehicles(route)
        return template(route.view).render(
            {"refresh_ms": _RESTING_MS} | content,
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
                live = ((history.timeline(name, c), c) for c in app.charts if c.live == "chart")
                drawn[name] = Markup().join(draw(t, c.caption) for t, c in live if not t.is_empty)
            self._drawn[history] = now, drawn
        return self._drawn[history][1]

    async def _drivers(self, vehicle: str, route: Route) -> dict[str, Any]:
        trips = await self.requester.recent(AskTrips(vehicle=vehicle))
        everywhere = await self.requester.recent(AskDrivers()) or []
        return {
            "other_vehicles": sorted({driver.vehicle for driver in everywhere} - {vehicle})[:ROWS],
            "drivers": await self.requester.recent(AskDrivers(vehicle=vehicle)),
            "identity": await self.requester.recent(Configure(vehicle=vehicle, app="identity")),
            **_page_of((trips or [])[::-1], route),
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
        page, apps = _page_of(names, route), load_apps()
        rows = []
        for name in page["rows"]:
            vehicle = self.fleet.vehicles[name]
            self.fleet.follow_decisions(vehicle)
            latest = vehicle.latest
            words = [app.describe(latest[app.name]) if app.name in latest else "" for app in apps]
            alarm = any(alerts_in(app, latest[app.name]) for app in apps if app.name in latest)
            rows.append((name, is_simulated(name), self.fleet.is_driving(vehicle), alarm, words))
        return page | {"rows": rows, "apps": [app.name for app in apps]}


def template(name: str) -> jinja2.Template:
    return templates("driveprint_dashboard").get_template(f"{name}.html")


def _page_of(rows: list[Any], route: Route) -> dict[str, Any]:
    last = max(len(rows) - 1, 0) // ROWS
    page = min(max(route.page, 0), last)
    return {"rows": rows[page * ROWS : (page + 1) * ROWS], "page": page, "last_page": last}
