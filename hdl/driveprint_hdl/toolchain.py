"""Installs the simulators and a compiler in the user's cache, and runs them."""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from driveprint.errors import CoreError

HAS_ICARUS = platform.machine() == "x86_64"
"""conda-forge builds it for no other Linux. The RTL back end needs only Verilator."""
PACKAGES = ("verilator >=5.036,<6", *["iverilog >=13"] * HAS_ICARUS, "cxx-compiler", "make")
_LIBRARIES = ("cocotb", "find_libpython", "greenlet", "rattler")
"""The `simulator` extra. On x86-64 Linux, where all have wheels, every install has them."""


def is_ready() -> bool:
    """Whether the tools are installed, and this Python can be embedded in a simulator."""
    try:
        shared_libpython()
    except CoreError:
        return False
    return _installed_marker().exists()


def check_libraries() -> None:
    """Raise `CoreError`, saying what to install, unless this Python has what a simulator needs."""
    if sys.platform != "linux":
        raise CoreError(
            "The simulator runs on Linux only: use `docker compose up` for the RTL, or the model "
            "back end, which gives the same decisions."
        )
    if not all(map(find_spec, _LIBRARIES)):
        raise CoreError(
            "The simulator needs cocotb, which pip may have to compile: install a C++ compiler "
            "and Python's headers (on Debian, `apt install g++ python3-dev`), then "
            "`pip install 'driveprint[simulator]'`, and run `driveprint hdl setup` again."
        )


def install() -> None:
    """Install the tools, unless they are there.

    The Dockerfile calls this before it copies the rest of the package, so import none of that.
    """
    if not _installed_marker().exists():
        with _locked(_tools()):
            if not _installed_marker().exists():
                _install()


def shared_libpython() -> str:
    check_libraries()
    from find_libpython import find_libpython

    library: str | None = find_libpython()
    if library is None:
        raise CoreError(
            f"{sys.executable} has no shared libpython, which the simulator needs: install your "
            "system's libpython package, or use a Python built with --enable-shared."
        )
    return library


def program(name: str) -> str:
    if not _installed_marker().exists():
        raise CoreError("The simulator's tools are not installed: run `driveprint hdl setup`.")
    return str(_tools() / "bin" / name)


def run(command: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    """Run one of the installed tools in `folder`, and capture all that it prints."""
    # The user's own compiler flags, make flags and VERILATOR_ROOT are for other tools.
    environment = {
        "PATH": f"{_tools() / 'bin'}:{os.defpath}",
        "MAKEFLAGS": f"PYTHON3={sys.executable}",
    }
    return capture([program(command[0]), *command[1:]], folder, environment)


def capture(
    command: Sequence[str], folder: Path, environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def check(result: subprocess.CompletedProcess[str], what: str) -> None:
    """Keep a failed tool's output, and say where."""
    if result.returncode:
        log = _cache() / "failures" / f"{_digest(result.stdout)}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(result.stdout, encoding="utf-8")
        raise CoreError(f"{what} failed: see {log}.")


def cached(name: str, cache_key: object, make: Callable[[Path], Path]) -> Path:
    """The file that `make` produces in an empty folder, made once for each `cache_key`."""
    product = _cache() / "built" / f"{name}-{_digest(cache_key)}"
    if not product.exists():
        with _locked(product):
            if not product.exists():
                with TemporaryDirectory(prefix="driveprint-") as folder:
                    # Half a file must never be taken for the product.
                    partial = shutil.copy(make(Path(folder)), product.with_suffix(".partial"))
                Path(partial).replace(product)
    return product


def _install() -> None:
    import asyncio

    import rattler

    async def fetch() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=machine)
        await rattler.install(records, _tools(), _cache() / "packages", show_progress=False)

    print(f"Installing the simulators from conda-forge in {_tools()}…", file=sys.stderr)
    shutil.rmtree(_tools(), ignore_errors=True)  # what an interrupted run left
    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())
        raise CoreError(
            f"The simulator's tools could not be installed ({cause}): "
            "check the network and the free space, then run `driveprint hdl setup` again."
        ) from error
    _installed_marker().touch()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise CoreError(
            f"{_cache()} cannot be used ({error.strerror}): set XDG_CACHE_HOME to another folder."
        ) from error


def _cache() -> Path:
    return user_cache_path("driveprint")


def _tools() -> Path:
    return _cache() / f"tools-{_digest(PACKAGES)}"


def _installed_marker() -> Path:
    return _tools() / "installed"


def _digest(cache_key: object) -> str:
    return hashlib.sha256(repr(cache_key).encode()).hexdigest()[:12]
