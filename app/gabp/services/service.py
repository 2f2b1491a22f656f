"""What a running server holds."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

import anyio

from gabp.dispatch.broker import Publisher
from gabp.services.cache import ModelCache
from gabp.settings import ServiceSettings
from gabp.store.database import Database

# Each may need several times its file's size in memory.
HEAVY_AT_ONCE = 2
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Service:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.limits = settings.read_limits
        self.database = Database(settings)
        self.models = ModelCache(self.database)
        self.publisher = Publisher(settings, self.database) if settings.broker_url else None
        self.closing = False  # Ends the event streams, whose clients resume from the next server.
        self._heavy = anyio.CapacityLimiter(HEAVY_AT_ONCE)

    def wake_workers(self) -> None:
        if self.publisher:
            self.publisher.wake()

    async def heavy(
        self, work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        """Runs work on a whole file in a thread. It waits its turn apart from the quick requests."""
        return await anyio.to_thread.run_sync(partial(work, *args, **kwargs), limiter=self._heavy)
