"""The HTTP server for phones, on its own thread. It logs nothing, as requests hold positions."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable

from aiohttp import web

from driveprint.errors import DriveprintError
from driveprint_ingest.sources.phone_tokens import PhoneTokens
from driveprint_ingest.sources.phone_uploads import (
    Upload,
    UploadError,
    sensor_logger_upload,
    torque_upload,
)

MAX_BODY_BYTES = 4 << 20
# Torque describes every parameter that it logs in one long address.
MAX_LINE_BYTES = 64 << 10
_BODY_TIMEOUT_S = 60

Admit = Callable[[str, int], bool]
"""Whether a vehicle may upload so many more bytes now."""


def serve(
    listener: socket.socket,
    tokens: PhoneTokens,
    admit: Admit,
    take: Callable[[str, Upload], bool],
    count: Callable[[str], None],
) -> Callable[[], None]:
    """Start serving, and return what stops it. `count` is told each request's outcome."""

    def answer(outcome: str, status: int, text: str) -> web.Response:
        count(outcome)
        return web.Response(
            status=status, text=text, headers={"Retry-After": "5"} if status == 429 else None
        )

    async def handle(request: web.BaseRequest) -> web.Response:
        try:
            vehicle = tokens.vehicle_of(request.path.strip("/"))
        except DriveprintError:
            vehicle = None  # A damaged list admits nobody.
        if vehicle is None:
            return answer("unknown_token", 403, "this address is wrong, or was revoked")
        if request.method not in ("GET", "POST"):
            return answer("malformed", 405, "use GET or POST")
        if (size := request.content_length or 0) > MAX_BODY_BYTES:
            return answer("too_large", 413, "too large; choose a shorter batch period")
        if not admit(vehicle, size):
            return answer("too_fast", 429, "too many uploads; try again shortly")
        try:
            body = await asyncio.wait_for(request.read(), _BODY_TIMEOUT_S)
            upload = sensor_logger_upload(body) if body else torque_upload(request.query)
        except web.HTTPRequestEntityTooLarge:
            return answer("too_large", 413, "too large; choose a shorter batch period")
        except UploadError as error:
            return answer("malformed", 400, str(error))
        if upload.readings and not take(vehicle, upload):
            return answer("too_fast", 429, "too much is waiting; try again shortly")
        return answer("accepted", 200, "OK!")  # Torque looks for exactly this.

    async def run() -> None:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_route("*", "/{token:.*}", handle)
        silent = logging.Logger(__name__, logging.CRITICAL + 1)
        runner = web.AppRunner(app, access_log=None, logger=silent, max_line_size=MAX_LINE_BYTES)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await stopped.wait()
        await runner.cleanup()

    def stop() -> None:
        loop.call_soon_threadsafe(stopped.set)
        thread.join(1)

    loop, stopped = asyncio.new_event_loop(), asyncio.Event()
    thread = threading.Thread(
        target=lambda: (loop.run_until_complete(run()), loop.close()), daemon=True
    )
    thread.start()
    return stop
