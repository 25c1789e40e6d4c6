import pytest

from .stack import SUPERVISED, docker, inspect, wait_for

pytestmark = pytest.mark.docker


def send(signal, container):
    """To the service, which is the one child of the container's init."""
    script = f"kill -{signal} $(grep -l '^PPid:.1$' /proc/[0-9]*/status | cut -d/ -f3)"
    docker("exec", container, "bash", "-c", script, status=None)


def started_at(container):
    return inspect(container)["State"]["StartedAt"]


def restarts(stack, service, cause):
    return sum(stack.values(f'driveprint_restarts_total{{watched="{service}", cause="{cause}"}}'))


def test_without_the_socket_a_crash_is_restarted_and_a_hang_reported(stack):
    (features,), (core,) = stack.containers("features"), stack.containers("accelerator")
    before = started_at(core)
    send("KILL", features)
    send("STOP", core)
    try:
        wait_for(lambda: restarts(stack, "features", "died") == 1 and stack.healthy("features"))
        wait_for(lambda: inspect(core)["State"]["Health"]["Status"] == "unhealthy")
        assert [status["healthy"] for status in stack.status("accelerator")] == [False]
    finally:
        send("CONT", core)
    wait_for(lambda: stack.healthy("accelerator"))
    assert started_at(core) == before


@pytest.fixture
def supervised(stack):
    stack.compose(f"--file={SUPERVISED}", "up", "--detach", "--wait", "supervisor")
    yield stack
    stack.compose("up", "--detach", "--wait")


@pytest.fixture
def foreign(stack):
    """A frozen container that is like one of ours in all but its project."""
    labels = {
        "driveprint.supervised": "true",
        "com.docker.compose.project": f"{stack.project}-other",
        "com.docker.compose.service": "trainer",
        "com.docker.compose.oneoff": "False",
    }
    options = (f"--label={name}={value}" for name, value in labels.items())
    image = stack.environment["DRIVEPRINT_IMAGE"]
    container = docker("run", "-d", "--network=none", *options, image, "sleep", "999").strip()
    docker("pause", container)
    yield container
    docker("rm", "--force", container)


def test_with_the_socket_it_restarts_what_hangs_in_its_own_project_only(foreign, supervised):
    stack = supervised
    core, trainer, apps, narrator = (
        stack.containers(service)[0] for service in ("accelerator", "trainer", "apps", "narrator")
    )
    wait_for(lambda: [status["healthy"] for status in stack.status("trainer")] == [True])
    before = started_at(foreign)
    send("STOP", core)
    docker("pause", trainer)
    docker("kill", apps)
    stack.compose("stop", "narrator")
    causes = {"accelerator": "hung", "trainer": "hung", "apps": "died"}
    wait_for(lambda: all(restarts(stack, service, cause) for service, cause in causes.items()))
    wait_for(lambda: all(map(stack.healthy, causes)))
    assert inspect(narrator)["State"]["Status"] == "exited"
    assert (inspect(foreign)["State"]["Status"], started_at(foreign)) == ("paused", before)
