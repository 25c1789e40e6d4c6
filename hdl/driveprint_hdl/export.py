"""Writes a folder that takes a core to a board, and needs nothing of Driveprint."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from driveprint.errors import CoreError
from driveprint.learning.elm import FixedPointELM
from driveprint.learning.network import Network
from driveprint.outputs import Output, OutputKind
from driveprint_hdl import cycles, register_formats, sources, vectors
from driveprint_hdl.app_networks import networks_in
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import Topology
from driveprint_hdl.sizing import check_all_fit, size_core
from driveprint_hdl.sources import TOP, Sources

EXPORT = OutputKind("an exported core", is_folder=True)

_IMPORT = re.compile(r"^from (driveprint[\w.]*) import", re.MULTILINE)
# Tcl and SystemVerilog have their own uses for the usual `$` and `{}`.
_FIELD = re.compile(r"@\{(\w+)\}")
_PROGRAMS = ("driveprint_hdl.board.agent", "driveprint_hdl.board.self_test")
_STAND_INS = dict.fromkeys(
    ("driveprint.errors", "driveprint.learning.network"), "driveprint_hdl.board.standins"
)


class Exported(NamedTuple):
    core: Parameters
    topologies: dict[str, Topology]
    """Of each model's largest network."""

    def latency_cycles(self, name: str) -> int:
        """Of one pass, by the streams."""
        inputs, neurons, outputs = self.topologies[name]
        one_pass = Topology(inputs, neurons, min(outputs, self.core.outputs))
        return cycles.expected(self.core, one_pass).latency


def export_core(
    folder: str | Path | Output,
    models: Mapping[str, object],
    *,
    core: Parameters | None = None,
    origin: str = "Its networks are those that `export_core` was given.",
) -> Exported:
    """Write the RTL, the drivers, the agent and a testbench for a core that holds `models`.

    Args:
        folder: A new or empty one. It appears whole or not at all.
        models: By name, a fitted OS-ELM estimator, an app's model, or a network.
        core: The build to write. By default it is the smallest that holds the models.
        origin: A sentence for the folder's README on where the models come from.

    >>> import tempfile, numpy as np
    >>> from driveprint import OSELMRegressor
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = OSELMRegressor(hidden_neurons=50).fit(x, x.sum(axis=1))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_core(folder, {"sum": model}).core.multipliers
    4
    """
    output = folder if isinstance(folder, Output) else Output(folder, EXPORT)
    networks = {name: list(networks_in(model)) for name, model in models.items()}
    for name, own in (networks or {"models": []}).items():
        if not own:
            raise CoreError(f"{name}: it holds no network for a core.")
    core = core or size_core(networks)
    check_all_fit(networks, core)
    largest = {name: max(own, key=_weights) for name, own in networks.items()}
    exported = Exported(core, {name: Topology.of(network) for name, network in largest.items()})
    saved = {
        name: vectors.as_json(network, core) | _host_terms(models[name])
        for name, network in largest.items()
    }
    rtl = sources.rtl(core)
    fields = {
        "origin": origin,
        "networks": _network_table(exported),
        "registers": register_formats.markdown_tables().rstrip(),
        "rtl_files": "\n".join(f"      - rtl/{name}" for name in rtl if name.endswith(".sv")),
        "in_bits": core.input_beat_bits,
        "out_bits": core.output_beat_bits,
    }
    files = {
        **{f"rtl/{name}": text for name, text in rtl.items()},
        **{f"{TOP}/{name}": text for name, text in _python_package().items()},
        **{f"c/{name}": text for name, text in sources.read("board/c/*").items()},
        **{
            name: _FIELD.sub(lambda m: str(fields[m[1]]), text)
            for name, text in _templates().items()
        },
        f"{TOP}.h": register_formats.c_header(core),
        "c/networks.h": vectors.c_header(largest, core),
        "testbench/vectors.txt": vectors.testbench_lines(largest, core),
        "networks.json": json.dumps(saved, separators=(",", ":")),
        "core.json": json.dumps(asdict(exported.core) | {"topologies": exported.topologies}),
    }
    with output.open_folder() as draft:
        sources.write(files, draft)
    return exported


def read_export(folder: Path) -> Exported:
    try:
        saved = json.loads((folder / "core.json").read_bytes())
        topologies = {name: Topology(*shape) for name, shape in saved.pop("topologies").items()}
        return Exported(msgspec.convert(saved, Parameters, strict=False), topologies)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, msgspec.ValidationError):
        raise CoreError(f"{folder}: not a folder that `driveprint hdl export` wrote.") from None


def exported_rtl(folder: Path) -> Sources:
    """The folder's own Verilog, in the order of compilation."""
    names = sources.rtl(read_export(folder).core)
    try:
        return {name: (folder / "rtl" / name).read_text(encoding="utf-8") for name in names}
    except OSError as error:
        raise CoreError(f"{error.filename}: {error.strerror}; export the core again.") from None


def _templates() -> Sources:
    testbench = {f"testbench/{name}": t for name, t in sources.read("board/testbench/*").items()}
    loose = (sources.read(f"board/*.{suffix}") for suffix in ("md", "tcl", "core"))
    return testbench | {name: text for files in loose for name, text in files.items()}


def _weights(network: Network) -> int:
    return network.hidden.weights.size + network.output_weights.size


def _host_terms(model: object) -> dict[str, object]:
    """What turns an estimator's rows into inputs, and its outputs into predictions."""
    fixed = model.to_fixed_point() if hasattr(model, "to_fixed_point") else model
    if not isinstance(fixed, FixedPointELM):
        return {}
    return {
        "input_centres": fixed.scale.centres.ravel().tolist(),
        "input_gains": fixed.scale.gains.ravel().tolist(),
        "output_fraction_bits": fixed.accumulator_fraction_bits,
        "intercepts": fixed.intercepts.ravel().tolist(),
        **({"classes": model.classes_.tolist()} if hasattr(model, "classes_") else {}),
    }


def _network_table(exported: Exported) -> str:
    return "\n".join(
        f"| {name} | {topology} | {exported.latency_cycles(name):,} |"
        for name, topology in exported.topologies.items()
    )


def _python_package() -> Sources:
    """The very modules that Driveprint itself uses, with their imports made relative."""
    package = {"__init__.py": '"""The driver and the agent of Driveprint\'s ELM core."""\n'}

    def include(module: str) -> str:
        module = _STAND_INS.get(module, module)
        name, spec = module.rpartition(".")[2], find_spec(module)
        if f"{name}.py" not in package and spec and spec.origin:
            text = Path(spec.origin).read_text(encoding="utf-8")
            package[f"{name}.py"] = _IMPORT.sub(lambda m: f"from .{include(m[1])} import", text)
        return name

    for program in _PROGRAMS:
        include(program)
    return package
