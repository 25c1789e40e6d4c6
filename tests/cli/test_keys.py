import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from driveprint_cli.main import main
from driveprint_proto.keys import Grant, Keyring


@pytest.fixture
def driveprint(capsys):
    def run(*arguments, status=0):
        assert main(arguments) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_a_key_is_listed_until_it_is_revoked(driveprint):
    driveprint("keys", "issue", "screen")
    driveprint("keys", "issue", "van7", "--role", "vehicle")
    listed = json.loads(driveprint("keys", "list", "--json"))["keys"]
    assert [(key["name"], key["role"], key["vehicle"], key["may_enroll"]) for key in listed] == [
        ("screen", "reader", None, False),
        ("van7", "vehicle", "van7", False),
    ]
    driveprint("keys", "revoke", "screen")
    assert "screen" not in driveprint("keys", "list")


def test_a_guests_secret_is_kept_nowhere_and_the_folder_is_private(driveprint, home):
    secret = json.loads(driveprint("keys", "issue", "screen"))["secret"]
    assert not any(secret in file.read_text() for file in (home / "keys").iterdir())
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (home, home / "keys")} == {0o700}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("issue", "screen"), "a key has this name"),
        (("issue", "other", "--may-enroll"), "--role vehicle"),
        (("revoke", "other"), "no key has this name"),
    ],
)
def test_a_mistake_changes_no_key(driveprint, arguments, cause):
    driveprint("keys", "issue", "screen")
    before = Keyring().grants()
    assert cause in driveprint("keys", *arguments, status=2)
    assert Keyring().grants() == before


def test_keys_issued_at_once_are_all_kept_and_name_one_broker():
    with ThreadPoolExecutor(8) as pool:
        keys = list(pool.map(lambda n: Keyring().issue(Grant(str(n), "reader")), range(16)))
    assert Keyring().grants().keys() == {key.public for key in keys}
    assert len({key.broker for key in keys}) == 1


def test_a_damaged_list_admits_nobody_and_is_not_overwritten(driveprint, home):
    keyring = Keyring()
    assert keyring.issue(Grant("screen", "reader")).public in keyring.admitted()
    (home / "keys/guests.json").write_text("{")
    assert not keyring.admitted()
    assert "guests.json" in driveprint("keys", "issue", "other", status=2)
    assert (home / "keys/guests.json").read_text() == "{"


@pytest.mark.parametrize(
    ("bus", "key", "cause"),
    [
        ("http://127.0.0.1:1", "", "is not an address"),
        ("127.0.0.1", "", "is not an address"),
        ("127.0.0.1:1", None, "No such file"),
        ("127.0.0.1:1", "", "not a file of Driveprint's keys"),
        ("127.0.0.1:1", '{"role": "reader", "broker": "a", "public": "b", "secret": "c"}', "not a"),
    ],
)
def test_a_bad_address_or_key_file_is_named(driveprint, monkeypatch, tmp_path, bus, key, cause):
    if key is not None:
        (tmp_path / "my.key").write_text(key)
    monkeypatch.setenv("DRIVEPRINT_BUS", bus)
    monkeypatch.setenv("DRIVEPRINT_KEY", str(tmp_path / "my.key"))
    assert cause in driveprint("status", status=2)
