"""The manual's commands, examples and links."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from driveprint_cli.main import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language=r"\w*"):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for kind, code in fenced if re.fullmatch(language, kind)]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def run(words, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@each_page
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} <= set(
        re.findall(r"docs/([\w-]+\.md)", PAGES[0].read_text())
    )


def test_every_command_in_the_manual_is_understood():
    lines = [line for page in PAGES for code in blocks(page, "sh|") for line in code.splitlines()]
    # Brackets and bars mark a synopsis, and two spaces begin a remark.
    commands = [re.split(r"  | \[| \\$| [|>] ", line)[0] for line in lines]
    commands = [command for command in commands if command.startswith("driveprint ")]
    assert len(commands) > 40
    for command in commands:
        parse(shlex.split(command, comments=True)[1:])


@pytest.mark.slow
def test_the_walk_through_and_the_python_examples_run(made_up_log, tmp_path):
    for name, habit in (("Ada", 0), ("Ben", 3)):
        for trip, day in enumerate(("monday", "tuesday", "wednesday")):
            made_up_log(f"drivers/{name}/{day}.csv", habit, trip, seconds=700)
    made_up_log("friday.csv", habit=3, trip=4, seconds=700)
    told = run(["bash", "-ec", "".join(blocks(ROOT / "docs/your-data.md", "sh"))], tmp_path)
    assert '"best_match":"Ben"' in told
    assert {path.name for path in tmp_path.glob("*.html")} == {"identity.html", "friday.html"}

    made_up_log("monday.csv", habit=3, trip=5)
    for name in ("your-data", "learning", "profiles", "virtual-car"):
        (example,) = blocks(ROOT / f"docs/{name}.md", "python")
        run([sys.executable, "-c", example], tmp_path)
