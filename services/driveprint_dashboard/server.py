"""The web server, on one thread with the bus.

Browsers ask for a view again once they have drawn the last. Nothing is ever queued for them, so a
slow or closed one costs nothing.
"""

import asyncio
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.typedefs import Handler

from driveprint.errors import DriveprintError
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint_dashboard.actions import parse_action
from driveprint_dashboard.bus_requests import Requester
from driveprint_dashboard.fleet import Fleet
from driveprint_dashboard.guard import Guard
from driveprint_dashboard.health import HealthMonitor
from driveprint_dashboard.listener import Listener
from driveprint_dashboard.routes import Route, View
from driveprint_dashboard.uploads import TOO_LARGE, read_upload
from driveprint_dashboard.views import Views, template
from driveprint_proto.messages import MAX_UPLOAD_BYTES
from driveprint_proto.service import Service

_VISITED_TURN_S, _IDLE_TURN_S = 0.05, 0.1
# Forgetting rewrites the store, and a long recording takes a while to read.
_ACTION_TIMEOUT_S = 60.0


def serve(service: Service, fleet: Fleet, listener: Listener, first_view: View) -> None:
    views = Views(fleet, HealthMonitor(service), Requester(service), first_view)
    service.join()
    asyncio.run(_run(service, views, listener))


async def _run(service: Service, views: Views, listener: Listener) -> None:
    # No access log: it would hold the token.
    runner = web.AppRunner(
        _Server(views, Guard(listener)).app, access_log=None, shutdown_timeout=0.1
    )
    await runner.setup()
    await web.SockSite(runner, listener.socket).start()
    fleet = views.fleet
    try:
        while True:
            service.poll(0)
            fleet.update_subscriptions(paused=bool(views.health.source().get("paused")))
            turn_s = _VISITED_TURN_S if fleet.is_visited else _IDLE_TURN_S
            await asyncio.sleep(0 if fleet.has_backlog else turn_s)
    finally:
        await runner.cleanup()


@web.middleware
async def _errors_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except DriveprintError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


class _Server:
    def __init__(self, views: Views, guard: Guard) -> None:
        self._views = views
        self._guard = guard
        self.app = web.Application(
            middlewares=[guard.admit, _errors_as_text], client_max_size=MAX_UPLOAD_BYTES
        )
        self.app.on_response_prepare.append(guard.add_security_headers)
        self.app.router.add_get("/", self._page)
        self.app.router.add_get("/view", self._view)
        self.app.router.add_post("/act", self._act)
        self.app.router.add_post("/upload", self._upload)

    async def _page(self, _: web.Request) -> web.Response:
        """With its styles, script and first view, so that one request paints it."""
        html = template("shell").render(
            view=await self._views.render(Route()),
            guard=self._guard,
            upload_bytes=MAX_UPLOAD_BYTES,
            too_large=TOO_LARGE,
        )
        return web.Response(text=html, content_type="text/html")

    async def _view(self, request: web.Request) -> web.Response:
        html = await self._views.render(Route.parse(request.query))
        return web.Response(text=html, content_type="text/html")

    async def _act(self, request: web.Request) -> web.Response:
        fields = parse_qsl((await request.read()).decode(errors="replace"), True)
        form = {**dict(fields), "trips": [value for name, value in fields if name == "trips"]}
        action, bus_request = parse_action(form)
        result = await self._views.requester.change(bus_request, _ACTION_TIMEOUT_S)
        return web.json_response({"text": action.outcome(result)})

    async def _upload(self, request: web.Request) -> web.Response:
        # A real recording never meets the virtual car's models.
        shown = self._views.vehicle_name(Route.parse(request.query))
        play = await read_upload(request, DEFAULT_VEHICLE if is_simulated(shown) else shown)
        self._views.fleet.show(play.vehicle)
        await self._views.requester.change(play, _ACTION_TIMEOUT_S)
        return web.json_response({"text": f"Playing {play.name}.", "vehicle": play.vehicle})
