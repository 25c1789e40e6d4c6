"""An instance's HTTP port: metrics for Prometheus, and health for a container's runtime."""

import argparse
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT")
    return host, int(port)


def serve_probes(host: str, port: int, checks: Mapping[str, Callable[[], bool]]) -> str:
    """Answer each check's path with 200 or 503, and others with the metrics. Returns their URL."""
    metrics = make_wsgi_app()

    def answer(request: dict[str, Any], start: StartResponse) -> Iterable[bytes]:
        if check := checks.get(request["PATH_INFO"]):
            start("200 OK" if check() else "503 Service Unavailable", [])
            return []
        page: Iterable[bytes] = metrics(request, start)
        return page

    server = make_server(host, port, answer, ThreadingWSGIServer, _Quiet)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    name = socket.gethostname() if host == "0.0.0.0" else host
    return f"http://{name}:{server.server_port}/metrics"
