"""Prometheus metrics: this process's requests, and the queue as the database has it."""

import time
from collections.abc import Iterator
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gabp.services.health import readiness
from gabp.services.service import Service
from gabp.store.schema import Status

BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "DELETE"))


class _QueueCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        state = readiness(self._service)
        yield GaugeMetricFamily("gabp_database_up", "Whether the database answers.", state.database == "ok")
        if state.broker != "none":
            yield GaugeMetricFamily("gabp_broker_up", "Whether the broker answers.", state.broker == "ok")
        if state.jobs is None:
            return
        jobs = GaugeMetricFamily("gabp_jobs", "Stored jobs.", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], state.jobs.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("gabp_workers", "Workers that are alive.", state.workers)
        age = state.oldest_queued_seconds or 0
        yield GaugeMetricFamily("gabp_oldest_queued_seconds", "Age of the oldest queued job.", age)


def new_registry(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_QueueCollector(service))
    return registry


class RequestMetrics:
    """Labels hold a route's pattern and never its path, so that their number stays small."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ("method", "route", "status")
        seconds = Histogram(
            "gabp_http_request_seconds",
            "Time until the answer starts.",
            labels,
            registry=registry,
            buckets=BUCKETS,
        )
        self._series = cache(seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, answered = time.perf_counter(), False

        def observe(status: int) -> None:
            method = scope["method"] if scope["method"] in METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._series(method, route, status).observe(time.perf_counter() - started)

        async def send_and_observe(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                observe(message["status"])
            await send(message)

        try:
            return await self._app(scope, receive, send_and_observe)
        finally:
            if not answered:
                observe(500)
