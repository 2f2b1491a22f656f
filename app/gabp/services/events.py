"""A job's generations and state as server-sent events."""

from collections.abc import AsyncIterator

import anyio
import orjson

from gabp.services.jobs import job_state, job_trace
from gabp.services.service import Service
from gabp.store.errors import NotFoundError, UnavailableError
from gabp.store.schema import UNFINISHED

# Polls slow down as a stream ages, so that a short job's end is seen at once and a long job costs little.
QUICKEST_POLL, SLOWEST_POLL, POLL_SHARE = 0.02, 0.2, 0.04
KEEP_ALIVE_SECONDS = 15
ROWS_AT_ONCE = 2000


class _Watch:
    def __init__(self, service: Service, id: str, after: int) -> None:
        self._service, self._id, self._after = service, id, after
        self._state = b""
        self.behind = self.ended = False

    def news(self) -> bytes:
        state = job_state(self._service, self._id)
        rows = job_trace(self._service, self._id, "generations", self._after, ROWS_AT_ONCE)["items"]
        events = [
            b"id: %d\nevent: generation\ndata: %b\n\n" % (row["index"], orjson.dumps(row)) for row in rows
        ]
        self._after = rows[-1]["index"] if rows else self._after
        self.behind = len(rows) == ROWS_AT_ONCE
        self.ended = state.status not in UNFINISHED and not self.behind
        if not self.behind and (text := state.model_dump_json().encode()) != self._state:
            events.append(b"event: %b\ndata: %b\n\n" % (b"end" if self.ended else b"progress", text))
            self._state = text
        return b"".join(events)


async def job_events(service: Service, id: str, after: int) -> AsyncIterator[bytes]:
    watch = _Watch(service, id, after)
    opened_at = spoke_at = anyio.current_time()
    while not (watch.ended or service.closing):
        try:
            news = await anyio.to_thread.run_sync(watch.news)
        except UnavailableError:  # The stream stays open: a browser would not try again after a 503.
            news, watch.behind = b"", False
        except NotFoundError:
            return
        if news or anyio.current_time() > spoke_at + KEEP_ALIVE_SECONDS:
            yield news or b": still here\n\n"
            spoke_at = anyio.current_time()
        if not (watch.behind or watch.ended):
            pause = POLL_SHARE * (anyio.current_time() - opened_at)
            await anyio.sleep(min(max(pause, QUICKEST_POLL), SLOWEST_POLL))
