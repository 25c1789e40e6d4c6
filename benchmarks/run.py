"""Runs the benchmarks, or those named: `make bench ARGS="oselm bus"`. Prints a Markdown table."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

from timing import Figure, real_data

FOLDER = Path(__file__).parent
_PREFIXES = ((1, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n"))


def shown(value: float, unit: str) -> str:
    if unit != "s" or value >= 100:
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
    scale, prefix = next((pair for pair in _PREFIXES if value >= pair[0]), _PREFIXES[-1])
    return f"{value / scale:.3g} {prefix}s"


def print_rows(topic: str) -> None:
    for row in importlib.import_module(f"bench_{topic}").measure():
        if isinstance(row, Figure):
            print(f"| {row.work} | {shown(row.value, row.unit)} | | | |", flush=True)
            continue
        ours, peer = shown(row.ours, row.unit), shown(row.peer, row.unit)
        ratio = f"{row.peer / row.ours:,.2f}×" if row.ours else "-"
        print(f"| {row.work} | {ours} | {row.peer_name} | {peer} | {ratio} |", flush=True)


def main(topics: list[str]) -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))
    if unknown := set(topics) - set(known):
        sys.exit(f"no benchmark is called {min(unknown)}; there are: {', '.join(known)}")
    if real_data() is None:
        print("DRIVEPRINT_DATA is unset, so work on real data is left out.", file=sys.stderr)
    print("| Work | Driveprint | Beside | Theirs | Ratio |\n|---|--:|---|--:|--:|", flush=True)
    if data := real_data():
        os.environ["DRIVEPRINT_DATA"] = str(data)
    # A process each, so that no benchmark inherits another's threads, caches or memory.
    commands = (
        [sys.executable, "-c", f"import run; run.print_rows({t!r})"] for t in topics or known
    )
    return max(subprocess.run(command, cwd=FOLDER).returncode != 0 for command in commands)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
