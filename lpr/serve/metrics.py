"""What the server tells Prometheus. No label holds a plate or anything that a client chose."""

from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "lpr_requests", "Requests answered", ["endpoint", "status"], registry=registry
        )
        self.plates = Counter("lpr_plates", "Plates read", registry=registry)
        self.seconds = Histogram(
            "lpr_read_seconds",
            "From decoded picture to plates",
            buckets=_SECONDS,
            registry=registry,
        )

    def add(self, collector: Any) -> None:
        self._registry.register(collector)

    def render(self) -> bytes:
        return generate_latest(self._registry)
