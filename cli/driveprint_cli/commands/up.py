import argparse
import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from driveprint.errors import DriveprintError
from driveprint.home import home_folder
from driveprint.store.outbox import Outbox
from driveprint.store.retention import retention
from driveprint.store.store import open_store
from driveprint.words import counted
from driveprint_cli.config_file import add_config_option
from driveprint_cli.launcher import Launcher
from driveprint_cli.options import add_playing_options
from driveprint_cli.sources import chosen_playback
from driveprint_dashboard.listener import DEFAULT_PORT, port_number
from driveprint_hdl import toolchain
from driveprint_hdl.backends import Backend, ModelBackend, load_backend
from driveprint_ingest.sources.base import (
    Source,
    chosen_live_source,
    option_defaults,
    source_classes,
)
from driveprint_proto.address import TcpAddress, claim
from driveprint_sinks.sink import add_sink_options, configured_sinks, sink_options
from driveprint_supervisor.reconciler import Instance
from driveprint_supervisor.system import MAX_ACCELERATORS, System

_EXAMPLES = """\
examples:
  driveprint up                        watch the virtual car
  driveprint up trip.csv --speed 20    play a recording
  driveprint up --watch FOLDER         add logs to the journal as they arrive
  driveprint up --obd /dev/ttyUSB0     follow a car through an OBD-II dongle
  driveprint up --config car.toml      take the options from a file"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [RECORDING ...] [OPTION ...]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _EXAMPLES
    parser.add_argument(
        "recordings", nargs="*", metavar="RECORDING", help="logs to play (default: the virtual car)"
    )
    add_playing_options(parser)
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="a story for the virtual car")
    parser.add_argument(
        "--watch", type=Path, metavar="FOLDER", help="add its logs to the journal as they arrive"
    )
    for source in source_classes().values():
        source.add_options(parser)
    add_sink_options(parser)
    add_config_option(parser)
    parser.add_argument(
        "--backend",
        metavar="NAME",
        help="rtl, the simulated core; model, its bit-exact model; board:DEVICE, a real one; or a "
        "plug-in (default: rtl once it is set up)",
    )
    parser.add_argument(
        "--accelerators",
        type=int,
        default=1,
        metavar="N",
        help="cores to run here; 0 needs --listen (default: 1)",
    )
    parser.add_argument(
        "--listen",
        type=TcpAddress.parse,
        metavar="HOST:PORT",
        help="admit holders of `driveprint keys` on this port and the next two",
    )
    parser.add_argument(
        "--port",
        type=port_number,
        metavar="N",
        help=f"the dashboard's port (default: {DEFAULT_PORT})",
    )
    parser.add_argument(
        "--once", action="store_true", help="exit when the source ends; no dashboard without --port"
    )


def run(args: argparse.Namespace, *, idle: bool = False) -> None:
    source, live = _source(args)
    sinks = _checked_sinks(options := sink_options(vars(args)))
    source["idle"] |= idle
    backend_name = args.backend or ("rtl" if toolchain.is_ready() else "model")
    backend = load_backend(backend_name)
    system = System({}, dashboard=args.port is not None or not args.once)
    system.min_accelerators = 0 if args.listen else 1
    system.max_accelerators = 1 if backend.is_one_core else MAX_ACCELERATORS
    system.scale(args.accelerators)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with claim(home_folder()) as address:
        backend.prepare()
        source_path, system_path = address.folder / "source.json", address.folder / "system.json"
        source_path.write_bytes(msgspec.json.encode(source))
        system.arguments = {
            "ingest": [
                "--source",
                str(source_path),
                *_option("--speed", args.speed),
                *(["--once"] if args.once else []),
            ],
            "trainer": _watching(args),
            "broker": _option("--listen", args.listen),
            "apps": [*_option("--decisions", args.decisions), *(["--force"] if args.force else [])],
            "accelerator": [f"--backend={backend_name}"],
            "dashboard": _option("--port", args.port) + ["--view=history"] * source["idle"],
        }
        with open_store() as store:
            # Before any service starts, so that no event comes too early to be kept.
            Outbox(store).set_sinks(sinks)
        if sinks:
            sinks_path = address.folder / "sinks.json"
            sinks_path.write_bytes(msgspec.json.encode(options))
            system.arguments["sinks"] = _option("--sinks", sinks_path)
        system.save(system_path)
        supervisor = Instance("supervisor", "supervisor", ("--system", str(system_path)))
        greeting = [] if idle else [_greeting(backend, args)]
        launcher = Launcher(
            address, home_folder(), "\n".join([*greeting, _what_is_kept(args)]), live
        )
        try:
            launcher.run(supervisor, once=args.once, has_sinks=bool(sinks))
        except KeyboardInterrupt:
            if args.once:
                raise


def _source(args: argparse.Namespace) -> tuple[dict[str, Any], Source | None]:
    """The options that the ingest service gets, and the live source that they name."""
    options = msgspec.structs.asdict(chosen_playback(args))
    for source in source_classes().values():
        options |= {name: getattr(args, name) for name in option_defaults(source)}
    live = chosen_live_source(options)
    if args.enroll and not (args.recordings or live):
        raise DriveprintError(
            "--enroll needs that person's driving; give a recording or a live car"
        )
    if live and (args.speed or args.once):
        raise DriveprintError("a live car has its own pace and no end; drop --speed and --once")
    if args.watch and not args.watch.is_dir():
        raise DriveprintError(f"{args.watch}: there is no such folder to watch; check the path")
    if args.watch and args.once:
        raise DriveprintError("a watched folder has no end; use `driveprint trips add FOLDER`")
    options["idle"] = bool(args.watch) and not (args.recordings or args.scenario)
    return options, live


def _checked_sinks(options: dict[str, Any]) -> list[str]:
    """The sinks' names. They are set up in a passing process, since their libraries are large."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(_sink_names, options).result()


def _sink_names(options: dict[str, Any]) -> list[str]:
    return list(configured_sinks(options))


def _watching(args: argparse.Namespace) -> list[str]:
    names = ("watch", "vehicle", "dbc", "mapping") if args.watch else ()
    return [word for name in names for word in _option(f"--{name}", getattr(args, name))]


def _what_is_kept(args: argparse.Namespace) -> str:
    with open_store() as store:
        kept = retention(store).describe()
    watched = f"\nWatching {args.watch}. Its trips are kept whole until you remove them."
    return kept + watched if args.watch else kept


def _option(flag: str, value: object) -> list[str]:
    return [] if value is None else [f"{flag}={value}"]


def _greeting(backend: Backend, args: argparse.Namespace) -> str:
    if not args.accelerators:
        return "Driveprint is up. It decides once an accelerator has joined from outside."
    is_fallback = isinstance(backend, ModelBackend) and not args.backend
    hint = " For the RTL core, run `driveprint hdl setup` once." if is_fallback else ""
    cores = counted(args.accelerators, "accelerator")
    return f"Driveprint is up, with {cores} on {backend.description}.{hint}"
