from driveprint_proto.messages import Heartbeat
from driveprint_supervisor.health import FORGET_AFTER_S, HealthMonitor


def beat(instance, boot="first", **fields):
    return Heartbeat(service="apps", instance=instance, boot=boot, pid=7, metrics_url="", **fields)


def report(monitor, now):
    return {status.instance: (status.healthy, status.restarts) for status in monitor.statuses(now)}


def test_silence_is_reported_and_a_new_boot_counts_as_a_restart():
    monitor = HealthMonitor(["apps"])
    monitor.hear(beat("apps-a"), 0)
    assert report(monitor, 1) == {"apps-a": (True, 0)}
    assert report(monitor, 10) == {"apps-a": (False, 0)}
    monitor.hear(beat("apps-a", "second"), 10)
    monitor.hear(beat("apps-a", stopping=True), 10)
    assert report(monitor, 11) == {"apps-a": (True, 1)}


def test_replicas_that_leave_are_dropped_but_a_service_with_none_is_down():
    monitor = HealthMonitor(["apps"])
    for instance in ("apps-a", "apps-b"):
        monitor.hear(beat(instance), 0)
    monitor.hear(beat("apps-a", stopping=True), 1)
    assert report(monitor, 1) == {"apps-b": (True, 0)}
    assert report(monitor, FORGET_AFTER_S) == {"apps": (False, 0)}
