"""Uvicorn, with a shutdown that waits for runs."""

import asyncio
import signal
import socket
import threading
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.applications import Starlette

from troth.serve._service.service import Service

_CLOSING_SECONDS = 3  # For the last replies to leave, once the runs have been drained.


class DrainingServer(uvicorn.Server):
    """Drains while it still listens, so that clients can see their runs out."""

    def __init__(self, app: Starlette, service: Service, on_ready: Callable[[], object]) -> None:
        config = uvicorn.Config(
            app,
            loop="asyncio",
            ws="none",
            lifespan="on",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # Longer than clients and proxies wait, so they close first.
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)
        self._service, self._on_ready = service, on_ready
        self._is_hurried = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._service.runner.list(limit=1)  # A damaged store is told now, and not to clients.
        await super().startup(sockets)
        hangup = getattr(signal, "SIGHUP", None)
        is_main = threading.current_thread() is threading.main_thread()
        # One that is ignored stays so, as under `nohup`.
        if hangup and is_main and signal.getsignal(hangup) is signal.SIG_DFL:
            asyncio.get_running_loop().add_signal_handler(hangup, self.handle_exit, hangup, None)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Unlike uvicorn's, it does not raise the signal again: the caller has things to close.
        self.force_exit, self._is_hurried = self._is_hurried, self.should_exit
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        live = self._service.live
        draining = asyncio.create_task(live.drain(self._service.limits.drain_seconds))
        while not (draining.done() or self._is_hurried):
            await asyncio.wait([draining], timeout=0.1)
        await live.drain(0)
        await super().shutdown(sockets)
