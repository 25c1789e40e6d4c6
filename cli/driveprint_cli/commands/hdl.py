import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from driveprint.errors import ProfileError
from driveprint.outputs import OutputKind
from driveprint.progress import progress
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated
from driveprint_cli.options import add_json_option, add_recording_options, add_vehicle_filter
from driveprint_cli.output import print_json, print_table, say
from driveprint_cli.output_files import add_output
from driveprint_cli.parsing import Commands
from driveprint_hdl import simulation
from driveprint_hdl.presets import PRESETS, Topology

# A board project may have grown in it, so only --force writes over one.
_CORE_FOLDER = OutputKind("an exported core", is_folder=True)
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
        "--preset", choices=(*PRESETS, "shipped"), help="one build only (default: small)"
    )
    report.add_argument("--route", action="store_true", help="one build only, routed on an ECP5")
    add_json_option(report)

    export = actions.add(
        "export", _export, "write the core, its driver and an identity model for a board"
    )
    add_output(
        export,
        "folder",
        _CORE_FOLDER,
        nargs="?",
        default=Path("driveprint-core"),
        metavar="FOLDER",
        help="a new or empty one (default: %(default)s)",
    )
    add_vehicle_filter(export, "whose model (default: the default vehicle's, or the virtual car's)")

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
    from driveprint_hdl.report import DRIVER_IDENTIFICATION, Build, measure_all, standard_builds

    if one := args.topology is not None or args.preset or args.route:
        topology = DRIVER_IDENTIFICATION if args.topology is None else Topology.parse(args.topology)
        builds = [Build(args.preset or "small", topology, args.route)]
    else:
        builds = standard_builds()
        say("Synthesising every build takes about ten minutes, unless they are cached.")
    results = list(progress(measure_all(builds), "Synthesising", len(builds)))
    if args.json:
        print_json(results[0] if one else {"builds": results})
    else:
        rows = ([_cell(result, key) for key in _REPORT_COLUMNS.values()] for result in results)
        print_table(list(_REPORT_COLUMNS), rows)
        print(_REPORT_NOTES)


def _cell(result: dict[str, Any], key: str) -> str:
    value, published = result[key], (result["paper"] or {}).get(key)
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = f"{value:,g}" if isinstance(value, int | float) else value or ""
    return f"{text} ({published:,})" if published else text


def _export(args: argparse.Namespace) -> None:
    from driveprint.home import home_folder
    from driveprint.store.store import Store
    from driveprint_hdl.export import export
    from driveprint_hdl.exported_model import enrolled_model, virtual_model

    vehicle = args.vehicle or DEFAULT_VEHICLE
    with Store(home_folder()) as store:
        model = enrolled_model(store, vehicle)
    if model is None and args.vehicle and not is_simulated(vehicle):
        raise ProfileError(f"nobody is enrolled in vehicle {vehicle}; enrol its drivers first")
    if model is None or is_simulated(vehicle):
        origin = "the virtual car's: it is simulated, and knows no real driver"
    else:
        origin = f"of the drivers enrolled in vehicle {vehicle}: it is their personal data"
    export(model or virtual_model(), origin, args.folder)
    print(f"Wrote {args.folder}. Its model is {origin}.")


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
