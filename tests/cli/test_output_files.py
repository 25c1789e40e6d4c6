"""Every output of every command obeys the one rule of `driveprint.outputs`."""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import driveprint
from driveprint_cli.main import build_parser, main
from driveprint_cli.parsing import Parser


class Case(NamedTuple):
    command: str
    """With {} for the output."""
    name: str
    inputs: str = ""
    replaces_its_own: bool = True
    private: bool = True
    is_quick: bool = False
    """Whether it is run to its end here. Each command's own tests do that for the others."""


CAN = "drive.log --dbc car.dbc --mapping car.toml"
CAN_FILES = "drive.log car.dbc car.toml"
DATASET = "drivers/Ada/1.csv outside.csv"
CASES = [
    Case("analyze trip.csv --decisions {}", "out.jsonl", "trip.csv", is_quick=True),
    Case("analyze trip.csv --report {}", "out.html", "trip.csv", is_quick=True),
    Case("analyze trip.csv --table {}", "out.csv", "trip.csv", is_quick=True),
    Case("analyze drivers/Ada --table {}", "out.parquet", DATASET, is_quick=True),
    Case("analyze --manifest fleet.toml --report {}", "out.html", f"fleet.toml {CAN_FILES}"),
    Case("scorecard --report {}", "out.html", is_quick=True),
    Case("convert trip.csv {}", "out.csv", "trip.csv", is_quick=True),
    Case(f"convert {CAN} {{}}", "out.parquet", CAN_FILES, is_quick=True),
    Case("inspect trip.csv --plot {}", "out.html", "trip.csv", is_quick=True),
    Case(f"inspect {CAN} --write-mapping {{}}", "out.toml", CAN_FILES, False, False, True),
    Case("simulate {} --scenario story.toml", "out.log", "story.toml", True, False, True),
    Case("scorecard --table {}", "out.csv", "", is_quick=True),
    Case("drivers export Ada {}", "out.driveprint", "", False, is_quick=True),
    Case(f"up {CAN} --decisions {{}}", "out.jsonl", CAN_FILES),
    Case("up --scenario story.toml --decisions {}", "out.jsonl", "story.toml"),
    Case("replay trip.csv --decisions {}", "out.jsonl", "trip.csv"),
    Case("record {}", "out.bus", "", False),
    Case("evaluate identity drivers --report {}", "out.html", DATASET),
    Case("evaluate impostor drivers --report {}", "out.html", DATASET),
    Case("evaluate state drivers --report {}", "out.html", DATASET),
    Case("evaluate state labels.csv --report {}", "out.html", "labels.csv trip.csv"),
    Case("evaluate cruise drivers --report {}", "out.html", DATASET),
    Case("evaluate comfort --report {}", "out.html"),
    Case("discover drivers/Ada --report {}", "out.html", DATASET),
    Case("evaluate discover drivers --report {}", "out.html", DATASET),
    Case("optimize drivers --report {}", "out.html", DATASET),
    Case("study drivers --report {}", "out.html", DATASET),
    Case("hdl export {}", "out"),
    Case("hdl report --bitstream {}", "out.bit"),
]
QUICK = [case for case in CASES if case.is_quick]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.command)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, made_up_log):
    monkeypatch.chdir(tmp_path)
    driveprint.enroll("Ada", made_up_log("trip.csv", seconds=200))
    made_up_log("drivers/Ada/1.csv", trip=1, seconds=60)
    Path("drivers/Ada/2.csv").symlink_to(made_up_log("outside.csv", trip=2, seconds=60))
    texts = {
        "drive.log": "".join(f"({1e9 + t:.6f}) can0 0AA#{99 + t % 9:02X}\n" for t in range(99)),
        "car.dbc": 'BO_ 170 M: 1 X\n SG_ Speed : 0|8@1+ (0.1,0) [0|0] "m/s" X\n',
        "car.toml": 'speed = "M.Speed"\n',
        "fleet.toml": 'dbc = "car.dbc"\nmapping = "car.toml"\n[vehicles.van]\nfiles = "*.log"\n',
        "story.toml": '[drivers.Ada]\n[[drives]]\ndriver = "Ada"\nduration_s = 60\n',
        "labels.csv": "recording,state\ntrip.csv,normal\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text)


def words(case, output, *more):
    return [*shlex.split(case.command.format(output)), *more]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refusal(capsys):
    """The message of a command that must stop before its work, and change nothing."""

    def run(arguments):
        before, _ = files(), capsys.readouterr()
        assert main(arguments) == 2
        out, err = capsys.readouterr()
        assert (out, err.count("\n"), files()) == ("", 1, before)
        return err

    return run


def commands(parser):
    if isinstance(parser, Parser) and parser.prepare:
        parser.prepare(parser)
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)


def test_the_table_lists_every_output():
    for parser in commands(build_parser()):
        name = parser.prog.removeprefix("driveprint ")
        own = " ".join(case.command for case in CASES if case.command.startswith(f"{name} "))
        for action in parser._actions:
            if action.dest in (parser.get_default("output_kinds") or ()):
                assert " ".join([*action.option_strings, "{}"]) in own, parser.prog
            elif (action.help or "").startswith("write") and action.option_strings:
                pytest.fail(f"{parser.prog} {action.option_strings}: use add_output")


@each(CASES)
def test_nothing_is_lost_by_a_slip(case, refusal, home):
    Path(case.name).write_text("mine\n")
    assert "; name a" in refusal(words(case, case.name))
    assert "belongs to" in refusal(words(case, home / "profiles.sqlite", "--force"))
    for number, name in enumerate(case.inputs.split()):
        soft, hard = (Path(f"{kind}{number}-{case.name}") for kind in ("soft", "hard"))
        soft.symlink_to(name)
        hard.hardlink_to(name)
        for output in (name, soft, hard):
            assert "is also an input" in refusal(words(case, output, "--force"))
        soft.unlink()
        hard.unlink()


@each(QUICK)
def test_an_output_replaces_its_own_kind_and_anything_else_by_force(case):
    (path := Path(case.name)).write_text("mine\n")
    assert main(words(case, path, "--force")) == 0
    assert path.read_bytes() != b"mine\n"
    assert (path.stat().st_mode & 0o077 == 0) == case.private
    assert main(words(case, path)) == (0 if case.replaces_its_own else 2)


def test_no_output_replaces_another_kind(refusal):
    csv_only = [case for case in QUICK if case.name != "out.parquet"]
    for case in csv_only:
        assert main(words(case, case.name, "--force")) == 0
        for other in set(csv_only) - {case}:
            Path(other.name).write_bytes(Path(case.name).read_bytes())
            assert "exists already" in refusal(words(other, other.name))


@each(QUICK)
def test_a_full_disk_leaves_the_earlier_file(case, capsys):
    assert main(words(case, case.name)) == 0
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (Path(case.name).stat().st_size // 2, limits[1]))
    try:
        status = main(words(case, case.name, "--force"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert case.name in capsys.readouterr().err.splitlines()[-1]
    assert (status, files()) == (2, before)
    assert not list(Path().glob(".driveprint-*"))


@each(QUICK)
def test_devices_and_descriptors_are_written_in_place(case):
    assert main(words(case, os.devnull)) == 0
    with Path("held").open("wb", buffering=0) as held:
        held.write(b"before\n")
        assert main(words(case, f"/dev/fd/{held.fileno()}")) == 0
        held.write(b"after\n")
    written = Path("held").read_bytes()
    assert written.startswith(b"before\n")
    assert written.endswith(b"after\n")
    assert len(written) > 30


def test_two_outputs_need_two_names(refusal):
    Path("link").symlink_to("out.csv")
    both = ["analyze", "trip.csv", "--force", "--table", "out.csv", "--report", "link"]
    assert "both outputs" in refusal(both)


def shell(line):
    program = f"{shlex.quote(sys.executable)} -m driveprint_cli"
    return subprocess.run(f"{program} {line}", shell=True, capture_output=True, timeout=120)


def test_decisions_can_be_piped():
    lines = shell("analyze trip.csv --json --decisions /dev/stdout | cat").stdout.splitlines()
    assert [json.loads(line).get("recording") for line in lines][-2:] == [None, "trip.csv"]


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [("keys list >&-", 0, 0), ("--help >&- 2>&- <&-", 0, 0), ("keys issue a > /dev/full", 2, 1)],
)
def test_a_closed_or_full_standard_output_gives_no_traceback(line, status, said, home):
    done = shell(line)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, said)
    assert b'"a"' not in b"".join(path.read_bytes() for path in home.glob("keys/guests.json"))


def test_json_stays_valid_where_the_terminal_knows_only_ascii(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("trip.csv").rename("München.csv")
    assert json.loads(shell("inspect München.csv --json").stdout)["recording"] == "München.csv"


def test_a_key_is_saved_for_its_owner_alone():
    assert shell("keys issue a > a.key").returncode == 0
    assert Path("a.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_a_live_log_on_a_full_disk_ends_the_run_with_the_cause():
    options = ["--speed=max", "--backend=model", "--decisions=/dev/full"]
    done = subprocess.run(
        [sys.executable, "-m", "driveprint_cli", "up", "outside.csv", "--once", *options],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 2
    assert "driveprint: /dev/full: No space left" in done.stderr
