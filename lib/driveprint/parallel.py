"""Independent pieces of work, spread over this machine's cores or over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from driveprint.errors import DriveprintError
from driveprint.progress import progress

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

EVERY_CORE = -1
WORTH_PROCESSES_S = 12 * 3600
"""Starting a worker takes about as long as deciding on several hours of driving."""
_CONNECT_TIMEOUT_S = 10

_jobs: ContextVar[int] = ContextVar("jobs", default=1)
_on_cluster: ContextVar[bool] = ContextVar("on_cluster", default=False)


@contextmanager
def workers(jobs: int = EVERY_CORE, dask: str | None = None) -> Iterator[None]:
    """Inside, `in_parallel` uses `jobs` processes, or the cluster of the scheduler at `dask`."""
    if dask is None:
        with _setting(jobs, on_cluster=False):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise DriveprintError("Dask is not installed; pip install 'driveprint[dask]'") from None
    try:
        client = Client(dask, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError):
        raise DriveprintError(f"{dask}: no Dask scheduler answers; check the address") from None
    with client, _setting(EVERY_CORE, on_cluster=True):
        yield


@contextmanager
def _setting(jobs: int, *, on_cluster: bool) -> Iterator[None]:
    before = _jobs.set(jobs), _on_cluster.set(on_cluster)
    try:
        yield
    finally:
        _jobs.reset(before[0])
        _on_cluster.reset(before[1])


def in_parallel(
    work: Callable[[ItemT], ResultT],
    items: Sequence[ItemT],
    title: str = "",
    *,
    brief: bool = False,
) -> Iterator[ResultT]:
    """`map`, in order, with a progress bar if it has a title. Outside `workers` it is serial.

    `work` and the items carry all their data: a cluster's workers see none of this machine's files.
    `brief` work is not worth starting processes for, unless their number was asked for.
    """
    results: Iterator[ResultT]
    by_default = _jobs.get() == EVERY_CORE and not _on_cluster.get()
    if _jobs.get() == 1 or len(items) < 2 or (brief and by_default):
        results = map(work, items)
    else:
        import joblib

        tasks = (joblib.delayed(work)(item) for item in items)
        if _on_cluster.get():
            with joblib.parallel_config(backend="dask"):
                results = iter(joblib.Parallel(EVERY_CORE)(tasks))
        else:
            results = joblib.Parallel(_jobs.get(), return_as="generator")(tasks)
    return progress(results, title, len(items)) if title else results
