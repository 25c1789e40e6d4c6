import csv
import http.client
import json
import random
import socket
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest

import driveprint
from driveprint_ingest.sources import phone_server, phones
from driveprint_ingest.sources.phone_tokens import PhoneTokens
from driveprint_ingest.sources.phones import PhoneSource
from driveprint_proto import messages as m

START_MS = 1_716_279_300_000
POSITION = {"kff1005": "13.4049541", "kff1006": "52.5200077"}


def send(address, upload):
    """As the apps do: Torque's fields in a GET, and Sensor Logger's JSON in a POST."""
    url = urlsplit(address)
    link = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
    try:
        if isinstance(upload, bytes):
            link.request("POST", url.path, upload, {"Content-Type": "application/json"})
        else:
            link.request("GET", f"{url.path}?{urlencode(upload)}")
        reply = link.getresponse()
        return reply.status, reply.read().decode()
    finally:
        link.close()


def torque(second, **values):
    fields = {"eml": "a@example.org", "v": 8, "session": START_MS, "time": START_MS + 1000 * second}
    return fields | POSITION | {"kd": 40 + second % 9, "kc": 1500 + second, **values}


def pushes(folder):
    """An export as the app would have pushed it each second. A fix comes a second late."""
    batches = {}
    for path in folder.glob("*.csv"):
        for row in csv.DictReader(path.read_text().splitlines()) if path.stem != "Metadata" else ():
            time_ns, late = int(row.pop("time")), path.stem == "Location"
            values = {key: float(value) for key, value in row.items() if key != "seconds_elapsed"}
            reading = {"name": path.stem.lower(), "time": time_ns, "values": values}
            batches.setdefault(time_ns // 10**9 + late, []).append(reading)
    header = {"sessionId": "one", "deviceId": "phone"}
    return [
        json.dumps({"messageId": number, **header, "payload": batches[second]}).encode()
        for number, second in enumerate(sorted(batches))
    ]


class Server(PhoneSource):
    """On the test's clock."""

    clock_s = 0.0

    def now_s(self):
        return self.clock_s

    def run(self, seconds):
        blocks = []
        for _ in range(round(seconds * 5)):
            self.clock_s += 0.2
            blocks += self.read()
        return blocks

    def play(self, uploads, seconds_apart=1.0):
        """The blocks, up to the end of the session."""
        address, blocks = PhoneTokens().address("default"), []
        for upload in uploads:
            assert send(address, upload) == (200, "OK!")
            blocks += self.run(seconds_apart)
        blocks += self.run(200)
        assert [block.ends_session for block in blocks[-2:]] == [False, True]
        return blocks


@pytest.fixture
def server(options):
    with Server(options(PhoneSource, phones="0")) as source:
        yield source


def disordered(uploads, most_late=25):
    chance = random.Random(0)
    places = [
        place + (place > 9) * chance.choice((0, 0, 0, 2, most_late))
        for place in range(len(uploads))
    ]
    arrivals = sorted([*zip(places, range(len(uploads)), strict=True), (40, 3), (70, 69)])
    return [uploads[index] for _, index in arrivals]


def test_late_repeated_and_out_of_order_uploads_give_the_same_trip(server, joined):
    uploads = [torque(second) for second in range(120)]
    expected = joined(server.play(uploads))
    assert len(expected["speed"].values) == 120
    np.testing.assert_allclose(expected["speed"].values[:2], [40 / 3.6, 41 / 3.6], rtol=1e-6)
    shuffled = random.Random(0).sample(uploads, len(uploads))
    for session, (again, pace_s) in enumerate([(disordered(uploads), 1), (shuffled, 0)]):
        found = joined(server.play([each | {"session": session} for each in again], pace_s))
        for name, own in expected.items():
            np.testing.assert_array_equal(found[name].times_us, own.times_us)
            np.testing.assert_array_equal(found[name].values, own.values)
    assert send(PhoneTokens().address("default"), uploads[7]) == (200, "OK!")
    assert not server.run(300), "a repeat from a trip that has ended starts no other"


def test_without_a_dongle_torque_gives_the_speed_of_its_gps(server, joined):
    samples = joined(server.play([torque(second, kd="-", kff1001=36) for second in range(9)]))
    np.testing.assert_allclose(samples["speed"].values, [10] * 9)


def test_gps_takes_over_from_a_dongle_that_repeats_its_last_speed(server, joined):
    uploads = [torque(second, kd=20, kff1001=60 + second % 7) for second in range(60)]
    assert joined(server.play(uploads))["speed"].values[-1] == pytest.approx(63 / 3.6)


def test_a_wrong_or_revoked_token_gets_nothing_in_even_after_a_restart(server, options, run):
    address = PhoneTokens().address("default")
    base = address.rpartition("/")[0]
    for wrong in (f"{base}/", f"{base}/default", address[:-1], f"{address}0", f"{base}/%ff"):
        assert send(wrong, torque(0))[0] == 403
    run("phones", "revoke", "default")
    assert send(address, torque(0))[0] == 403
    assert not server.run(300)
    with Server(options(PhoneSource, phones="0")):
        assert PhoneTokens().vehicles() == []
    assert address.rpartition("/")[2] not in run("phones", "add", "default").stdout


def test_each_vehicle_has_its_own_address_and_its_own_limits(server, monkeypatch):
    monkeypatch.setattr(phones, "UPLOADS_IN_A_BURST", 5)
    (tokens := PhoneTokens()).issue("van")
    car, van = tokens.address("default"), tokens.address("van")
    assert [send(car, torque(second))[0] for second in range(7)][3:] == [200, 200, 429, 429]
    assert send(van, torque(0))[0] == 200
    assert {block.vehicle for block in server.run(10)} == {"default", "van"}
    assert send(car, torque(8))[0] == 200


@pytest.mark.parametrize(
    ("upload", "status"),
    [
        (b"[1, 2", 400),
        (b"\xff\xfe", 400),
        (b'{"payload": [{"name": "location", "time": 5, "values": {"speed": 3}}]}', 400),
        (b'{"payload": [{"name": "test", "time": 0, "values": [1]}]}', 200),
        (b" " * 1001, 413),
        (torque(0, time="soon"), 400),
        ({"session": 1, **{f"userFullName{n:x}": "Some name" * 9 for n in range(200)}}, 200),
    ],
    ids=range(7),
)
def test_what_holds_no_reading_starts_no_trip(server, monkeypatch, upload, status):
    monkeypatch.setattr(phone_server, "MAX_BODY_BYTES", 1000)
    assert send(PhoneTokens().address("default"), upload)[0] == status
    assert not server.run(200)


def test_up_prints_an_address_and_decides_on_its_trip_and_keeps_no_position(up, wait_for, home):
    system = up("--phones", 0, "--vehicle", "van")
    bus, heard = system.bus(), []
    bus.on(m.Signals, heard.append)
    bus.on(m.Decisions, heard.append)
    bus.join()
    wait_for(lambda: "█" in system.output.read_text())
    address = PhoneTokens().address("van")
    assert address.startswith("http://127.0.0.1:")
    assert address in system.output.read_text()
    for second in range(60):
        assert send(address, torque(second)) == (200, "OK!")
    url = urlsplit(address)
    with socket.create_connection((url.hostname, url.port)) as broken:
        broken.sendall(f"GET {url.path}?{urlencode(POSITION)} HTTP/9\r\n\r\n".encode())
        assert b" 400 " in broken.recv(100)
    wait_for(
        lambda: heard and isinstance(heard[-1], m.Decisions) and heard[-1].t > 59,
        lambda: bus.poll(0.1),
    )
    assert url.path[1:] not in repr(system.healthy())
    system.stop()
    (trip,) = driveprint.trips()
    assert (trip.vehicle, trip.started_at[:19], round(trip.duration_s)) == (
        "van",
        "2024-05-21T08:15:00",
        59,
    )
    kept = system.output.read_text() + repr(heard) + repr((home / "profiles.sqlite").read_bytes())
    assert "13.40495" not in kept


def test_a_real_sensor_logger_recording_gives_the_signals_of_its_file(server, joined, real_data):
    folder = real_data / "logs/sensorlogger/a_car"
    expected = driveprint.read_trips([folder])[0].signals.samples
    found = joined(server.play(disordered(pushes(folder))))
    assert found.keys() == expected.keys()
    shift_us = found["speed"].times_us[0] - expected["speed"].times_us[0]
    for name, own in expected.items():
        np.testing.assert_allclose(found[name].times_us - shift_us, own.times_us, atol=2, rtol=0)
        np.testing.assert_allclose(found[name].values, own.values, atol=1e-3, err_msg=name)


def test_a_real_walk_is_withheld_as_it_is_in_its_file(server, joined, real_data):
    folder = real_data / "logs/sensorlogger/b_walking_not_a_car"
    (trip,), found = driveprint.read_trips([folder]), joined(server.play(pushes(folder)))
    withheld = np.isnan(trip.signals.samples["speed"].values)
    assert withheld.any()
    # The reader also blanks a lone spike in the first seconds, which it needs hindsight for.
    np.testing.assert_array_equal(np.isnan(found["speed"].values)[5:], withheld[5:])


@pytest.mark.parametrize("log", ["a_all_pids.csv", "c_kmh.csv"])
def test_a_real_torque_log_gives_the_signals_of_its_file(server, joined, real_data, log):
    keys = {
        "Speed (OBD)(km/h)": ("kd", 1),
        "GPS Speed (Meters/second)": ("kff1001", 3.6),
        "Engine RPM(rpm)": ("kc", 1),
        "Throttle Position(Manifold)(%)": ("k11", 1),
        "Accelerator PedalPosition D(%)": ("k49", 1),
        "Engine Load(%)": ("k4", 1),
    }
    path, uploads = real_data / "logs/torque" / log, []
    for row in csv.DictReader(path.read_text().splitlines(), skipinitialspace=True):
        when = datetime.strptime(row["Device Time"], "%d-%b-%Y %H:%M:%S.%f").replace(tzinfo=UTC)
        cells = ((*keys[name], cell) for name, cell in row.items() if name in keys and cell != "-")
        fields = {key: float(cell) * factor for key, factor, cell in cells}
        uploads.append({"session": 1, "time": round(when.timestamp() * 1000), **fields})
    found, expected = joined(server.play(uploads, 0)), driveprint.read_recording(path).samples
    assert len(found) >= 4
    for name in found.keys() | expected.keys() & {"pedal", "throttle", "engine_speed"}:
        np.testing.assert_array_equal(found[name].times_us, expected[name].times_us, err_msg=name)
        np.testing.assert_allclose(found[name].values, expected[name].values, rtol=1e-6)
