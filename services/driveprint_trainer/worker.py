"""The trainer's second thread, for whatever may summarise or fit."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from driveprint.errors import DriveprintError
from driveprint.store.store import Store
from driveprint.training.models import Training

ResultT = TypeVar("ResultT")

_log = logging.getLogger(__name__)


class Worker:
    """Does jobs one at a time, in order. Only a job may use `store` and `training`."""

    def __init__(self, home: Path) -> None:
        self.store = Store(home)
        self.training = Training(self.store)
        self._thread = ThreadPoolExecutor(1, "worker")

    def submit(self, job: Callable[[], ResultT]) -> Future[ResultT]:
        return self._thread.submit(job)

    def start(self, job: Callable[[], object]) -> None:
        """Submit a job that nobody waits for, so that its failure goes to the log."""

        def logged() -> None:
            try:
                job()
            except DriveprintError as error:
                _log.warning("%s", error)
            except Exception:
                _log.exception("a job failed")

        with suppress(RuntimeError):  # The service is stopping.
            self.submit(logged)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
