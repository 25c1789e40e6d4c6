"""Runs `enroll` and `analyze` on emulated arm64, and compares the decisions with this machine's.

    sudo apt install debootstrap qemu-user-static
    sudo .venv/bin/python benchmarks/compare_arm64.py FOLDER DRIVERS

FOLDER keeps Debian's arm64 Python and the wheels between runs. DRIVERS has a folder of recordings
for each driver. Of three drivers, the first recordings are enrolled and the second are analysed.
"""

import json
import math
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv") or ROOT / ".tools/bin/uv"


def run(*command: object, **variables: object) -> None:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run(list(map(str, command)), env=environment, check=True, stdout=subprocess.DEVNULL)


def arm64_python(folder: Path) -> list[object]:
    """The command of an emulated Python 3.11 that has Driveprint, installed from wheels alone."""
    system = folder / "system"
    if not (system / "usr/bin/python3.11").exists():
        options = "--arch=arm64", "--foreign", "--variant=minbase", "--include=python3,libstdc++6"
        run("debootstrap", *options, "bookworm", system)
        # Nothing is configured, so no arm64 program has to run for this.
        for package in system.glob("var/cache/apt/archives/*.deb"):
            run(
                "sh",
                "-c",
                'dpkg-deb --fsys-tarfile "$0" | tar -xC "$1" --keep-directory-symlink',
                package,
                system,
            )
    with TemporaryDirectory() as wheels:
        run(UV, "build", "--quiet", "--wheel", "--out-dir", wheels, ROOT)
        target = "--python-platform", "aarch64-manylinux_2_36", "--python-version", "3.11"
        place = "--target", system / "usr/local/lib/python3.11/dist-packages", "--compile-bytecode"
        wanted = (
            "--only-binary",
            ":all:",
            "--reinstall-package",
            "driveprint",
            *Path(wheels).glob("*.whl"),
        )
        run(UV, "pip", "install", "--quiet", *target, *place, *wanted)
    return [
        "qemu-aarch64-static",
        "-cpu",
        "cortex-a72",
        "-L",
        system,
        system / "usr/bin/python3.11",
    ]


def analyze(python: list[object], home: Path, trips: list[Path]) -> list[bytes]:
    with TemporaryDirectory() as folder:
        decisions = Path(folder, "decisions.jsonl")
        options = "--decisions", decisions, "--jobs", 1
        run(*python, "-m", "driveprint_cli", "analyze", *trips, *options, DRIVEPRINT_HOME=home)
        return decisions.read_bytes().splitlines()


def compare(what: str, ours: list[bytes], theirs: list[bytes]) -> None:
    pairs = list(zip(ours, theirs, strict=True))
    same = sum(one == other for one, other in pairs)
    print(f"{what}: {same:,} of {len(pairs):,} decisions are the same bytes.")
    differences = defaultdict(list)
    for one, other in (map(json.loads, pair) for pair in pairs):
        for key in (key for key in one if one[key] != other[key]):
            differences[key].append(distance(one[key], other[key]))
    for key, distances in sorted(differences.items()):
        size = "" if math.inf in distances else f", by {max(distances):.2g} at most"
        print(f"  `{key}` differs in {len(distances):,}{size}.")


def distance(one: object, other: object) -> float:
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return max(map(distance, one.values(), other.values()))
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other)
    return 0 if one == other else math.inf


def main(folder: Path, drivers: Path) -> None:
    recordings = {
        each.name: sorted(each.iterdir()) for each in sorted(drivers.iterdir()) if each.is_dir()
    }
    recordings = dict(list(recordings.items())[:3])
    trips = [files[1] for files in recordings.values()]
    pythons = {"native": [sys.executable], "arm64": arm64_python(folder.resolve())}
    with TemporaryDirectory() as homes:
        decisions = {}
        for machine, python in pythons.items():
            for name, files in recordings.items():
                command = "-m", "driveprint_cli", "enroll", name, files[0]
                run(*python, *command, DRIVEPRINT_HOME=Path(homes, machine))
            decisions[machine] = analyze(python, Path(homes, machine), trips)
        compare("Enrolled and analysed on each machine", *decisions.values())
        moved = analyze(pythons["arm64"], Path(homes, "native"), trips)
        compare("One home, analysed on both", decisions["native"], moved)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
