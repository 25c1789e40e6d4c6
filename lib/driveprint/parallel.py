"""Independent pieces of work, spread over this machine's cores or over a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from driveprint.errors import DriveprintError
from driveprint.progress import progress

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

EVERY_CORE = -1
_WORTH_A_FORK_S, _WORTH_INTERPRETERS_S = 0.025, 1.5
"""The work that repays one forked process, and new interpreters, which import everything again."""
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
    cost_s: float = math.inf,
    local: bool = False,
) -> Iterator[ResultT]:
    """`map`, in order, with a progress bar if it has a title. Outside `workers` it is serial.

    Args:
        work: It and the items carry all their data: a cluster sees none of this machine's files.
        items: Its arguments.
        title: What the progress bar says.
        cost_s: Roughly the CPU time of all items. Unless their number was asked for, no more
            processes are started than this repays.
        local: The work needs this process's files or memory, so only forks of it may share it.
    """
    jobs, on_cluster = _jobs.get(), _on_cluster.get()

    def spread() -> Iterator[ResultT]:
        from driveprint import forks

        if not on_cluster and forks.can_fork():
            worth = int(min(forks.usable_cores(), cost_s / _WORTH_A_FORK_S))
            if (count := min(len(items), worth if jobs == EVERY_CORE else jobs)) > 1:
                yield from forks.forked_map(partial(_alone, work), items, count)
                return
        is_worth_it = on_cluster or jobs != EVERY_CORE or cost_s >= _WORTH_INTERPRETERS_S
        if is_worth_it and not local:
            yield from _by_joblib(work, items, jobs, on_cluster=on_cluster)
        else:
            yield from map(work, items)

    results = map(work, items) if jobs == 1 or len(items) < 2 else spread()
    return progress(results, title, len(items)) if title else results


def _by_joblib(
    work: Callable[[ItemT], ResultT], items: Sequence[ItemT], jobs: int, *, on_cluster: bool
) -> Iterable[ResultT]:
    import joblib

    results: Iterable[ResultT]
    tasks = (joblib.delayed(work)(item) for item in items)
    if on_cluster:
        with joblib.parallel_config(backend="dask"):
            results = joblib.Parallel(EVERY_CORE)(tasks)
    else:
        results = joblib.Parallel(jobs, return_as="generator")(tasks)
    return results


def _alone(work: Callable[[ItemT], ResultT], item: ItemT) -> ResultT:
    """A worker starts no workers of its own."""
    with workers(1):
        return work(item)
