"""What a phone's uploads cost, from their JSON to signals on the car's axes."""

import json
import math
from collections.abc import Iterator

from timing import Comparison, Figure, in_turns

from driveprint_ingest.sources.phone_sessions import PhoneSession
from driveprint_ingest.sources.phone_uploads import sensor_logger_upload

START_NS, RATE_HZ, SECONDS = 1_716_279_300 * 10**9, 100, 300


def _push(second: int) -> bytes:
    payload = [
        {
            "name": name,
            "time": START_NS + second * 10**9 + tick * 10**9 // RATE_HZ,
            "values": {"x": math.cos(second / 5) * size, "y": math.sin(tick) * size, "z": down},
        }
        for name, size, down in (
            ("accelerometer", 1, 0),
            ("gravity", 0, 9.8),
            ("gyroscope", 0.02, 0),
        )
        for tick in range(RATE_HZ)
    ]
    fix = {"speed": 15 + 5 * math.sin(second / 5), "latitude": 0, "longitude": 0}
    payload.append({"name": "location", "time": START_NS + second * 10**9, "values": fix})
    return json.dumps({"sessionId": "one", "payload": payload}).encode()


def _drive(bodies: list[bytes]) -> None:
    session = PhoneSession("car", sensor_logger_upload(bodies[0]), 0)
    for second, body in enumerate(bodies):
        session.add(sensor_logger_upload(body), second)
        for tenth in range(10):
            session.read(second + tenth / 10, is_over=False)


def measure() -> Iterator[Comparison | Figure]:
    bodies = [_push(second) for second in range(SECONDS)]
    ours, theirs = in_turns(lambda: sensor_logger_upload(bodies[0]), lambda: json.loads(bodies[0]))
    yield Comparison("Parse and check a second of Sensor Logger", ours, "json.loads alone", theirs)
    (whole,) = in_turns(lambda: _drive(bodies))
    yield Figure("A second of Sensor Logger at 100 Hz, from JSON to signals", whole / SECONDS, "s")
