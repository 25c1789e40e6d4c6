"""`up --mqtt-source`: signals from the topics of an MQTT broker, as a mapping names them."""

import argparse
import math
import threading
import time
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from driveprint.errors import DriveprintError
from driveprint.recordings.mapping import Mapping, Rule, ask_for_unit, load_mapping
from driveprint_ingest.sources.base import Source, SourceBlock
from driveprint_ingest.sources.samples import SampleCollector
from driveprint_proto.mqtt import MqttAddress

PRESETS = Path(__file__).parent / "presets"
HOLD_S = {"teslamate": 60.0}
"""TeslaMate publishes a value only when it changes."""
MAX_PAYLOAD_BYTES = 64 << 10
_REPEAT_S = 1.0
_WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}


class MqttSource(Source):
    """A mapping's source is `TOPIC` or `TOPIC:FIELD`, with the topic below the URL's path."""

    name = "mqtt_source"
    listening_s = 15

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--mqtt-source", metavar="URL", help="read signals: mqtt://HOST/teslamate/cars/1"
        )
        parser.add_argument(
            "--mqtt-preset",
            choices=sorted(path.stem for path in PRESETS.glob("*.toml")),
            help="its topics (default: the one that the URL names); --mapping adds your own",
        )
        parser.add_argument(
            "--mqtt-hold",
            type=float,
            metavar="SECONDS",
            help="repeat a value for so long, if the source publishes only changes",
        )

    def __init__(self, options: argparse.Namespace) -> None:
        self._address, self._vehicle = MqttAddress.parse(options.mqtt_source), options.vehicle
        named = (p.stem for p in PRESETS.glob("*.toml") if p.stem in self._address.prefix.lower())
        preset = options.mqtt_preset or next(named, "")
        mapping = load_mapping(options.mapping) if options.mapping else Mapping()
        rules = (
            mapping.over(load_mapping(PRESETS / f"{preset}.toml")) if preset else mapping
        ).rules
        if not rules:
            raise DriveprintError("--mqtt-source needs --mqtt-preset or --mapping, to name topics")
        self._hold_s = HOLD_S.get(preset, 0) if options.mqtt_hold is None else options.mqtt_hold
        self._rules = {signal: list(rule.choices) for signal, rule in rules.items()}
        self._inputs: dict[str, set[str]] = {}
        """The mapping's sources, by their whole topic."""
        for signal, choices in self._rules.items():
            for rule in choices:
                if rule.factor(signal) is None:
                    raise DriveprintError(ask_for_unit(signal, rule.description))
                for source in rule.inputs:
                    self._inputs.setdefault(self._topic(source), set()).add(source)
        self._client = self._address.client()
        self._lock = threading.Lock()
        self._latest: dict[str, float] = {}
        self._repeats: dict[str, tuple[float, float, float]] = {}
        """For each signal: its value, when that came, and when it was last given out."""
        self._sources: dict[str, str] = {}
        self._status: dict[str, Any] = {"messages": 0, "unreadable": 0, "problem": None}

    def __str__(self) -> str:
        return f"{self._address}/{self._address.prefix}".rstrip("/")

    def __enter__(self) -> Self:
        self._samples, client = SampleCollector(self.now_s), self._client
        client.on_connect = lambda _c, _u, _f, reason, _p: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._on_lost("the broker cannot be reached")
        client.on_disconnect = lambda *_: self._on_lost("the broker has closed the connection")
        client.on_message = lambda _c, _u, m: (
            None if m.retain else self._take(m.topic, bytes(m.payload))
        )
        client.on_subscribe = lambda _c, _u, _m, reasons, _p: self._on_subscribe(reasons)
        client.connect_async(self._address.host, self._address.port)
        client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    def now_s(self) -> float:
        return time.monotonic()

    def read(self) -> list[SourceBlock]:
        with self._lock:
            for signal, (value, came_s, given_s) in self._repeats.items():
                if given_s + _REPEAT_S <= (now_s := self.now_s()) <= came_s + self._hold_s:
                    self._repeats[signal] = value, came_s, now_s
                    self._samples.add({signal: value}, self._sources)
        return [SourceBlock(self._vehicle, *self._samples.take())]

    def status(self) -> dict[str, Any]:
        return dict(self._status)

    def _topic(self, source: str) -> str:
        own = source.rpartition(":")[0] if ":" in source else source
        topic = "/".join(filter(None, (self._address.prefix, own)))
        if not topic or set(topic) & set("+#"):
            raise DriveprintError(
                f"{source!r} names no single topic; end the URL with the topic, and use no + or #"
            )
        return topic

    def _on_connect(self, reason: Any) -> None:
        if reason.is_failure:
            self._on_lost(f"the broker refuses ({reason}); check the user and the password")
        else:
            self._status["problem"] = None
            self._client.subscribe([(topic, 0) for topic in self._inputs])

    def _on_subscribe(self, reasons: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self._status["problem"] = "the broker does not let this user read every topic"
        self._status["connected"] = True

    def _on_lost(self, problem: str) -> None:
        with self._lock:
            self._repeats.clear()
        self._status.update(connected=False, problem=self._status["problem"] or problem)

    def _take(self, topic: str, payload: bytes) -> None:
        """Retained messages never come here, since they tell of the past."""
        read = {source: _value(payload, source) for source in self._inputs.get(topic, ())}
        new = {source: value for source, value in read.items() if value is not None}
        self._status["messages" if new else "unreadable"] += 1
        with self._lock:
            self._latest |= new
            for signal, choices in self._rules.items():
                rule = next((r for r in choices if self._latest.keys() >= set(r.inputs)), None)
                if rule and new.keys() & set(rule.inputs):
                    self._emit(signal, rule)

    def _emit(self, signal: str, rule: Rule) -> None:
        columns = [np.array([self._latest[source]]) for source in rule.inputs]
        value = rule.apply(columns, [rule.factor(signal) or 1.0] * len(rule.sources)).item()
        self._sources.setdefault(signal, f"MQTT {rule.description}")
        if not math.isnan(value):
            self._repeats[signal] = value, self.now_s(), self.now_s()
            self._samples.add({signal: value}, self._sources)
        elif self._repeats.pop(signal, None):
            self._samples.add({signal: value}, self._sources)


def _value(payload: bytes, source: str) -> float | None:
    """NaN if the source says that it has no value, and None if it says nothing of use."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        return None
    found: Any = payload.decode(errors="replace")
    try:
        if ":" in source:
            found = msgspec.json.decode(payload)
            for key in source.rpartition(":")[2].split("."):
                found = found[int(key) if isinstance(found, list) else key]
        if found is None or (isinstance(found, str) and found.strip() in ("", "nil", "null")):
            return math.nan
        return float(_WORDS.get(found.strip().lower(), found) if isinstance(found, str) else found)
    except (msgspec.DecodeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return None
