"""Prometheus metrics."""

import os
from collections.abc import Iterator
from functools import cache

from aiohttp import web
from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from broker.server.endpoints import Call, Endpoints

api = Endpoints()

_REQUESTS = Histogram(
    "topicbroker_request_seconds",
    "Time taken to answer HTTP requests",
    ["method", "endpoint", "status"],
    buckets=(0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4),
    registry=None,
)
_series = cache(_REQUESTS.labels)


def count_request(method: str, endpoint: str, status: int, seconds: float) -> None:
    _series(method, endpoint, status).observe(seconds)


class _Databases(Collector):
    """The state as the scraper's own key may see it."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def collect(self) -> Iterator[Metric]:
        view = self._call.view
        yield GaugeMetricFamily("topicbroker_databases", "Databases ready", len(view.databases))


@api.get("/metrics", produces=("text/plain",))
async def scrape(call: Call) -> web.Response:
    """Metrics for Prometheus."""
    registry = CollectorRegistry()
    registry.register(_Databases(call))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
    return web.Response(body=generate_latest(registry), content_type="text/plain", charset="utf-8")
