"""A job's generations and state as server-sent events. All the streams of one job share one poll."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import anyio
import orjson

from gabp.services.jobs import job_state, job_trace
from gabp.services.service import Service
from gabp.store.errors import NotFoundError, UnavailableError
from gabp.store.schema import UNFINISHED

# Polls slow down as a feed ages, so that a short job's end is seen at once and a long job costs little.
QUICKEST_POLL, SLOWEST_POLL, POLL_SHARE = 0.02, 0.2, 0.04
PAUSE_PER_FEED = 0.01
KEEP_ALIVE_SECONDS = 15
ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class _News:
    """The rows of the trace after an index, and then the job's state."""

    after: int
    rows: Sequence[bytes] = ()
    state: bytes = b""
    ended: bool = False

    @property
    def last(self) -> int:
        return self.after + len(self.rows)


def _read(service: Service, id: str, after: int, most: int = ROWS_AT_ONCE) -> _News:
    try:
        state = job_state(service, id)
        rows = job_trace(service, id, "generations", after, most)["items"]
    except UnavailableError:  # The stream stays open: a browser would not try again after a 503.
        return _News(after)
    except NotFoundError:
        return _News(after, ended=True)
    events = [b"id: %d\nevent: generation\ndata: %b\n\n" % (row["index"], orjson.dumps(row)) for row in rows]
    ended = state.status not in UNFINISHED
    if len(rows) == most:
        return _News(after, events)
    # The end has an id of its own, by which a browser that comes back shows that it has seen it.
    kind = b"id: %d\nevent: end" % (after + len(rows) + 1) if ended else b"event: progress"
    return _News(after, events, b"%b\ndata: %b\n\n" % (kind, state.model_dump_json().encode()), ended)


class _Feed:
    def __init__(self) -> None:
        self.latest, self.opened_at = _News(-1), anyio.current_time()
        self.polling: asyncio.Task[_News] | None = None
        self.turn = asyncio.Lock()


class Events:
    def __init__(self, service: Service) -> None:
        self._service, self._feeds = service, WeakValueDictionary[str, _Feed]()
        self._reading = anyio.CapacityLimiter(1)

    def has_seen_end(self, id: str, last_event: int) -> bool:
        page = job_trace(self._service, id, "generations", last_event - 1, 1)
        return page["status"] not in UNFINISHED and not page["items"] and last_event >= 0

    async def _read(self, id: str, after: int, most: int = ROWS_AT_ONCE) -> _News:
        return await anyio.to_thread.run_sync(_read, self._service, id, after, most, limiter=self._reading)

    async def _poll(self, id: str, feed: _Feed, first: bool) -> _News:
        if not first and len(feed.latest.rows) < ROWS_AT_ONCE:
            pause = min(
                max(POLL_SHARE * (anyio.current_time() - feed.opened_at), QUICKEST_POLL), SLOWEST_POLL
            )
            await anyio.sleep(max(pause, PAUSE_PER_FEED * len(self._feeds)))
        feed.latest = await self._read(id, feed.latest.last)
        return feed.latest

    async def stream(self, id: str, after: int) -> AsyncIterator[bytes]:
        feed, state, spoke_at = self._feeds.setdefault(id, _Feed()), b"", anyio.current_time()
        while not self._service.closing:
            if feed.polling is None or feed.polling.done():
                feed.polling = asyncio.create_task(self._poll(id, feed, feed.polling is None))
            news = await asyncio.shield(feed.polling)
            async with feed.turn:  # One at a time, so that other requests get in between.
                await asyncio.sleep(0)
            # One that joined late, or fell behind, reads what it missed.
            while (
                after < news.after
                and (own := await self._read(id, after, min(news.after - after, ROWS_AT_ONCE))).rows
            ):
                yield b"".join(own.rows)
                after = own.last
            if after < news.after and (news.state or not news.ended):  # With no state, the job is deleted.
                continue
            fresh = b"".join(news.rows[max(after - news.after, 0) :]) + (
                news.state if news.state != state else b""
            )
            after, state = max(after, news.last), news.state or state
            if fresh or anyio.current_time() > spoke_at + KEEP_ALIVE_SECONDS:
                yield fresh or b": still here\n\n"
                spoke_at = anyio.current_time()
            if news.ended:
                return
