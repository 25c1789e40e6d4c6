"""What the apps service counts."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)
_SMOOTHING = 0.05


class _Decided(Collector):
    """Plain numbers, which one thread adds to. Prometheus's own would take locks for each block."""

    def __init__(self) -> None:
        self.recent_latency_s: float | None = None
        self._decisions, self._total_s = 0, 0.0
        self._counts = [0] * (len(_BUCKETS_S) + 1)
        REGISTRY.register(self)

    def count(self, decisions: int, sent_at: float) -> None:
        """Count a block's decisions. `sent_at` is 0 if its source did not say."""
        self._decisions += decisions
        if sent_at:
            now, recent_s = time.time(), self.recent_latency_s
            latency_s = now - sent_at if now > sent_at else 0.0
            self._counts[bisect_left(_BUCKETS_S, latency_s)] += 1
            self._total_s += latency_s
            self.recent_latency_s = (
                latency_s if recent_s is None else recent_s + _SMOOTHING * (latency_s - recent_s)
            )

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("driveprint_decisions", "Decisions made.", self._decisions)
        bounds = (*map(str, _BUCKETS_S), "+Inf")
        yield HistogramMetricFamily(
            "driveprint_decision_latency_seconds",
            "From a block leaving its source to its decisions being published.",
            list(zip(bounds, accumulate(self._counts), strict=True)),
            self._total_s,
        )


DECIDED = _Decided()
