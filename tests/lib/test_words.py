import pytest

from driveprint.apps.registry import load_app
from driveprint.errors import DriveprintError


def test_an_invalid_setting_is_named_before_its_fault():
    with pytest.raises(DriveprintError, match=r": neurons: expected `int` >= \d+; "):
        load_app("identity", {"neurons": 0})
