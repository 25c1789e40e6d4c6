import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..services.conftest import drives  # noqa: F401
from . import stand_ins
from .stack import ENGINE, Stack, wait_for
from .vehicle import Vehicle


def pytest_collection_modifyitems(items):
    for item in items:
        # Whichever test comes first also builds the images.
        if item.get_closest_marker("docker"):
            item.add_marker(pytest.mark.timeout(2400))


@pytest.fixture(scope="session")
def stack(tmp_path_factory, free_ports):
    """The running stack, once its story is told."""
    if not (ENGINE.exists() and shutil.which("docker")):
        pytest.skip("there is no Docker engine")
    stack = Stack(tmp_path_factory.mktemp("stack"), free_ports(5))
    images = stack.environment.values()
    if stand_ins.BASE in images or stand_ins.PROMETHEUS in images:
        stand_ins.make_base()
    with ThreadPoolExecutor() as pool:
        building = pool.submit(stack.compose, "build")
        if stand_ins.PROMETHEUS in images:
            stand_ins.make_prometheus()
        building.result()
    try:
        stack.compose("up", "--detach", "--wait")
        wait_for(lambda: "The story has ended." in stack.compose("logs", "narrator"), 900)
        stack.story = stack.compose("logs", "--no-log-prefix", "narrator")
        yield stack
    finally:
        print(stack.compose("logs", "--tail", 30, status=None))
        stack.compose("--profile", "cli", "down", "--volumes", "--remove-orphans", "--timeout", 1)


@pytest.fixture(scope="session")
def van(stack, drives):  # noqa: F811
    return Vehicle(stack, "van", {"Ada": drives["first"], "Ben": drives["second"]}, drives["next"])
