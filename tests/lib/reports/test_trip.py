import driveprint
from driveprint.reports.trip import past_trip_page
from driveprint.store.journal import trip_page
from driveprint.store.store import Store


def test_a_past_trips_coarse_timeline_has_no_holes_and_misses_no_event(moody, home, tmp_path):
    signals = moody.signals([("normal", 1500)])
    signals["acceleration_x"][7071:7090] = -5
    del signals["gap"]
    driveprint.add_trips(moody.table(tmp_path / "a.csv", signals))
    (entry,) = driveprint.trips()
    with Store(home) as store:
        html = past_trip_page(trip_page(store, entry.vehicle, entry.id)).sections()
    assert "<title>harsh braking</title>" in html
    speed = html.split('stroke-dasharray="none" d="')[1].split('"')[0]
    assert speed.count("M") == 1
    assert speed.count("L") > 80
