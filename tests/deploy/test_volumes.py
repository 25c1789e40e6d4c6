import pytest

pytestmark = pytest.mark.docker


def test_profiles_and_keys_survive_down_and_up(stack, van):
    van.address.check_admitted()
    stack.compose("down")
    assert not stack.containers()
    stack.compose("up", "--detach", "--wait")
    assert van.replay() == van.expected
