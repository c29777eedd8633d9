"""A model that is one API's translation over the shared transport."""

import asyncio
import random
from collections.abc import Mapping
from typing import Any

from troth.core.errors import UsageError
from troth.core.models import Model, ModelRequest, OnDelta, Price, Reply
from troth.providers._apis.protocol import Api, Call
from troth.providers._faults import Fault
from troth.providers._http.framing import Event, WholeBody
from troth.providers._http.retry import delay_before_retry
from troth.providers._http.transport import Transport
from troth.providers._options import as_json, checked_options, overlaid
from troth.providers.errors import ProviderError


class HttpModel(Model):
    def __init__(
        self,
        api: Api,
        prefix: str,
        model: str,
        transport: Transport,
        *,
        retries: int,
        price: Price | None,
        options: Mapping[str, Any] | None,
    ) -> None:
        self.name, self.price = f"{prefix}:{model}", price
        self._api, self._model, self._transport, self._retries = api, model, transport, retries
        self._options = api.place_options(checked_options({} if options is None else options))

    def __repr__(self) -> str:
        return f"<Model {self.name} at {self._transport.endpoint.base_url}>"

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        _check_tool_choice(request)
        host, streamed = self._transport.endpoint.host, on_delta is not None
        call = Call(self._model, request, streamed, host, issuer=f"{self.name}@{host}")
        body = self._body(call)
        shown = False

        def show(text: str) -> None:
            nonlocal shown
            if text and on_delta is not None:
                shown = True
                on_delta(text)

        attempt = 1
        while not isinstance(outcome := await self._attempt(call, body, show), Reply):
            delay = delay_before_retry(outcome, attempt, random.random())
            # Text that was shown cannot be taken back, and a new attempt would start over.
            if delay is None or shown or attempt > self._retries:
                raise outcome
            await asyncio.sleep(delay)
            attempt += 1
        return outcome

    async def aclose(self) -> None:
        await self._transport.aclose()

    def _body(self, call: Call) -> bytes:
        own_options = self._api.place_options(checked_options(call.request.options))
        body = overlaid(overlaid(self._api.body(call), self._options), own_options)
        return as_json(body, f"The request to {self.name}")

    async def _attempt(self, call: Call, body: bytes, show: OnDelta) -> Reply | ProviderError:
        """An error is returned, so that no exception that quotes the key is chained to it."""
        api, endpoint = self._api, self._transport.endpoint
        framing = api.stream_framing() if call.streamed else WholeBody()
        reader = api.reader(call)

        def on_event(event: Event) -> bool:
            show(reader.read(event))
            return reader.ended

        try:
            await self._transport.send(api.path(call), body, framing, on_event)
            return reader.reply()
        except Fault as fault:
            fault.advice = fault.advice or api.advice.get(fault.kind, "")
            return fault.as_error(self.name, endpoint)


def _check_tool_choice(request: ModelRequest) -> None:
    names = [tool.name for tool in request.tools]
    choices = ["auto", "none", *(["required"] if names else []), *names]
    if request.tool_choice not in choices:
        raise UsageError(
            f"tool_choice={request.tool_choice!r} does not fit the request's tools. "
            f"Choose from: {', '.join(choices)}."
        )
