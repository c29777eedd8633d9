"""Lets a client that is refused in mid-request read the refusal."""

import asyncio
import contextlib

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LINGER_SECONDS = 2.0


class Lingering:
    """A socket that closes on unread data is reset, so what is left of the body is thrown away."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _closes_unasked(Headers(scope=scope)):
            await self._app(scope, receive, send)
            return
        has_more = True

        async def noting_receive() -> Message:
            nonlocal has_more
            message = await receive()
            has_more = message.get("more_body", False)
            return message

        async def patient_send(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] >= 400:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while has_more:
                            await noting_receive()
            await send(message)

        await self._app(scope, noting_receive, patient_send)


def _closes_unasked(headers: Headers) -> bool:
    """On a connection that stays open, the server does this itself."""
    return "close" in headers.get("connection", "").lower() and "expect" not in headers
