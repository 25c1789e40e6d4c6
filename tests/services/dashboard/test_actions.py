import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import msgspec
import pytest

from driveprint.apps.base import Label
from driveprint.errors import DriveprintError
from driveprint_proto import messages as m
from driveprint_proto.bus import Bus

TRIP = {"vehicle": "van", "trip": "t1"}
ANSWERS = {
    "trainer": {m.Confirm: "Noted.", m.LabelStretch: None, m.Configure: {"armed": True}},
    "ingest": {m.Steer: None, m.PlayRecording: None},
    "supervisor": {m.Scale: None},
}


@pytest.fixture(scope="module")
def post(site):
    """Posts, and gives the response with the requests that reached the other services."""
    buses, requests = [Bus(site.address, name) for name in ANSWERS], []

    def refuse(request):
        raise DriveprintError(f"nobody is called {request.driver}")

    buses[0].answer(m.ForgetDriver, refuse)
    for bus in buses:
        for kind, result in ANSWERS[bus.name].items():
            bus.answer(kind, lambda r, result=result: requests.append(r) or result, once=True)

    def post(path, body, **options):
        requests.clear()
        with ThreadPoolExecutor() as pool:
            response = pool.submit(site.request, path, method="POST", body=body, **options)
            site.until(response.done, *(lambda bus=bus: bus.poll(0) for bus in buses))
        return response.result(), [msgspec.structs.replace(r, sender="", seq=0) for r in requests]

    yield post
    for bus in buses:
        bus.__exit__()


def upload(post, files, vehicle="van"):
    parts = (
        f'--cut\r\nContent-Disposition: form-data; name="f"; filename="{name}"\r\n\r\n{text}\r\n'
        for name, text in files.items()
    )
    body = ("".join(parts) + "--cut--\r\n").encode()
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    return post("/upload", body, headers=headers, vehicle=vehicle)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"do": "name", **TRIP, "driver": " Zoe\u0308 "}, m.Confirm(**TRIP, driver="Zoë")),
        ({"do": "name", **TRIP, "driver": "null"}, m.Confirm(**TRIP, driver="null")),
        (
            {"do": "label", **TRIP, "app": "state", "value": "drowsy", "start": 1, "to": 2.5},
            m.LabelStretch(**TRIP, label=Label("state", 60, 150, "drowsy")),
        ),
        (
            {"do": "label", **TRIP, "app": "state", "value": "normal", "last": 5, "to": 2},
            m.LabelStretch(**TRIP, label=Label("state", 0, 120, "normal")),
        ),
        (
            {"do": "arm", "vehicle": "van", "armed": "true"},
            m.Configure(vehicle="van", app="identity", changes={"armed": True}),
        ),
        ({"do": "steer", "move": "pause"}, m.Steer(action="pause")),
        ({"do": "steer", "speed": "20"}, m.Steer(action="speed", speed=20)),
        ({"do": "steer", "speed": "own"}, m.Steer(action="speed")),
        ({"do": "steer", "driver": "Ada"}, m.Steer(action="driver", driver="Ada")),
        ({"do": "steer", "driver": "null"}, m.Steer(action="driver", driver="null")),
        ({"do": "scale", "accelerators": "2"}, m.Scale(accelerators=2)),
    ],
)
def test_a_form_becomes_one_request(post, form, expected):
    response, requests = post("/act", urlencode(form))
    assert response.status == 200, response.text
    assert requests == [expected]


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"do": "explode"},
        {"do": "confirm", "vehicle": "van", "driver": "Ada"},
        {"do": "name", **TRIP, "driver": " "},
        {"do": "label", **TRIP, "app": "state", "value": "drowsy", "start": 3, "to": 2},
        {"do": "label", **TRIP, "app": "state", "value": "drowsy", "to": "nan"},
        {"do": "label", **TRIP, "app": "state", "value": "cheerful", "to": 2},
        {"do": "steer", "move": "fly"},
        {"do": "steer", "speed": "-1"},
    ],
)
def test_a_bad_form_is_refused_and_asks_nothing(post, form):
    response, requests = post("/act", urlencode(form))
    assert (response.status, requests) == (400, [])


def test_a_services_refusal_reaches_the_page_as_plain_text(post):
    response, _ = post("/act", urlencode({"do": "forget", "driver": "<script>"}))
    assert (response.status, response.text) == (400, "nobody is called <script>")
    assert response.getheader("Content-Type").startswith("text/plain")


@pytest.mark.parametrize(
    ("filename", "caption"),
    [("../../x.log", "x.log"), ("Zoë.log", "Zoë.log"), ("<script>.log", "<script>.log")],
)
def test_an_upload_is_played_under_its_bare_name_with_its_dbc(post, filename, caption):
    _, requests = upload(post, {"car.DBC": "BO_", filename: "frames"})
    assert requests == [m.PlayRecording(vehicle="van", name=caption, data=b"frames", dbc=b"BO_")]


def test_an_upload_never_plays_in_the_virtual_car(post):
    response, (request,) = upload(post, {"a.csv": "1"}, vehicle="virtual-car")
    assert request.vehicle == json.loads(response.text)["vehicle"] == "default"


@pytest.mark.parametrize("files", [{"a.dbc": "1"}, {"a.csv": "1", "b.csv": "2"}])
def test_an_upload_is_one_recording(post, files):
    response, requests = upload(post, files)
    assert (response.status, requests) == (400, [])
    assert "one recording" in response.text


def test_a_body_that_is_no_upload_is_refused(post):
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    response, requests = post("/upload", b"no parts", headers=headers)
    assert (response.status, requests) == (400, [])
