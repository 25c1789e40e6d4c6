"""The four views, as HTML. One is made only when a browser asks for it."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

import jinja2
import msgspec

from driveprint.apps.registry import load_apps
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint.reports import look
from driveprint.reports.history import TripHistory
from driveprint.reports.templates import templates
from driveprint_dashboard.asking import Asker
from driveprint_dashboard.car import ROAD_S, Car
from driveprint_dashboard.fleet import Fleet, Vehicle
from driveprint_dashboard.health import Vitals
from driveprint_proto.messages import AskDrivers, AskStatus, AskTrips, Configure

ROWS = 25
_MOVING_MS, _RESTING_MS = 150, 600
_REDRAW_S = 0.5


class Place(msgspec.Struct, frozen=True):
    """What a browser shows: the part of its address after the #."""

    view: Literal["car", "drivers", "system", "vehicles"] = "car"
    vehicle: str = ""
    search: str = ""
    page: int = 0


@dataclass(frozen=True)
class Views:
    fleet: Fleet
    vitals: Vitals
    asker: Asker
    _drawn: WeakKeyDictionary[TripHistory, tuple[float, dict[str, str]]] = field(
        default_factory=WeakKeyDictionary
    )

    def vehicle_name(self, place: Place) -> str:
        return place.vehicle or (self.fleet.front.name if self.fleet.front else DEFAULT_VEHICLE)

    async def render(self, place: Place) -> str:
        self.fleet.visit()
        name = self.vehicle_name(place)
        match place.view:
            case "car":
                content = await self._car(self.fleet.show(name))
            case "drivers":
                content = await self._drivers(name, place)
            case "system":
                content = await self._system()
            case "vehicles":
                content = self._vehicles(place)
        return template(place.view).render(
            {"refresh_ms": _RESTING_MS} | content,
            place=place,
            vehicle_name=name,
            simulated=is_simulated(name),
            vehicle_count=len(self.fleet.vehicles),
        )

    async def _car(self, vehicle: Vehicle) -> dict[str, Any]:
        source, driving = self.vitals.source(), self.fleet.is_driving(vehicle)
        plays_it = source.get("vehicle", vehicle.name) == vehicle.name and not vehicle.live
        return {
            "car": vehicle.history and Car(vehicle.history),
            "charts": vehicle.history and self._charts(vehicle.history),
            "vehicle": vehicle,
            "driving": driving,
            "source": source if plays_it else {},
            "refresh_ms": _MOVING_MS if driving else _RESTING_MS,
            "road_s": ROAD_S,
            "state_colours": look.STATES,
        }

    def _charts(self, history: TripHistory) -> dict[str, str]:
        """They cost more than the rest of the view, and change too slowly to be drawn as often."""
        now = time.monotonic()
        if history not in self._drawn or now - self._drawn[history][0] > _REDRAW_S:
            draw = vars(template("look").module)["timeline"]
            charts = {
                "evidence": (history.evidence(), "The evidence for each driver over time"),
                "states": (history.states(), "The driving state over time"),
                "overview": (history.overview(), "Speed, driving state and alerts over time"),
            }
            drawn = {
                name: draw(chart, label)
                for name, (chart, label) in charts.items()
                if chart.lines or chart.ribbons
            }
            self._drawn[history] = now, drawn
        return self._drawn[history][1]

    async def _drivers(self, vehicle: str, place: Place) -> dict[str, Any]:
        trips = await self.asker.recent(AskTrips(vehicle=vehicle))
        everywhere = await self.asker.recent(AskDrivers()) or []
        return {
            "other_vehicles": sorted({driver.vehicle for driver in everywhere} - {vehicle})[:ROWS],
            "drivers": await self.asker.recent(AskDrivers(vehicle=vehicle)),
            "identity": await self.asker.recent(Configure(vehicle=vehicle, app="identity")),
            **_page_of((trips or [])[::-1], place),
        }

    async def _system(self) -> dict[str, Any]:
        supervised = await self.asker.recent(AskStatus())
        instances = self.vitals.instances(supervised or ())
        return {
            "services": [health for health in instances if health.service != "accelerator"],
            "cores": [health for health in instances if health.service == "accelerator"],
            "supervised": supervised is not None,
        }

    def _vehicles(self, place: Place) -> dict[str, Any]:
        search = place.search.casefold()
        names = sorted(name for name in self.fleet.vehicles if search in name.casefold())
        page, apps = _page_of(names, place), load_apps()
        rows = []
        for name in page["rows"]:
            vehicle = self.fleet.vehicles[name]
            self.fleet.glance_at(vehicle)
            latest = vehicle.latest
            words = [app.describe(latest[app.name]) if app.name in latest else "" for app in apps]
            alarm = latest.get("identity", {}).get("alarm") or latest.get("state", {}).get("alert")
            rows.append((name, is_simulated(name), self.fleet.is_driving(vehicle), alarm, words))
        return page | {"rows": rows, "apps": [app.name for app in apps]}


def template(name: str) -> jinja2.Template:
    return templates("driveprint_dashboard").get_template(f"{name}.html")


def _page_of(rows: list[Any], place: Place) -> dict[str, Any]:
    last = max(len(rows) - 1, 0) // ROWS
    page = min(max(place.page, 0), last)
    return {"rows": rows[page * ROWS : (page + 1) * ROWS], "page": page, "last_page": last}
