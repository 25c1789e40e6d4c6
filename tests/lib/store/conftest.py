import pytest

import driveprint
from driveprint.store.store import Store
from driveprint.training.models import Training


@pytest.fixture
def store(home):
    with Store(home) as opened:
        yield opened


@pytest.fixture
def model_ids(made_up_log, home):
    """The content hashes of the models that a new trip would be decided with."""

    def fitted(folder=home, vehicle="default"):
        (trip,) = driveprint.read_trips([made_up_log("probe.csv", 1, 99)], vehicle=vehicle)
        with Store(folder) as store:
            return Training(store).plan(trip.info).models

    return fitted


@pytest.fixture
def stored_bytes(home):
    return lambda: b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
