import math
import socket
from html import escape

import pytest

from driveprint_dashboard.routes import ROWS
from driveprint_proto.messages import Heartbeat, Notice

NAMES = ["<script>", "=1+1", "../x", "Zoë", '"><b>']


def shown(site, vehicle, words, signals=None, **decisions):
    """The car's view, once it has `words`."""
    return site.until(
        lambda: words in (html := site.view(vehicle=vehicle)) and html,
        lambda: site.drive(vehicle, signals, **decisions),
    )


def as_text(name):
    return escape(name).replace("&quot;", "&#34;")


def test_a_vehicle_that_sends_nothing_is_waited_for(site):
    assert "Waiting for a trip" in site.view(vehicle="parked")


def test_the_instruments_show_signals_in_everyday_units(site):
    signals = {"speed": 25, "pedal": 0.4, "brake_pressure": 2e5, "steering_angle": -math.pi / 18}
    html = shown(site, "dials", "2.0 s · 50 m", signals | {"gap": 50})
    for words in (">90</b>km/h", "40%", "2 bar", "10° right"):
        assert words in html
    assert "Simulated" not in html


def test_a_missing_signal_is_said_and_never_shown_as_zero(site):
    html = shown(site, "sparse", "does not measure the gap")
    assert html.count("no signal") == 3
    assert "cruise control (needs gap)" in html


def test_simulated_data_are_marked(site):
    assert "Simulated" in shown(site, "virtual-car", "km/h")


def test_the_preferred_gap_stands_beside_the_default(site, recognised):
    cruise = {"status": "personal", "time_gap_s": 1.2, "default_time_gap_s": 2.0, "driver": "Ben"}
    cruise |= {"warning": True, "reason": None}
    signals = {"speed": 25, "gap": 30, "closing_speed": 0}
    html = shown(
        site, "gaps", "Ben&#39;s gap: 1.2 s", signals, identity=recognised("Ben"), cruise=cruise
    )
    assert "Default gap: 2.0 s" in html
    assert "Collision warning" in html


@pytest.mark.parametrize(
    ("alarm", "words"), [(True, "Alarm: a stranger is driving"), (False, "The alarm is off")]
)
def test_a_stranger_is_told_with_or_without_the_alarm(site, recognised, alarm, words):
    stranger = recognised("Ben", status="unknown", alarm=alarm) | {"driver": None}
    assert "Ben is driving" not in shown(site, f"stolen-{alarm}", words, identity=stranger)


def test_a_likely_driver_is_told_apart_from_a_known_one(site, recognised):
    doubt = {"status": "undecided", "driver": None, "likely": "Ben", "reason": "too early"}
    html = shown(site, "likely", "Ben is probably driving", identity=recognised("Ben") | doubt)
    assert "Not sure yet: too early." in html


def test_a_guests_gap_is_shown_as_learned_on_this_drive(site):
    cruise = {"status": "personal", "time_gap_s": 1.3, "default_time_gap_s": 2.0, "driver": None}
    cruise |= {"warning": False, "reason": None}
    shown(
        site, "guest", "Gap learned on this drive: 1.3 s", {"speed": 25, "gap": 30}, cruise=cruise
    )


def test_an_app_that_the_page_does_not_know_gets_a_card(site):
    html = shown(site, "own-app", "<h2>economy</h2>", economy={"status": "coasting well"})
    assert "coasting well" in html


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text(site, recognised, name):
    words = f"{as_text(name)} is driving"
    car = shown(site, name, words, identity=recognised(name))
    car += shown(site, name, f"</i>{as_text(name)}</span>", identity=recognised(name))
    listed = site.view(view="vehicles", search=name)
    assert words in listed
    for html in (car, listed, site.view(view="drivers", vehicle=name)):
        assert "<script" not in html
        assert '"><b> is' not in html


def test_a_browser_that_reads_nothing_holds_up_nobody(site, recognised):
    request = f"GET /?{site.link.query} HTTP/1.1\r\nHost: {site.link.netloc}\r\n\r\n"
    with socket.create_connection((site.link.hostname, site.link.port)) as stalled:
        stalled.sendall(400 * request.encode())
        html = shown(site, "busy", "Ada is driving", identity=recognised("Ada"))
    assert "with 97% confidence" in html


def test_many_vehicles_are_listed_a_page_at_a_time(site):
    for number in range(ROWS + 5):
        site.bus.publish(Notice(vehicle=f"van{number:02}", trip="t1", text="begins"))
    site.until(lambda: f"van{ROWS + 4}" in site.view(view="vehicles", search="VAN", page=9))
    first = site.view(view="vehicles", search="VAN")
    assert first.count('class="card vehicle') == ROWS
    assert "Page 1 of 2" in first


def test_the_system_shows_each_cores_back_end_and_cycles(site):
    details = {"backend": "rtl", "cycles": 1_234_567, "inferences": 9, "busy_s": 0.0}
    beat = Heartbeat(
        service="accelerator",
        instance="accelerator-1",
        boot="b",
        pid=1,
        metrics_url="",
        counts={"dropped": 4321.0},
        details=details,
    )
    html = site.until(
        lambda: "RTL back end" in (html := site.view(view="system")) and html,
        lambda: site.bus.publish(beat),
    )
    assert "1,234,567" in html
    assert "4,321" in html
    assert "The supervisor does not answer" in html


@pytest.mark.parametrize(
    "place", [{"view": "../shell"}, {"page": "x"}, {"since": "soon"}, {"vehicle": "a\0b"}]
)
def test_a_place_that_does_not_exist_is_refused(site, place):
    assert site.request("/view", **place).status == 400
