"""`up --phones`: Torque's web upload and Sensor Logger's HTTP push."""

import argparse
import os
import socket
import threading
import time
from typing import Any, Self

from cachetools import LRUCache
from prometheus_client import Counter

from driveprint.errors import DriveprintError
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint_ingest.sources.base import Source, SourceBlock
from driveprint_ingest.sources.phone_sessions import SILENT_AFTER_S, PhoneSession
from driveprint_ingest.sources.phone_tokens import PhoneTokens
from driveprint_ingest.sources.phone_uploads import Upload

UPLOADS = Counter("driveprint_phone_uploads", "Requests from phones.", ["outcome"])
LOOPBACK = "127.0.0.1"
# For each vehicle. The burst is an hour of Torque's uploads, as after a tunnel or a dead spot.
UPLOADS_A_SECOND, UPLOADS_IN_A_BURST = 20, 3600
BYTES_OF_ONE_UPLOAD = 64 << 10
"""A larger upload counts as several."""
MAX_SESSIONS, MAX_WAITING_READINGS = 4, 1_000_000
_SUPERSEDED_AFTER_S = 15.0
_ENDED_SESSIONS_REMEMBERED = 1024


class PhoneSource(Source):
    name = "phones"
    listening_s = 15

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--phones",
            metavar="[HOST:]PORT",
            help="take uploads from Torque and Sensor Logger; 0.0.0.0:PORT admits other machines",
        )

    def __init__(self, options: argparse.Namespace) -> None:
        host, _, port = str(options.phones).rpartition(":")
        if not (port.isdecimal() and int(port) < 1 << 16):
            raise DriveprintError(f"--phones {options.phones}: give a port, as in 0.0.0.0:8600")
        self._host, self._port = host.strip("[]") or LOOPBACK, int(port)
        self._vehicle = options.vehicle
        self._tokens = PhoneTokens()
        self._lock = threading.Lock()
        self._sessions: dict[str, dict[tuple[str, str], PhoneSession]] = {}
        """By vehicle, then by app and session."""
        self._ended_us = LRUCache[tuple[str, str, str], int](_ENDED_SESSIONS_REMEMBERED)
        self._busy_until: dict[str, float] = {}
        self._counts = {"uploads": 0, "refused": 0}

    def __str__(self) -> str:
        return "a phone"

    def __enter__(self) -> Self:
        from driveprint_ingest.sources.phone_server import serve  # aiohttp is slow to import.

        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            listener = socket.create_server((self._host, self._port), family=family)
        except OSError as error:
            raise DriveprintError(
                f"--phones {self._host}:{self._port}: {error.strerror}; choose another"
            ) from None
        if not self._tokens.vehicles() or self._vehicle != DEFAULT_VEHICLE:
            self._tokens.issue(self._vehicle, unless_revoked=True)
        self._base_url = self._tokens.note_listener(self._host, listener.getsockname()[1])
        self._stop = serve(listener, self._tokens, self._admit, self._take, self._count)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def now_s(self) -> float:
        return time.monotonic()

    def read(self) -> list[SourceBlock]:
        blocks, now_s = [], self.now_s()
        with self._lock:
            for vehicle, sessions in self._sessions.items():
                for key, session in list(sessions.items()):
                    latest_s = max(s.heard_s for k, s in sessions.items() if k[0] == key[0])
                    patience_s = (
                        _SUPERSEDED_AFTER_S if latest_s > session.heard_s else SILENT_AFTER_S
                    )
                    if block := session.read(now_s, is_over=now_s - session.heard_s > patience_s):
                        blocks.append(block)
                        if block.ends_session:
                            self._ended_us[vehicle, *key] = sessions.pop(key).until_us
        return blocks

    def status(self) -> dict[str, Any]:
        return {"listening": self._base_url, **self._counts}

    def instructions(self) -> str:
        if "JOURNAL_STREAM" in os.environ:  # Under systemd, what is printed goes to a log.
            return "Listening for phones. `driveprint phones list` shows each vehicle's address."
        lines = ["Enter a vehicle's address in Torque or Sensor Logger, and keep it secret."]
        lines += map(self._tokens.card, self._tokens.vehicles())
        lines.append("`driveprint phones add VEHICLE` makes another, and `phones revoke` ends one.")
        if self._host == LOOPBACK:
            lines.append("Only this machine can reach it. For a phone, give --phones 0.0.0.0:PORT.")
        return "\n".join(lines)

    def _admit(self, vehicle: str, size: int) -> bool:
        """A leaky bucket, kept as the time at which it will be empty."""
        now_s = self.now_s()
        cost_s = (1 + size // BYTES_OF_ONE_UPLOAD) / UPLOADS_A_SECOND
        busy_until = max(self._busy_until.get(vehicle, now_s), now_s) + cost_s
        if is_admitted := busy_until - now_s <= UPLOADS_IN_A_BURST / UPLOADS_A_SECOND:
            self._busy_until[vehicle] = busy_until
        return is_admitted

    def _take(self, vehicle: str, upload: Upload) -> bool:
        key, now_s = (upload.app, upload.session), self.now_s()
        with self._lock:
            sessions = self._sessions.setdefault(vehicle, {})
            if sum(each.waiting for each in sessions.values()) + upload.size > MAX_WAITING_READINGS:
                return False
            if key not in sessions:
                if upload.end_us < (after_us := self._ended_us.get((vehicle, *key), 0)):
                    return True  # A repeat from a trip that has ended.
                if len(sessions) >= MAX_SESSIONS:
                    return False
                sessions[key] = PhoneSession(vehicle, upload, now_s, after_us)
            sessions[key].add(upload, now_s)
            return True

    def _count(self, outcome: str) -> None:
        UPLOADS.labels(outcome).inc()
        self._counts["uploads" if outcome == "accepted" else "refused"] += 1
