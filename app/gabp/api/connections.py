"""Uvicorn's connections, ended when the client stalls; and on Windows, a listener that survives a failed
accept.
"""

import asyncio
import sys
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def impatient_protocol(seconds: float) -> type[HttpToolsProtocol]:
    class Impatient(HttpToolsProtocol):
        """Ends a connection that is the client's to move, and has not moved between two looks."""

        _moves, _seen = 0, (-1, -1)

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._looking = self.loop.call_later(seconds, self._look)

        def connection_lost(self, exc: Exception | None) -> None:
            self._looking.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._moves += 1
            super().data_received(data)

        def resume_writing(self) -> None:
            self._moves += 1
            super().resume_writing()

        def _look(self) -> None:
            cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
            between = (cycle is None or cycle.response_complete) and self.timeout_keep_alive_task is None
            sending = cycle is not None and cycle.more_body and not self.flow.read_paused
            if (between or sending or unsent) and self._seen == (self._moves, unsent):
                self.transport.abort()
            else:
                self._seen, self._looking = (self._moves, unsent), self.loop.call_later(seconds, self._look)

    return Impatient


if sys.platform == "win32":

    class _Proactor(asyncio.IocpProactor):
        """Python's own closes the listener when a client hangs up before it is accepted (cpython#93821)."""

        def accept(self, listener: Any) -> Any:
            async def until_accepted() -> Any:
                while True:
                    try:
                        return await asyncio.IocpProactor.accept(self, listener)
                    except OSError:
                        if listener.fileno() == -1:
                            raise

            return asyncio.ensure_future(until_accepted())

    def windows_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(_Proactor())


LOOP = f"{__name__}:windows_loop" if sys.platform == "win32" else "auto"
