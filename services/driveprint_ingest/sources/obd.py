"""`up --obd`: an ELM327 or STN dongle, on a serial port or on Wi-Fi."""

import argparse
import os
import termios
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from prometheus_client import Counter, Gauge

from driveprint.errors import DriveprintError
from driveprint_ingest.sources.base import Source, SourceBlock
from driveprint_ingest.sources.elm327 import BAUD_RATES, Elm327, LinkError
from driveprint_ingest.sources.ignition import Ignition, is_charging
from driveprint_ingest.sources.obd_polling import Poller
from driveprint_ingest.sources.samples import SampleCollector

REQUESTS = Counter("driveprint_obd_requests", "Requests for readings.", ["outcome"])
CONNECTED = Gauge("driveprint_obd_connected", "1 while the dongle answers.")
FASTEST_HZ = 20.0
_VOLTAGE_INTERVAL_S, _RECONNECT_S = 1.0, 2.0
_NO_VOLTAGE = "the dongle gives no voltage of use, so a parked car is asked every five minutes"


class ObdSource(Source):
    name = "obd"
    listening_s = 5

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--obd", metavar="PORT", help="ask an ELM327 dongle: /dev/ttyUSB0, socket://HOST:PORT"
        )
        parser.add_argument("--obd-baud", type=int, metavar="N", help="default: the usual rates")
        parser.add_argument(
            "--obd-rate",
            type=float,
            metavar="HZ",
            help=f"read each signal at most this often (default: {FASTEST_HZ:g})",
        )

    def __init__(self, options: argparse.Namespace) -> None:
        self._port, self._vehicle = _checked_port(options.obd), options.vehicle
        rate_hz = FASTEST_HZ if options.obd_rate is None else options.obd_rate
        if not 0.2 <= rate_hz <= 100:
            raise DriveprintError(f"--obd-rate {rate_hz:g}: choose 0.2 to 100 readings a second")
        if options.obd_baud is not None and not 1200 <= options.obd_baud <= 10_000_000:
            raise DriveprintError(f"--obd-baud {options.obd_baud}: give a rate such as 38400")
        self._round_s = 1 / rate_hz
        self._baud_rates = (options.obd_baud,) if options.obd_baud else BAUD_RATES
        self._status: dict[str, Any] = {"car": None, "readings": None, "problem": None}
        self._ignition = Ignition()
        self._has_searched = False
        self._closing = threading.Event()

    def __str__(self) -> str:
        return self._port

    def __enter__(self) -> Self:
        self._samples = SampleCollector(self.now_s)
        self._thread = threading.Thread(target=self._run, name="obd", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(1)

    def now_s(self) -> float:
        return time.monotonic()

    def pause(self, seconds: float) -> None:
        self._closing.wait(seconds)

    def read(self) -> list[SourceBlock]:
        if not self._thread.is_alive():
            raise RuntimeError("the dongle's thread has failed")
        return [SourceBlock(self._vehicle, *self._samples.take())]

    def status(self) -> dict[str, Any]:
        return dict(self._status)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(Elm327(self._port, self._baud_rates)) as dongle:
                    dongle.open()
                    CONNECTED.set(1)
                    self._follow_car(dongle)
            except (LinkError, OSError, termios.error) as error:
                if self._status["car"] == "on":
                    self._ignition.lost_link(self.now_s())
                self._status.update(car=None, problem=f"{error}; trying again")
                CONNECTED.set(0)
                self.pause(_RECONNECT_S)

    def _follow_car(self, dongle: Elm327) -> None:
        while not self._closing.is_set():
            volts = dongle.volts()
            if self._ignition.may_ask(self.now_s(), volts):
                poller = Poller(dongle, self._samples.now_us)
                may_run = is_charging(volts) or (volts is None and not self._has_searched)
                self._has_searched = True
                if poller.start(try_every_protocol=may_run):
                    self._poll(dongle, poller)
                dongle.command("ATPC")  # Before CAN, a dongle keeps the bus awake until told.
            self._status.update(car="off", problem=self._problem_while_off())
            self.pause(_VOLTAGE_INTERVAL_S)

    def _problem_while_off(self) -> str | None:
        if self._ignition.is_blind:
            return _NO_VOLTAGE
        return None if self._status["readings"] else "the car does not answer; start its engine"

    def _poll(self, dongle: Elm327, poller: Poller) -> None:
        readings = sorted(poller.decoder.sources)
        problem = None if "speed" in readings else "the car answers, but gives no speed"
        self._status.update(car="on", readings=readings, problem=problem)
        self._ignition.woke(self.now_s())
        while not (self._closing.is_set() or self._ignition.is_off(self.now_s(), dongle.volts)):
            due_s = self.now_s() + self._round_s
            for request in poller.requests:
                values = poller.read(request)
                REQUESTS.labels("answered" if values else "unanswered").inc()
                self._samples.add(values, poller.decoder.sources)
                self._ignition.hear(self.now_s(), values)
            self.pause(due_s - self.now_s())


def _checked_port(port: str) -> str:
    if "://" in port:
        try:
            url = urlsplit(port)
            is_sound = url.scheme == "socket" and url.hostname and url.port and not url.query
        except ValueError:
            is_sound = False
        if not is_sound:
            raise DriveprintError(f"{port}: write a Wi-Fi dongle as socket://192.168.0.10:35000")
    elif not Path(port).is_char_device():
        raise DriveprintError(
            f"{port}: no such serial port; plug the dongle in and see ls /dev/serial/by-id, "
            "or give socket://HOST:PORT for Wi-Fi"
        )
    elif not os.access(port, os.R_OK | os.W_OK):
        raise DriveprintError(f"{port}: permission denied; run: sudo usermod -aG dialout $USER")
    return port
