"""Size and speed of builds of the core, beside the paper's."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from os import cpu_count
from pathlib import Path
from typing import Any, NamedTuple

from driveprint.errors import CoreError
from driveprint_hdl import cycles, ecp5, synthesis
from driveprint_hdl.app_networks import virtual_networks
from driveprint_hdl.export import read_export
from driveprint_hdl.limits import check_fits
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import PRESETS, Topology, preset
from driveprint_hdl.sizing import size_core
from driveprint_hdl.stimuli import random_network

DRIVER_IDENTIFICATION = Topology(8, 32, 11)
_MAX_MULTIPLIERS = 512
"""More than twice a Zynq-7020's would keep Yosys busy for a very long time."""


class PaperFigures(NamedTuple):
    luts: int | None
    flip_flops: int | None
    dsps: int
    mhz: int | None


PAPER = {
    Topology(2, 8, 1): PaperFigures(2403, 577, 9, 186),
    Topology(4, 16, 1): PaperFigures(5128, 1126, 17, 185),
    Topology(5, 16, 1): PaperFigures(5384, 1182, 17, None),
    Topology(8, 32, 1): PaperFigures(9801, 2320, 33, 183),
    Topology(16, 64, 1): PaperFigures(18539, 4527, 65, 179),
    Topology(8, 32, 12): PaperFigures(None, None, 44, None),
    DRIVER_IDENTIFICATION: PaperFigures(10623, 2894, 43, 183),
}
"""Tables 1 and 4 of del Campo et al., from the vendor's tools on a Zynq-7020."""


class Build(NamedTuple):
    name: str
    core: Parameters
    topology: Topology
    """Whose cycles are measured."""
    routed: bool = False


def preset_build(name: str, topology: Topology, routed: bool = False) -> Build:
    return Build(name, preset(name, topology), topology, routed)


def apps_build(routed: bool = False) -> Build:
    """The core that `hdl export` writes for the virtual car, in which every app has a model."""
    networks = virtual_networks()
    topologies = (Topology.of(network) for own in networks.values() for network in own)
    return Build("apps", size_core(networks), _slowest(topologies), routed)


def exported_build(folder: Path, routed: bool = False) -> Build:
    core, topologies = read_export(folder)
    inputs, neurons, outputs = _slowest(topologies.values())
    return Build("exported", core, Topology(inputs, neurons, min(outputs, core.outputs)), routed)


def standard_builds() -> list[Build]:
    return [
        *(preset_build("small", shape) for shape in PAPER if shape != DRIVER_IDENTIFICATION),
        *(preset_build(name, DRIVER_IDENTIFICATION, name != "shipped") for name in PRESETS),
        apps_build(routed=True),
    ]


def _slowest(topologies: Iterable[Topology]) -> Topology:
    return max(topologies, key=lambda topology: (topology.neurons, topology))


def measure_all(builds: Sequence[Build]) -> Iterator[dict[str, Any]]:
    for build in builds:
        _check(build)
    pool = ThreadPoolExecutor(min(cpu_count() or 1, 4))
    try:
        yield from pool.map(_measure, builds)
    finally:
        pool.shutdown(cancel_futures=True)


def _check(build: Build) -> None:
    core, name = build.core, f"The {build.name} core for {build.topology}"
    if build.topology.outputs > core.outputs:
        raise CoreError(f"{name} has {core.outputs} outputs a pass: ask for no more.")
    if core.multipliers > _MAX_MULTIPLIERS:
        raise CoreError(
            f"{name} has {core.multipliers} multipliers, and a report takes {_MAX_MULTIPLIERS} "
            "at most: use fewer inputs or outputs."
        )
    if build.routed and core.multipliers > ecp5.MULTIPLIERS:
        raise CoreError(
            f"{name} has {core.multipliers} multipliers, and the ECP5 has "
            f"{ecp5.MULTIPLIERS}: leave out --route."
        )
    check_fits(random_network(core, build.topology), core)


def _measure(build: Build) -> dict[str, Any]:
    core, topology = build.core, build.topology
    outputs, class_ = cycles.measured(core, topology)
    used = synthesis.resources(core)
    published = PAPER.get(topology)
    paper_cycles = {"latency_cycles": topology.inputs + topology.neurons + 3}
    return {
        "topology": str(topology),
        "preset": build.name,
        **asdict(used),
        "latency_cycles": outputs.latency,
        "interval_cycles": outputs.interval,
        "class_latency_cycles": class_.latency,
        "class_interval_cycles": class_.interval,
        "fits_zynq_7010": used.fits(synthesis.ZYNQ_7010),
        "fits_zynq_7020": used.fits(synthesis.ZYNQ_7020),
        "ecp5_mhz": round(ecp5.route(core).mhz, 1) if build.routed else None,
        "paper": published and published._asdict() | paper_cycles,
        "parameters": asdict(core),
    }
