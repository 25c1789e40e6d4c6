import pytest

from driveprint.errors import DriveprintError
from driveprint.names import checked_name, name_key


@pytest.mark.parametrize("mark", "\u200b\u200c\u200d\u2060\ufeff\u00ad\u200e\u202e\ufe0f\u3164")
def test_an_invisible_character_makes_no_new_name(mark):
    assert checked_name(f"{mark} An{mark}na\u00a0 Lee{mark}", of="driver") == "Anna Lee"
    with pytest.raises(DriveprintError, match="cannot name"):
        checked_name(mark, of="driver")


def test_a_joiner_that_shapes_a_script_is_kept_but_makes_no_new_person():
    persian = "علی\u200cرضا"  # noqa: RUF001
    assert checked_name(persian, of="driver") == persian
    assert name_key(persian) == name_key(persian.replace("\u200c", ""))
    assert name_key("\uff21NNA") == name_key("anna")
