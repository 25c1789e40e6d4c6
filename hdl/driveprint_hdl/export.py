"""Writes a folder that takes the core and a model to a board, and needs nothing of Driveprint."""

import re
from importlib.util import find_spec
from pathlib import Path

import msgspec

from driveprint.outputs import Output
from driveprint_hdl import register_formats, sources
from driveprint_hdl.exported_model import Exportable, describe, vectors
from driveprint_hdl.limits import check_fits
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.sources import TOP, Sources

_IMPORT = re.compile(r"^from (driveprint[\w.]*) import", re.MULTILINE)
_ENTRY = "driveprint_hdl.board.self_test"
_STAND_INS = dict.fromkeys(
    ("driveprint.codec", "driveprint.errors", "driveprint.learning.network"),
    "driveprint_hdl.board.standins",
)


def export(model: Exportable, origin: str, output: Output) -> None:
    """The folder appears whole or not at all. `origin` says whose model it is."""
    check_fits(model.network)
    texts = sources.read("board/*.md") | sources.read("board/*.tcl")
    registers = register_formats.markdown_tables().rstrip()
    files = {
        **{f"rtl/{name}": text for name, text in sources.rtl(SHIPPED).items()},
        **{f"{TOP}/{name}": text for name, text in _python_package().items()},
        f"{TOP}.h": register_formats.c_header(SHIPPED),
        "vivado.tcl": texts["vivado.tcl"],
        "README.md": texts["README.md"].format(origin=origin, registers=registers),
        "model.json": msgspec.json.encode(describe(model)).decode(),
        "vectors.json": msgspec.json.encode(vectors(model)).decode(),
    }
    with output.open_folder() as folder:
        sources.write(files, folder)


def _python_package() -> Sources:
    """The very modules that the simulator uses, with their imports made relative."""
    package = {"__init__.py": '"""The driver of Driveprint\'s ELM core."""\n'}

    def include(module: str) -> str:
        module = _STAND_INS.get(module, module)
        name, spec = module.rpartition(".")[2], find_spec(module)
        if f"{name}.py" not in package and spec and spec.origin:
            text = Path(spec.origin).read_text(encoding="utf-8")
            package[f"{name}.py"] = _IMPORT.sub(lambda m: f"from .{include(m[1])} import", text)
        return name

    include(_ENTRY)
    return package
