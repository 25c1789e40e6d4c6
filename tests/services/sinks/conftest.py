"""Real peers on loopback: Mosquitto, a subscriber and a webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import driveprint
from driveprint_proto.mqtt import MqttAddress


class Subscriber:
    """Its session outlasts a restart of the broker, as does one that must miss nothing."""

    def __init__(self, url, name, wait_for):
        address, self.messages, subscribed = MqttAddress.parse(url), [], []
        self.client = address.client(name)
        self.client._clean_session = False
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        self.client.connect_async(address.host, address.port)
        self.client.loop_start()
        wait_for(lambda: subscribed)

    def payloads(self, topic):
        return [each.payload.decode() for each in list(self.messages) if each.topic == topic]

    def events(self, kind, topic="driveprint/default/event"):
        return [event for event in map(json.loads, self.payloads(topic)) if event["kind"] == kind]

    def state(self, vehicle="default"):
        return json.loads(["", *self.payloads(f"driveprint/{vehicle}/state")][-1] or "{}")


@pytest.fixture
def subscribe(wait_for):
    subscribers = []

    def start(url):
        subscribers.append(Subscriber(url, f"test-{len(subscribers)}", wait_for))
        return subscribers[-1]

    yield start
    for each in subscribers:
        each.client.disconnect()
        each.client.loop_stop()


@pytest.fixture
def webhook():
    """It answers with `status`, and keeps in `taken` what it has accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status
            (server.taken if status == 200 else server.refused).append(body)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.taken, server.refused = 200, [], []
    server.url = f"json://127.0.0.1:{server.server_port}/hook-s3cret"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def armed(made_up_log):
    """Anna is enrolled and the alarm is armed. Gives a stranger's trip, and one of hers."""
    driveprint.enroll("Anna", *(made_up_log(f"{k}.csv", trip=k, seconds=600) for k in range(4)))
    driveprint.alarm(True)
    stranger = made_up_log("stranger.csv", 5, trip=9, seconds=1200)
    return stranger, made_up_log("anna.csv", trip=8, seconds=900)
