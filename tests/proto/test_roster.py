from collections import Counter

from driveprint_proto.messages import Heartbeat
from driveprint_proto.roster import SILENCE_S, Roster


def beat(instance, boot="1", **more):
    return Heartbeat(service="apps", instance=instance, boot=boot, pid=1, metrics_url="", **more)


def test_silence_or_a_goodbye_strikes_an_instance_off_but_not_its_successor():
    now = [0.0]
    roster = Roster(lambda: now[0])
    roster.hear(beat("silent"))
    now[0] += SILENCE_S + 0.1
    for heard in (beat("gone"), beat("gone", stopping=True), beat("new", "2")):
        roster.hear(heard)
    roster.hear(beat("new", "1", stopping=True))
    assert list(roster.alive()) == ["new"]


def test_a_new_replica_takes_its_share_and_moves_no_other_vehicle():
    roster, vehicles = Roster(lambda: 0), [f"van{number}" for number in range(600)]
    roster.hear(beat("a"))
    roster.hear(beat("b"))
    before = [roster.replicas_for(vehicle)["apps"] for vehicle in vehicles]
    roster.hear(beat("c"))
    after = [roster.replicas_for(vehicle)["apps"] for vehicle in vehicles]
    assert all(new in (old, "c") for old, new in zip(before, after, strict=True))
    assert min(Counter(after).values()) > 160
