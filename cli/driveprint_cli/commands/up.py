import argparse
import signal
import time
from pathlib import Path

import msgspec

from driveprint.errors import DriveprintError
from driveprint.home import home_folder
from driveprint_cli.narration import Narrator
from driveprint_cli.options import add_playing_options
from driveprint_cli.output import counted, say
from driveprint_cli.sources import chosen_source
from driveprint_hdl import toolchain
from driveprint_proto.address import Address, claim
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Heartbeat, Notice
from driveprint_proto.roster import Roster
from driveprint_proto.service import STOP_GRACE_S
from driveprint_supervisor.processes import Instance, Processes
from driveprint_supervisor.reconciling import Reconciler
from driveprint_supervisor.system import System, checked_scale

_POLL_S = 0.05


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="*", metavar="RECORDING", help="default: the virtual car"
    )
    add_playing_options(parser)
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="the virtual car's story")
    parser.add_argument(
        "--backend",
        choices=("rtl", "model"),
        help="the simulated core, or its bit-exact model (default: rtl once it is set up)",
    )
    parser.add_argument(
        "--accelerators", type=int, default=1, metavar="N", help="cores to run (default: 1)"
    )
    parser.add_argument("--once", action="store_true", help="exit when the source ends")


def run(args: argparse.Namespace) -> None:
    if args.recordings and args.scenario:
        raise DriveprintError("--scenario is for the virtual car; give it or recordings, not both")
    if args.enroll and not args.recordings:
        raise DriveprintError("--enroll needs a recording of that person's driving")
    source, accelerators = chosen_source(args), checked_scale(args.accelerators)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with claim(home_folder()) as address:
        backend = _backend(args.backend)
        source_path, system_path = address.folder / "source.json", address.folder / "system.json"
        source_path.write_bytes(msgspec.json.encode(source))
        arguments = {
            "ingest": ["--source", str(source_path), *_option("--speed", args.speed)],
            "apps": _option("--decisions", args.decisions),
            "accelerator": ["--backend", backend],
        }
        System(arguments, accelerators).save(system_path)
        supervisor = Instance("supervisor", "supervisor", ("--system", str(system_path)))
        processes = Processes(address)
        try:
            _watch(address, processes, supervisor, _greeting(backend, args), once=args.once)
        except KeyboardInterrupt:
            if args.once:
                raise
        finally:
            processes.stop_all(STOP_GRACE_S)


def _option(flag: str, value: object) -> list[str]:
    return [] if value is None else [f"{flag}={value}"]


def _backend(asked: str | None) -> str:
    if asked == "model" or (asked is None and not toolchain.is_ready()):
        return "model"
    from driveprint_hdl.simulation import ensure_built

    ensure_built()
    return "rtl"


def _greeting(backend: str, args: argparse.Namespace) -> str:
    cores = f"Driveprint is up, with {counted(args.accelerators, 'accelerator')}"
    if backend == "rtl":
        return f"{cores} on the RTL back end (SystemVerilog under cocotb and Verilator)."
    hint = "" if args.backend else " For the RTL core, run `driveprint hdl setup` once."
    return f"{cores} on the model back end (bit-exact).{hint}"


def _watch(
    address: Address, processes: Processes, supervisor: Instance, greeting: str, *, once: bool
) -> None:
    """Keep the supervisor alive, as it does the rest, and tell what is decided."""
    reconciler, roster = Reconciler(processes), Roster()
    reconciler.reconcile([supervisor], {}, time.monotonic())
    narrator, state = Narrator(), "starting"
    with Bus(address, observer=True) as bus:

        def on_notice(notice: Notice) -> None:
            nonlocal greeting
            if greeting:
                say(greeting)
                greeting = ""
            narrator.on_notice(notice)

        bus.on(Heartbeat, roster.hear)
        bus.on(Notice, on_notice)
        bus.on(Decisions, lambda message: narrator.on_decisions(message.decisions))
        while True:
            bus.poll(_POLL_S)
            reconciler.reconcile([supervisor], roster.alive(), time.monotonic())
            ingest = roster.alive().get("ingest")
            if ingest is None or ingest.details["state"] == state:
                continue
            state = ingest.details["state"]
            if state == "failed":
                raise DriveprintError(ingest.details["error"])
            if state == "ended":
                if once:
                    return
                say("\nThe source has ended. `driveprint replay` plays more; Ctrl-C stops.")
