"""Gives back the memory that a burst of work, such as a fit or a replay, has left unused."""

import ctypes
import gc
import resource
import time

IDLE_AFTER_S = 0.5
_IDLE_SHARE = 0.05
_PAGES_IN_A_BURST = 512
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_memory_when_idle() -> None:
    """Runs for ever on glibc, which by itself returns no free page that lies below one in use."""
    if not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return
    # Left to adapt these, it keeps the memory of large blocks long after their trip.
    libc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)
    libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
    released_at = 0
    while True:
        before = time.process_time()
        time.sleep(IDLE_AFTER_S)
        is_idle = time.process_time() - before < _IDLE_SHARE * IDLE_AFTER_S
        if is_idle and _pages_taken() - released_at > _PAGES_IN_A_BURST:
            gc.collect()
            libc.malloc_trim(0)
            released_at = _pages_taken()


def _pages_taken() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
