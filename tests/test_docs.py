"""The manual's commands, examples and links."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import can
import pytest

from driveprint_cli.main import parse

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]

NOT_RUN = (
    "driveprint notify",  # would send to the examples' hosts; tests/services/sinks has its own
    "driveprint up --config",  # the same
    "driveprint up --obd",  # needs a dongle; tests/services/ingest has an emulator
    "driveprint up --mqtt-source",  # needs a broker; tests/services/ingest starts one
    "driveprint up --backend board:",  # needs a board; tests/services/test_board.py simulates one
    "driveprint hdl setup",  # downloads a compiler; `make setup` runs it
    "driveprint hdl serve",  # builds a simulator; tests/services/test_board.py runs it
    "cmp board.jsonl",  # that test makes this comparison too
    "driveprint up --listen 0.0.0.0",  # would open ports to other machines
    "driveprint hdl report",  # tests/hdl/test_synthesis.py synthesises the same core
    "driveprint up --can",  # needs an adapter; tests/services/ingest has a virtual bus
    "driveprint replay trip.csv --vehicle van7",  # needs a server, as in tests/deploy
    "driveprint keys init",  # would write to the user's home; tests/deploy runs it
    "import json, sys, msgpack, zmq",  # tests/services/broker/test_gate.py runs it
    "driveprint study UAH-DRIVESET-v1 #",  # takes many minutes without --quick
)
ENDLESS = re.compile(r"driveprint (up(?!.* --once)|dashboard)|.*control\.listen", re.DOTALL)
"""These must print a line, and then run beside the page's later steps."""


class Step(NamedTuple):
    kind: str
    text: str
    shown: str = ""
    """The name of a file, or the output that the page gives for a command."""


def steps(page):
    """What a reader would type: commands, Python, and the files that are named above a block."""
    fence = r"^(?:`([\w./]+)`:\n\n)?```(\w*)\n(.*?)^```"
    for name, kind, code in re.findall(fence, page.read_text(), re.DOTALL | re.MULTILINE):
        if name or kind == "python":
            yield Step("file" if name else kind, code, name)
            continue
        pattern = r"^(?:\$ )?((?:driveprint|cmp) .*)\n((?:driveprint: .*\n)?)"
        for command, refusal in re.findall(pattern, code, re.MULTILINE):
            yield Step("sh", re.sub(" +", " ", command), refusal)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert {page.name for page in MANUAL} <= set(
        re.findall(r"docs/([\w-]+\.md)", PAGES[0].read_text())
    )


def test_every_command_is_understood_and_every_exemption_is_needed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    every_step = [step for page in PAGES for step in steps(page)]
    for step in every_step:
        if step.kind == "file":  # --config is read while the command is parsed.
            Path(step.shown).write_text(step.text)
    typed = [step.text for step in every_step if step.kind != "file"]
    commands = [text for text in typed if text.startswith("driveprint ")]
    assert len(commands) > 50
    for command in commands:
        parse(shlex.split(command.partition(" > ")[0], comments=True)[1:])
    for start in NOT_RUN:
        assert any(text.startswith(start) for text in typed), start


def write_can_log(path, start_s=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with can.Logger(path) as log:
        for tick in range(1500):
            time_s, speed = 1_716_249_600 + start_s + tick / 10, 100 + (tick // 10 + start_s) % 47
            log(can.Message(time_s, 170, is_extended_id=False, data=[speed], channel=0))


@pytest.fixture
def readers_folder(tmp_path, made_up_log, small_uah):
    """Made-up files under the names that the manual uses."""
    days = ("monday", "tuesday", "wednesday")
    for habit, folder in enumerate(
        ("drivers/Ada", "drivers/Ben", "drivers/Cleo", "colleagues/Dev")
    ):
        for trip, day in enumerate(days):
            made_up_log(f"{folder}/{day}.csv", 2 * habit, trip, seconds=700)
    for trip, name in enumerate((*days, "trip", "borrowed"), 10):
        made_up_log(f"{name}.csv", 2, trip, seconds=700)
    for trip in range(30, 36):
        made_up_log(f"logs/{trip}.csv", 2 * (trip % 2), trip, seconds=700)
    # Long enough that its paced replay is still playing when `tail` asks for decisions.
    made_up_log("friday.csv", 2, 20, seconds=7200)
    made_up_log("night.csv", seconds=2400)
    (tmp_path / "drive.csv").write_text("time (s),speed\n0,30\n1,31\n")
    with zipfile.ZipFile(tmp_path / "2024-05-21_08-15-00.zip", "w") as export:
        fixes = (f"{(1_716_279_300 + t) * 10**9},{t},5,{10 + t % 7}\n" for t in range(200))
        header = "time,seconds_elapsed,horizontalAccuracy,speed\n"
        export.writestr("Location.csv", header + "".join(fixes))
    for name in ("car.dbc", "van.dbc"):
        (tmp_path / name).write_text('BO_ 170 M: 1 X\n SG_ Speed : 0|8@1+ (0.1,0) [0|0] "m/s" X\n')
    for hour, name in enumerate(("drive.log", "drive.blf", "van-1/ann/1.MF4", "pool/1.log.gz")):
        write_can_log(tmp_path / name, 3600 * hour)
    (tmp_path / "UAH-DRIVESET-v1").symlink_to(small_uah)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_a_reader_can_follow_the_page_from_top_to_bottom(page, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with ExitStack() as running:
        for kind, text, shown in steps(page):
            command = (
                [sys.executable, "-c", text] if kind == "python" else ["bash", "-c", f"exec {text}"]
            )
            if kind == "file":
                Path(shown).write_text(text)
            elif text.startswith(NOT_RUN):
                continue
            elif ENDLESS.match(text):
                if text.startswith("driveprint up"):
                    running.close()
                process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
                running.callback(process.terminate)
                assert process.stdout.readline(), text
            else:
                done = subprocess.run(command, capture_output=True, text=True)
                assert done.returncode == (2 if shown else 0), f"{text}\n{done.stderr}"
                assert not shown or done.stderr == shown
                assert all(Path(name).exists() for name in re.findall(r"\S+\.html", text))
