"""Publishes each event, and each vehicle's retained state, to an MQTT broker."""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import msgspec

from driveprint.errors import DriveprintError
from driveprint.events import Event
from driveprint.store.store import Store
from driveprint_proto.address import Address
from driveprint_proto.mqtt import MqttAddress
from driveprint_sinks import home_assistant
from driveprint_sinks.sink import DeliveryError, Sink

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

    from driveprint_sinks.vehicles import Vehicles

_ANSWER_WITHIN_S = 10
_KEEPALIVE_S = 30
_REFRESH_S = 1
_YES, _NO = ("on", "true", "yes", "1"), ("off", "false", "no", "0")


class MqttPublisher(Sink):
    """The connection is served on the sink's own thread, and made anew after any failure."""

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--mqtt",
            metavar="URL",
            help="publish to mqtt[s]://USER:PASSWORD@HOST, for Home Assistant",
        )
        parser.add_argument(
            "--mqtt-commands",
            action="store_true",
            help="let that broker's clients arm the alarm and name the driver",
        )

    @classmethod
    def configured(cls, options: argparse.Namespace) -> list[Self]:
        if options.mqtt_commands and not options.mqtt:
            raise DriveprintError("--mqtt-commands is for --mqtt; give that too")
        return [cls(MqttAddress.parse(options.mqtt), options.mqtt_commands)] if options.mqtt else []

    def __init__(self, address: MqttAddress, commands: bool) -> None:
        address.client()  # A certificate that cannot be read is refused at the start.
        self._address = address
        self._takes_commands = commands
        self._prefix = address.prefix or "driveprint"
        self._status_topic = f"{self._prefix}/status"
        self._vehicles: Vehicles | None = None
        self._client: Client | None = None
        self._retained: dict[str, bytes] = {}
        self._heard: list[MQTTMessage] = []
        self._refresh_at = 0.0

    def attach(self, store: Store, bus: Address) -> None:
        from driveprint_sinks.vehicles import Vehicles

        self._vehicles = Vehicles(store, bus)

    def deliver(self, event: Event) -> None:
        self._refresh([event.vehicle] if event.vehicle else [])
        self._publish(f"{self._topic(event.vehicle)}/event", msgspec.json.encode(event))

    def wait(self, seconds: float) -> None:
        self._serve(self._connected(), seconds)
        vehicles = self._vehicles
        if vehicles is None or not (self._heard or time.monotonic() >= self._refresh_at):
            return
        names, heard, self._heard = vehicles.names(), self._heard, []
        by_topic = {self._topic(name): name for name in names}
        replies = [*self._obey(vehicles, by_topic, heard), *vehicles.confirm_expected_drivers()]
        self._refresh(names)
        for vehicle, reply in replies:
            self._publish(f"{self._topic(vehicle)}/reply", reply.encode())
        # Also what an earlier run left on the broker, since that may name somebody forgotten.
        for state in {*self._retained, *(message.topic for message in heard if message.retain)}:
            topic, _, last = state.rpartition("/")
            if last == "state" and topic not in by_topic and self._retained.get(state) != b"":
                for name in (*home_assistant.discovery("", topic, "", (), commands=False), state):
                    self._retain(name, b"")
        self._refresh_at = time.monotonic() + _REFRESH_S

    def close(self) -> None:
        if self._client:
            with suppress(DeliveryError):
                if self._vehicles:
                    self._publish(self._status_topic, b"offline", retain=True)
                self._client.disconnect()

    def _topic(self, vehicle: str) -> str:
        """Percent-encoded, so that no name can be a wildcard or another vehicle's level."""
        return f"{self._prefix}/{quote(vehicle, safe='')}" if vehicle else self._prefix

    def _refresh(self, names: list[str]) -> None:
        """Publish whichever retained messages differ from those sent on this connection."""
        self._connected()
        if self._vehicles is None:
            return
        for vehicle in names:
            topic, drivers = self._topic(vehicle), self._vehicles.drivers(vehicle)
            wanted = home_assistant.discovery(
                vehicle, topic, self._status_topic, drivers, commands=self._takes_commands
            )
            wanted[f"{topic}/state"] = self._vehicles.state(vehicle)
            for name, value in wanted.items():
                self._retain(name, b"" if value is None else msgspec.json.encode(value))
        self._retain(self._status_topic, b"online")

    def _retain(self, topic: str, payload: bytes) -> None:
        if self._retained.get(topic) != payload:
            self._publish(topic, payload, retain=True)
            self._retained[topic] = payload

    def _obey(
        self, vehicles: "Vehicles", by_topic: Mapping[str, str], heard: list["MQTTMessage"]
    ) -> Iterator[tuple[str, str]]:
        """Carry out the commands among the messages, and give each one's vehicle and reply."""
        for command in (message for message in heard if message.topic.endswith("/set")):
            topic, subject, _ = command.topic.rsplit("/", 2)
            if (vehicle := by_topic.get(topic)) is None:
                continue
            text = command.payload[:1024].decode(errors="replace").strip()
            try:
                if command.retain:
                    # It would be obeyed again at each connection, whoever is driving then.
                    raise DriveprintError("a retained command is not obeyed; send it unretained")
                if subject == "driver":
                    yield vehicle, vehicles.expect_driver(vehicle, text)
                elif text.lower() not in (*_YES, *_NO):
                    raise DriveprintError("send ON to arm the alarm, or OFF to disarm it")
                else:
                    yield vehicle, vehicles.arm(vehicle, armed=text.lower() in _YES)
            except DriveprintError as error:
                yield vehicle, f"Refused: {error}"

    def _connected(self) -> "Client":
        if self._client:
            return self._client
        client, answers = self._address.client(), list[Any]()
        client.on_connect = lambda _client, _data, _flags, answer, _more: answers.append(answer)
        client.on_message = lambda _client, _data, message: self._heard.append(message)
        if self._vehicles:
            client.will_set(self._status_topic, b"offline", qos=1, retain=True)
        try:
            client.connect(self._address.host, self._address.port, _KEEPALIVE_S)
        except OSError as error:
            raise self._failure(error.strerror or str(error)) from None
        try:
            self._await(client, lambda: bool(answers))
        except DeliveryError:
            if not answers:
                raise
        if answers[0].is_failure:
            raise self._failure(f"it refused the connection ({answers[0]})")
        if self._vehicles:
            topics = ["state", *(("armed/set", "driver/set") if self._takes_commands else ())]
            client.subscribe([(f"{self._prefix}/+/{topic}", 1) for topic in topics])
        # The broker may have restarted without its retained messages.
        self._client, self._retained, self._refresh_at = client, {}, 0.0
        return client

    def _publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        client, answers = self._connected(), list[Any]()
        client.on_publish = lambda _client, _data, _number, answer, _more: answers.append(answer)
        client.publish(topic, payload, qos=1, retain=retain)
        self._await(client, lambda: bool(answers))

    def _await(self, client: "Client", is_answered: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _ANSWER_WITHIN_S
        while not is_answered():
            if time.monotonic() > deadline:
                raise self._failure("it does not answer")
            self._serve(client, 0.1)

    def _serve(self, client: "Client", seconds: float) -> None:
        if client.loop(seconds):
            raise self._failure("the connection was lost")

    def _failure(self, cause: str) -> DeliveryError:
        self._client = None
        return DeliveryError(f"{self._address}: {cause}")
