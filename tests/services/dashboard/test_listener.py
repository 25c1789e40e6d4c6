import argparse

import pytest

from driveprint_dashboard.listener import LOOPBACK, listen, port_number
from driveprint_proto.dashboard_link import LINK_FILE, read_link


def test_a_taken_port_is_told_and_another_is_picked_with_a_new_token(home, caplog):
    first = listen(LOOPBACK, 0, home)
    with first.socket:
        second = listen(LOOPBACK, first.port, home)
        second.socket.close()
        assert f"port {first.port} is taken" in caplog.text
        assert f"using {second.port}" in caplog.text
        assert second.token != first.token
        assert read_link(home) == second.link

        restarted = listen(LOOPBACK, first.port, home)
        restarted.socket.close()
    assert restarted.link == second.link


def test_a_damaged_link_file_gives_a_new_token(home):
    assert read_link(home) is None
    home.mkdir()
    (home / LINK_FILE).write_bytes(b"http://127.0.0.1:8080/?token=\xff")
    listener = listen(LOOPBACK, 0, home)
    listener.socket.close()
    assert len(listener.token) == 32
    assert read_link(home) == f"http://127.0.0.1:{listener.port}/?token={listener.token}"


@pytest.mark.parametrize("text", ["-1", "65536", "http", ""])
def test_what_is_no_port_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError, match="0 to 65535"):
        port_number(text)
