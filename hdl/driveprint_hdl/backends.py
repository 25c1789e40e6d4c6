"""What an accelerator evaluates networks on. Back ends register by entry point, as apps do."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import ClassVar

from driveprint.errors import CoreError
from driveprint.learning.network import Core, ModelCore, Network
from driveprint_hdl.limits import check_fits

ENTRY_POINT_GROUP = "driveprint.backends"

Serve = Callable[[Core, list[str]], None]
"""A module-level function, which a back end may call in another process."""


class Backend:
    """Subclass it and define `open`. `--backend NAME:ARGUMENT` gives it its `argument`."""

    description: ClassVar[str]
    """Completes "Driveprint is up, with 1 accelerator on ..."."""
    argument_name: ClassVar[str | None] = None
    """Set if it needs an argument."""
    is_one_core: ClassVar[bool] = False
    """Whether one accelerator at most can use it."""

    def __init__(self, argument: str = "") -> None:
        self.argument = argument

    def open(self) -> Core:
        """The core. Raises `CoreError` if there is none."""
        raise NotImplementedError(f"{type(self).__name__} must define `open`")

    def prepare(self) -> None:
        """Called once before the system starts, so that a fault is reported at once."""
        self.open()

    def run(self, serve: Serve, argv: list[str]) -> None:
        serve(self.open(), argv)

    def check(self, network: Network) -> None:
        """Raise `CoreError` for a network that the core would evaluate but should not."""


class ModelBackend(Backend):
    description = "the model back end (bit-exact)"

    def open(self) -> Core:
        return ModelCore()

    def check(self, network: Network) -> None:
        """It has the limits of the shipped core, so that both give the same decisions."""
        check_fits(network)


class RtlBackend(Backend):
    description = "the RTL back end (SystemVerilog under cocotb and Verilator)"

    def prepare(self) -> None:
        from driveprint_hdl import simulation

        simulation.ensure_built()

    def run(self, serve: Serve, argv: list[str]) -> None:
        from driveprint_hdl import simulation

        simulation.run(f"{serve.__module__}:{serve.__name__}", argv)


class BoardBackend(Backend):
    description = "a memory-mapped core"
    argument_name = "DEVICE"
    is_one_core = True

    def open(self) -> Core:
        from driveprint_hdl.board.devices import open_core

        return open_core(self.argument)


def load_backend(choice: str) -> Backend:
    """The back end that `--backend` names: "model", "rtl", "board:DEVICE", or a plug-in's."""
    name, _, argument = choice.partition(":")
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        there = ", ".join(sorted(installed.names))
        raise CoreError(f"no back end is called {name!r}; there are: {there}")
    kind: type[Backend] = installed[name].load()
    if bool(argument) != bool(kind.argument_name):
        form = f"{name}:{kind.argument_name}" if kind.argument_name else name
        raise CoreError(f"--backend {choice}: write it as {form}")
    return kind(argument)
