import pytest

import driveprint
from driveprint.errors import DriveprintError
from driveprint_proto import control
from driveprint_proto import messages as m

SENT = "driveprint_messages_sent_total"
STORY = """
[drivers.Ada]
[drivers.Zed]
time_gap_s = 1.0
[[drives]]
driver = "Ada"
enroll = true
duration_s = 300
"""


def test_an_upload_is_played_and_a_bad_one_is_named(idle, drives):
    bus = idle.bus()
    with pytest.raises(DriveprintError, match=r"^notes\.csv: "):
        bus.call(m.PlayRecording(name="../notes.csv", data=b"milk\neggs\n"))
    with pytest.raises(DriveprintError, match="only the virtual car"):
        bus.call(m.Steer(action="drowsy"))
    heard, decided = control.listen(m.Decisions), []
    bus.call(m.PlayRecording(name="next.csv", data=drives["next"].read_bytes()))
    for message in heard:
        decided += message.decisions
        if message.last:
            break
    assert decided == driveprint.analyze(drives["next"], vehicle="warm-up").decisions


def test_a_paused_source_sends_nothing_until_it_resumes(up, drives, wait_for):
    system = up(drives["next"], "--speed", 10)
    bus, sent = system.bus(), lambda: system.metric("ingest", SENT, topic="signals")
    wait_for(sent)
    bus.call(m.Steer(action="pause"))
    before, beats = sent(), control.listen(m.Heartbeat)
    for _ in range(30):
        next(beats)
    assert sent() == before
    bus.call(m.Steer(action="resume"))
    wait_for(lambda: sent() > before)


def test_the_virtual_car_drives_on_and_can_be_handed_over(up, tmp_path, wait_for):
    (tmp_path / "story.toml").write_text(STORY)
    system = up("--scenario", tmp_path / "story.toml", "--speed", "max").ended()
    bus, details = system.bus(), lambda: system.healthy()["ingest"].details
    assert (details()["drivers"], details()["strangers"]) == (["Ada"], ["Zed"])
    before = next(control.listen(m.Decisions)).trip
    bus.call(m.Steer(action="stranger"))
    wait_for(lambda: details()["at_wheel"] == "Zed")
    assert before in {trip.id for trip in bus.call(m.AskTrips(vehicle="virtual-car"))}
    bus.call(m.Steer(action="cruise_on"))
    for signals in control.listen(m.Signals):
        if signals.block.unpacked().samples["cruise_active"].values.any():
            break
    with pytest.raises(DriveprintError, match="the virtual drivers are Ada, Zed"):
        bus.call(m.Steer(action="driver", driver="Nobody"))
    assert not driveprint.drivers()
