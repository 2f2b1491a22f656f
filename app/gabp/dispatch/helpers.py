"""Processes that do the work on whole files, where a limit on memory or time can end it without harm.

Each way, a message is a line of JSON and then a body, as pieces that each follow their length.
"""

import asyncio
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import IO, Any

import orjson
import psutil

from gabp.dispatch.processes import close_input, family, kill_family, start_module
from gabp.errors import TooLargeError
from gabp.logs import log
from gabp.settings import ServiceSettings
from gabp.tables.options import MEGABYTE

MODULE = "gabp.cli.helper"
PIECE_BYTES = 2**20
WATCH_SECONDS, PATIENCE_SECONDS = 0.05, 0.1
MOST_IDLE, MOST_THREADS = 3, 32
WORN_BYTES = 320 * MEGABYTE  # One that has kept so much is replaced.

Head = dict[str, Any]


def write_head(pipe: IO[bytes], head: Head) -> None:
    pipe.write(orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE))


def write_piece(pipe: IO[bytes], piece: bytes | memoryview) -> None:
    """An empty one ends the body."""
    pipe.write(len(piece).to_bytes(8))
    pipe.write(piece)
    pipe.flush()


def read_head(pipe: IO[bytes]) -> Head:
    if not (line := pipe.readline()).endswith(b"\n"):
        raise EOFError
    return dict(orjson.loads(line))


def read_pieces(pipe: IO[bytes]) -> Iterator[bytes]:
    while len(start := pipe.read(8)) == 8:
        if not (size := int.from_bytes(start)):
            return
        yield pipe.read(size)
    raise EOFError


class _Helper:
    def __init__(self, settings: ServiceSettings) -> None:
        self.process = start_module(MODULE, settings, stdout=subprocess.PIPE)
        self.held = self._fresh = 0  # bytes beyond those at its start, when it was last looked at

    def wait_until_ready(self) -> None:
        assert self.process.stdout
        read_head(self.process.stdout)
        self.measure()
        self.held, self._fresh = 0, self.held

    def exchange(self, head: Head, body: IO[bytes], answer: IO[bytes]) -> Head:
        assert self.process.stdin and self.process.stdout
        try:
            write_head(self.process.stdin, head)
            for piece in iter(partial(body.read, PIECE_BYTES), b""):
                write_piece(self.process.stdin, piece)
            write_piece(self.process.stdin, b"")
        except OSError:  # Windows has no one error for a closed pipe.
            raise EOFError from None
        head = read_head(self.process.stdout)
        for piece in read_pieces(self.process.stdout):
            answer.write(piece)
        return head

    def measure(self) -> None:
        with suppress(psutil.Error):
            self.held = sum(one.memory_info().rss for one in family(self.process.pid)) - self._fresh

    def end(self, at_once: bool) -> None:
        if at_once:
            kill_family(self.process.pid)
        close_input(self.process)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        if self.process.poll() is None:
            kill_family(self.process.pid)
        assert self.process.stdout
        self.process.stdout.close()


class Helpers:
    """One is kept ready. More are started when a request has had to wait."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._idle: asyncio.LifoQueue[_Helper | None] = asyncio.LifoQueue()
        self._alive, self._busy, self._starting = set[_Helper](), set[_Helper](), set[asyncio.Task[None]]()
        self._waiting = 0
        self._threads = ThreadPoolExecutor(MOST_THREADS, "helper")

    def start_one(self) -> None:
        self._starting.add(task := asyncio.create_task(self._start()))
        task.add_done_callback(self._starting.discard)

    def close(self) -> None:
        for helper in list(self._alive):
            self._end(helper, at_once=helper in self._busy or bool(self._starting))
        self._threads.shutdown()

    async def run(self, head: Head, body: IO[bytes], answer: IO[bytes], most_bytes: int) -> Head:
        """If this is cancelled, the work ends."""
        helper, loop = await self._take(), asyncio.get_running_loop()
        self._busy.add(helper)
        work = loop.run_in_executor(self._threads, helper.exchange, head, body, answer)
        deadline, is_sound = loop.time() + self._settings.max_work_seconds, False
        try:
            while not (await asyncio.wait([work], timeout=WATCH_SECONDS))[0]:
                await loop.run_in_executor(self._threads, helper.measure)
                self._check(helper, most_bytes, loop.time() > deadline)
            head = work.result()
            is_sound = True
            return head
        except EOFError:
            log.warning("A helper ended in the middle of a request")
            raise TooLargeError(
                "The work on this request ended its process. The file may be damaged, or need more memory "
                "than the server has."
            ) from None
        finally:
            self._busy.discard(helper)
            work.cancel()
            self._put_back(helper, is_sound)

    def _check(self, helper: _Helper, most_bytes: int, is_late: bool) -> None:
        if is_late:
            raise TooLargeError(
                "This request needs more time than the limit (max_work_seconds) of {limit:g} s.",
                limit=self._settings.max_work_seconds,
            )
        crowded = sum(one.held for one in self._busy) > self._settings.max_work_bytes
        if helper.held > most_bytes or (crowded and helper.held == max(one.held for one in self._busy)):
            raise TooLargeError(
                "This request needs more memory than the {limit:,.0f} MB that it may take (max_work_bytes, "
                "and less for a small file).",
                limit=min(helper.held, most_bytes) / MEGABYTE,
            )

    async def _start(self) -> None:
        try:
            self._alive.add(helper := _Helper(self._settings))
            await asyncio.get_running_loop().run_in_executor(self._threads, helper.wait_until_ready)
            self._idle.put_nowait(helper)
        except (EOFError, OSError):
            log.error("A helper could not start")
            if self._waiting:
                self._idle.put_nowait(None)

    async def _take(self) -> _Helper:
        self._waiting += 1
        try:
            while True:
                try:
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        helper = await self._idle.get()
                except TimeoutError:
                    if len(self._starting) < self._waiting:
                        self.start_one()
                    continue
                if helper is None:
                    raise MemoryError
                if helper.process.poll() is None:
                    return helper
                self._end(helper, at_once=False)
        finally:
            self._waiting -= 1

    def _put_back(self, helper: _Helper, is_sound: bool) -> None:
        if is_sound and helper.held > WORN_BYTES:
            helper.measure()
        if is_sound and helper.held <= WORN_BYTES and self._idle.qsize() < MOST_IDLE:
            self._idle.put_nowait(helper)
        elif helper in self._alive:
            self._end(helper, at_once=not is_sound)
            if self._idle.empty() and not self._starting:
                self.start_one()

    def _end(self, helper: _Helper, at_once: bool) -> None:
        self._alive.discard(helper)
        self._threads.submit(helper.end, at_once)
