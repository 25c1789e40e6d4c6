"""Refuses every request that lacks the link's token, or comes from another site.

There is no cookie, since a browser would send it to every other port of this machine too.
"""

import hashlib
import hmac
import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

from driveprint_dashboard.listener import LOOPBACK, Listener

KEY_HEADER, BOOT_HEADER = "X-Driveprint-Key", "X-Driveprint-Boot"
_PORT = re.compile(r":\d+$")


class Guard:
    """An open page sends not the token but a key, made from it and good for this boot alone.

    While the dashboard is down, another user could take its port and be sent whatever the page
    sends.
    """

    def __init__(self, listener: Listener) -> None:
        # Any port will do: a container's or a tunnel's differs from the one that is bound here.
        self._hosts = {listener.host, LOOPBACK, "localhost", "[::1]"}
        self._token = listener.token
        self._boot = secrets.token_hex(16)
        self.key = hashlib.sha256(f"{listener.token}{self._boot}".encode()).hexdigest()
        self.nonce = secrets.token_hex(16)

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if _PORT.sub("", host) not in self._hosts:
            raise web.HTTPForbidden(text="Refused: this is not the dashboard's address.")
        if request.headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
            raise web.HTTPForbidden(text="Refused: the request comes from another site.")
        by_token = _same(request.query.get("token", ""), self._token)
        if not (by_token or _same(request.headers.get(KEY_HEADER, ""), self.key)):
            raise web.HTTPForbidden(
                text="Refused: open the whole link, which `driveprint status` prints.",
                headers={BOOT_HEADER: self._boot},
            )
        return await handler(request)

    async def add_security_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        policy = (
            f"default-src 'none'; script-src 'nonce-{self.nonce}'; style-src 'unsafe-inline'; "
            "img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; "
            "frame-ancestors 'none'"
        )
        response.headers["Content-Security-Policy"] = policy
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "strict-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)
