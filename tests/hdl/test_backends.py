import pytest

from driveprint.errors import CoreError
from driveprint_hdl.backends import load_backend


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("gpu", "no back end is called 'gpu'; there are: board, model, rtl"),
        ("board", "write it as board:DEVICE"),
        ("model:fast", "write it as model"),
    ],
)
def test_a_wrong_choice_is_explained(choice, message):
    with pytest.raises(CoreError, match=message):
        load_backend(choice)


def test_a_plug_in_registers_by_entry_point(tmp_path, monkeypatch):
    (tmp_path / "echo_core.py").write_text(
        "from driveprint_hdl.backends import Backend\n"
        "class Echo(Backend):\n"
        "    argument_name = 'TEXT'\n"
        "    def open(self): return self.argument\n"
    )
    (metadata := tmp_path / "echo-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: echo\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[driveprint.backends]\necho = echo_core:Echo\n")
    monkeypatch.syspath_prepend(tmp_path)
    served = []
    load_backend("echo:a:b").run(lambda core, argv: served.append((core, argv)), ["--flag"])
    assert served == [("a:b", ["--flag"])]
