"""Two real drivers are enrolled and armed. No later enrolment may weaken their alarm."""

import pytest

import driveprint

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture
def strangers(real_data):
    """Gives the number of alarms and of names, on the trips of six other drivers."""
    for name in "BD":
        driveprint.enroll(name, real_data / "kia" / name)
    driveprint.alarm(True)
    trips = sorted((real_data / "kia").glob("[E-J]/*.csv"))

    def judged():
        said = [driveprint.analyze(trip).identity for trip in trips]
        return sum(own["alarm"] for own in said), sum(bool(own["driver"]) for own in said)

    return judged


def test_a_gps_track_and_a_newcomer_leave_the_alarm_watching(strangers, real_data):
    alarms, names = strangers()
    assert alarms >= 9
    (track,) = (real_data / "logs" / "gpx").glob("garmin_car.gpx")
    notes = driveprint.enroll("B", track).warnings
    assert any("teaches recognition only for trips that lack" in note for note in notes)
    assert strangers() == (alarms, names)

    notes = driveprint.enroll("A", real_data / "kia" / "A" / "trip1.csv").warnings
    assert any("keeps watching" in note and "A needs 1 more trip" in note for note in notes)
    assert driveprint.alarm().armed
    assert strangers()[0] >= 0.7 * alarms
