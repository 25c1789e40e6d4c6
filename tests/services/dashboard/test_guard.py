import hashlib
import re

import pytest

from driveprint_dashboard.guard import BOOT_HEADER, KEY_HEADER
from driveprint_proto.messages import MAX_UPLOAD_BYTES
from driveprint_proto.topics import pack

ROUTES = [("GET", "/"), ("GET", "/view"), ("POST", "/act"), ("POST", "/upload"), ("GET", "/other")]
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.mark.parametrize(("method", "path"), ROUTES)
@pytest.mark.parametrize("headers", [{}, WEBSOCKET, {KEY_HEADER: "0" * 64}, {KEY_HEADER: "é"}])
def test_a_request_without_the_token_is_refused(site, method, path, headers):
    response = site.request(path, method=method, headers=headers, token=False)
    assert response.status == 403
    assert "driveprint status" in response.text


@pytest.mark.parametrize("token", ["", "0" * 32, "Zoë"])
def test_a_wrong_token_is_refused(site, token):
    assert site.request(f"/?token={token.replace('ë', '%C3%AB')}&", token=False).status == 403


@pytest.mark.parametrize(("method", "path"), ROUTES)
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example:8080"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.example", **WEBSOCKET},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(site, method, path, headers):
    assert site.request(path, method=method, headers=headers).status == 403


@pytest.mark.parametrize("host", ["127.0.0.1:9000", "localhost:8080", "[::1]:8080", "LOCALHOST"])
def test_a_port_published_under_another_number_is_admitted(site, host):
    assert site.request("/", headers={"Host": host, "Origin": f"http://{host}"}).status == 200


def test_the_page_may_load_nothing_and_leaves_no_cookie(site):
    response = site.request("/")
    assert response.getheader("Content-Security-Policy").startswith("default-src 'none'")
    assert response.getheader("Cache-Control") == "no-store"
    assert response.getheader("Set-Cookie") is None


def test_the_link_is_for_its_owner_alone_and_never_in_a_heartbeat(site):
    assert (site.home / "dashboard-link").stat().st_mode & 0o077 == 0
    assert site.link.hostname == "127.0.0.1"
    beat = site.until(lambda: site.roster.alive().get("dashboard"))
    assert site.link.query.removeprefix("token=").encode() not in pack(beat)


def test_an_upload_past_the_limit_is_refused_before_it_is_read(site):
    headers = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    response = site.request("/upload", method="POST", headers=headers)
    assert response.status == 413
    assert "48 MB" in response.text


def test_a_restart_keeps_the_link_but_not_the_key(site):
    link, key = site.link, re.search(r'data-key="(\w+)"', site.request("/").text)[1]
    assert site.request("/view", headers={KEY_HEADER: key}, token=False).status == 200
    site.dashboard.kill()
    site.dashboard.wait()
    site.start_dashboard()
    assert site.link == link
    refusal = site.request("/view", headers={KEY_HEADER: key}, token=False)
    assert refusal.status == 403
    secret = link.query.removeprefix("token=") + refusal.getheader(BOOT_HEADER)
    key = hashlib.sha256(secret.encode()).hexdigest()
    assert site.request("/view", headers={KEY_HEADER: key}, token=False).status == 200
