import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from driveprint.errors import CoreError, ProfileError
from driveprint.outputs import OutputKind, starts_like
from driveprint.progress import progress
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint_cli.options import add_json_option, add_recording_options, add_vehicle_filter
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_output
from driveprint_cli.parsing import Commands
from driveprint_hdl import simulation
from driveprint_hdl.export import EXPORT, export_core, exported_rtl, read_export
from driveprint_hdl.presets import PRESETS, Topology, preset

# A board project may have grown in it, so only --force writes over one.
_CORE_FOLDER = OutputKind("an exported core", is_folder=True)
_BITSTREAM = OutputKind("an ECP5 bitstream", starts_like(rb"\xff\x00Part: LFE5U"), private=False)
_REPORT_COLUMNS = {
    "Topology": "topology",
    "Build": "preset",
    "LUTs": "luts",
    "Flip-flops": "flip_flops",
    "DSPs": "dsps",
    "Block RAMs": "block_rams",
    "Latency": "latency_cycles",
    "Interval": "interval_cycles",
    "Fits Zynq-7020": "fits_zynq_7020",
    "ECP5 MHz": "ecp5_mhz",
}
_REPORT_NOTES = """
In brackets: the paper's figures, from the vendor's tools. Ours are from Yosys for 7-series, with
the bus interface and the LUTs used as memory. Cycles are measured in simulation.
The clock rate is routed on an ECP5, and is not comparable with the paper's 183 MHz on a Zynq."""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Commands(parser)
    actions.add("setup", _setup, "install the simulators for this user, without root")

    report = actions.add(
        "report", _report, "synthesise the core and measure its cycles, beside the paper's"
    )
    report.add_argument("--topology", metavar="N-L-M", help="one build only, as in 8-32-11")
    report.add_argument(
        "--preset",
        choices=(*PRESETS, "apps"),
        help="one build only; `apps` is sized for the virtual car's models (default: small)",
    )
    report.add_argument("--export", type=Path, metavar="FOLDER", help="the build in an export")
    report.add_argument("--route", action="store_true", help="one build only, routed on an ECP5")
    add_output(report, "--bitstream", _BITSTREAM, metavar="FILE.bit", help="route, and keep this")
    add_json_option(report)

    export = actions.add(
        "export",
        _export,
        "write a core sized to its models, with drivers and an agent, for a board",
    )
    add_output(
        export,
        "folder",
        EXPORT,
        nargs="?",
        default=Path("driveprint-core"),
        metavar="FOLDER",
        help="a new or empty one (default: %(default)s)",
    )
    add_vehicle_filter(
        export, "whose models (default: the default vehicle's, or the virtual car's)"
    )
    export.add_argument(
        "--app",
        action="append",
        metavar="NAME",
        help="an app to hold; may be repeated (default: each that has a network in the vehicle)",
    )
    export.add_argument(
        "--estimator",
        action="append",
        type=Path,
        metavar="FILE",
        help="a fitted OS-ELM from joblib.dump, which runs code when loaded; may be repeated",
    )
    export.add_argument("--preset", choices=PRESETS, help="this build, in place of a sized one")
    export.add_argument("--topology", metavar="N-L-M", help="of the preset (default: 8-32-11)")

    serve = actions.add("serve", _serve, "run an export's RTL as a simulated board")
    serve.add_argument("folder", type=Path, metavar="FOLDER", help="from `hdl export`")
    serve.add_argument("socket", type=Path, metavar="SOCKET", help="to give as the board's DEVICE")

    sweep = actions.add("sweep", _sweep, "measure accuracy against word length on held-out trips")
    sweep.add_argument(
        "dataset", type=Path, metavar="DATASET", help="a folder for each driver, or a public set"
    )
    sweep.add_argument("--app", choices=("identity", "state"), default="identity")
    add_recording_options(sweep)
    add_json_option(sweep)


def _setup(_: argparse.Namespace) -> None:
    simulation.setup()
    print("The RTL back end is ready.")


def _report(args: argparse.Namespace) -> None:
    from driveprint_hdl import ecp5, report

    routed = args.route or args.bitstream is not None
    if (args.export or args.preset == "apps") and args.topology is not None:
        raise CoreError("That build has its models' topologies: leave out --topology.")
    if args.export and args.preset:
        raise CoreError("--export and --preset each name a build: give one.")
    one = args.topology is not None or args.preset or args.export or routed
    if args.export:
        builds = [report.exported_build(args.export, routed)]
    elif args.preset == "apps":
        builds = [report.apps_build(routed)]
    elif one:
        builds = [report.preset_build(args.preset or "small", _topology(args), routed)]
    else:
        builds = report.standard_builds()
        say("Synthesising every build takes about ten minutes, unless they are cached.")
    results = list(progress(report.measure_all(builds), "Synthesising", len(builds)))
    if args.bitstream:
        args.bitstream.write(ecp5.route(builds[0].core).bitstream)
    if args.json:
        print_json(results[0] if one else {"builds": results})
    else:
        rows = ([_cell(result, key) for key in _REPORT_COLUMNS.values()] for result in results)
        print_table(list(_REPORT_COLUMNS), rows)
        print(_REPORT_NOTES)


def _topology(args: argparse.Namespace) -> Topology:
    return Topology.parse("8-32-11" if args.topology is None else args.topology)


def _cell(result: dict[str, Any], key: str) -> str:
    value, published = result[key], (result["paper"] or {}).get(key)
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = f"{value:,g}" if isinstance(value, int | float) else value or ""
    return f"{text} ({published:,})" if published else text


def _export(args: argparse.Namespace) -> None:
    from driveprint_hdl.stimuli import random_network

    if args.topology is not None and args.preset not in ("small", "fast"):
        raise CoreError("--topology shapes a preset: add --preset small or --preset fast.")
    core = preset(args.preset, _topology(args)) if args.preset else None
    models: dict[str, object] = {file.name: _estimator(file) for file in args.estimator or ()}
    origins = ["The estimators hold what they were fitted on."] if models else []
    if args.app or args.vehicle or not (models or args.preset in ("small", "fast")):
        networks, origin = _app_networks(args.vehicle, args.app)
        models, origins = {**networks, **models}, [origin, *origins]
    elif core and not models:
        models = {"random": random_network(core, _topology(args))}
        origins = ["Its network is random, and only for testing."]
    exported = export_core(args.folder, models, core=core, origin=" ".join(origins))
    print_table(
        ("Model", "Topology", "Cycles"),
        (
            (name, str(shape), exported.latency_cycles(name))
            for name, shape in exported.topologies.items()
        ),
    )
    print(f"\nWrote {args.folder}.", *origins)
    say(f"For the core's size, run: driveprint hdl report --export {args.folder}")


def _app_networks(asked_vehicle: str | None, apps: list[str] | None) -> tuple[dict[str, Any], str]:
    """The networks of the chosen apps, and a sentence on whose they are."""
    from driveprint.apps.registry import load_app
    from driveprint.home import home_folder
    from driveprint.store.store import Store
    from driveprint_hdl.app_networks import vehicle_networks, virtual_networks

    names, vehicle = [load_app(name).name for name in apps or ()], asked_vehicle or DEFAULT_VEHICLE
    with Store(home_folder()) as store:
        own = {} if is_simulated(vehicle) else vehicle_networks(store, vehicle)
    if not own and asked_vehicle and not is_simulated(vehicle):
        raise ProfileError(f"nobody is enrolled in vehicle {vehicle}; enrol its drivers first")
    virtual = {} if own and own.keys() >= set(names) else virtual_networks()
    names = names or list(own or virtual)
    if without := [name for name in names if name not in virtual | own]:
        raise CoreError(f"The app {without[0]} has no network for a core: leave it out.")
    origins = []
    if real := [name for name in names if name in own]:
        origins += [f"The networks of {', '.join(real)} are vehicle {vehicle}'s: personal data."]
    if simulated := [name for name in names if name not in own]:
        origins += [f"The networks of {', '.join(simulated)} are the simulated virtual car's."]
    return {name: (virtual | own)[name] for name in names}, " ".join(origins)


def _estimator(file: Path) -> object:
    import joblib

    try:
        return joblib.load(file)
    except OSError:
        raise
    except Exception:  # unpickling can raise anything
        raise CoreError(f"{file}: not an estimator saved by joblib.dump.") from None


def _serve(args: argparse.Namespace) -> None:
    if args.socket.exists():
        raise CoreError(f"{args.socket}: something is there already; remove it, or name another.")
    simulator = simulation.ensure_built(
        read_export(args.folder).core, design=exported_rtl(args.folder)
    )
    simulation.run("driveprint_hdl.sim.board:serve", [str(args.socket)], simulator)


def _sweep(args: argparse.Namespace) -> None:
    from driveprint.evaluation.splits import comparable
    from driveprint.recordings.datasets import load_dataset
    from driveprint.training.labelled_trips import load_labelled
    from driveprint_hdl.sweep.folds import MEASURES, identity_fold_tests, state_fold_tests
    from driveprint_hdl.sweep.word_lengths import sweep

    reading = {"vehicle": args.vehicle, "dbc": args.dbc, "mapping": args.mapping}
    if args.app == "identity":
        dataset = comparable(load_dataset(args.dataset, **reading))
        warnings, fold_tests = dataset.warnings, identity_fold_tests(dataset)
    else:
        labelled = load_labelled(args.dataset, **reading)
        warnings, fold_tests = tuple(labelled.warnings), state_fold_tests(labelled)
    for warning in warnings:
        say(warning)
    found = sweep(fold_tests)
    if args.json:
        print_json({"app": args.app, "measure": MEASURES[args.app], **asdict(found)})
        return
    rows = ([bits, *map("{:.1%}".format, row.values())] for bits, row in found.narrowed.items())
    print_table(["Bits", "Inputs", "Activations", "Output weights", "All three"], rows)
    print(f"\nThe shipped core: {found.shipped:.2%}. Floating point: {found.floating_point:.2%}.")
    print(f"Accuracy over {found.answers:,} {MEASURES[args.app]}.")
