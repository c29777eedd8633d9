"""A model that is one API's translation over the shared transport."""

import functools
import re
from hashlib import blake2b

import msgspec

from troth.core.diagnostics import log
from troth.core.errors import UsageError
from troth.core.models import AssistantMessage, Message, Model, ModelRequest, OnDelta, Price, Reply
from troth.providers._apis import history
from troth.providers._apis.base import Api, Reading
from troth.providers._client import Client
from troth.providers._http.framing import Event, WholeBody
from troth.providers._options import Json, as_json, checked_options, output_limit
from troth.providers._prices import Tariff
from troth.providers._services import KEY_HEADERS
from troth.providers.errors import BadRequest

_MOST_CONTINUATIONS = 10


class HttpModel(Model):
    def __init__(self, api: Api, client: Client, tariff: Tariff, options: Json) -> None:
        self.name = client.name
        self._api, self._client, self._tariff = api, client, tariff
        self._options = api.place_options(options)
        self.output_limit = output_limit(options)
        self._issuer = f"{client.name}@{client.endpoint.host}"

    def __repr__(self) -> str:
        return f"<Model {self.name} at {self._client.endpoint.base_url}>"

    @property
    def price(self) -> Price | None:
        return self._tariff.price

    @price.setter
    def price(self, price: Price | None) -> None:
        self._tariff = self._tariff.overridden(price)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest, since options and headers may hold credentials."""
        endpoint = self._client.endpoint
        # Any header but the key's may choose what a gateway does.
        headers = {h: v for h, v in endpoint.headers.items() if h not in KEY_HEADERS}
        settings = [endpoint.base_url, endpoint.query, headers, self._options]
        digest = blake2b(msgspec.json.encode(settings, order="sorted"), digest_size=10)
        return f"{self.name}#{digest.hexdigest()}"

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        _check_tool_choice(request)
        await self._tariff.load()
        call = _Call(self._api, self._client, self._tariff, request, self._options, on_delta)
        messages = history.for_issuer(request.messages, self._issuer, self._api.call_ids)
        restarted = False
        try:
            reading = await call.whole_turn(messages)
        except BadRequest as error:
            if call.shown or not self._refuses_reasoning(error, messages):
                raise
            log("reasoning_dropped", model=self.name)
            messages = history.for_issuer(request.messages, None, self._api.call_ids)
            reading, restarted = await call.whole_turn(messages), True
        message = history.sealed(reading.message, reading.native, self._issuer, restart=restarted)
        return Reply(message, reading.usage, reading.finish, reading.refusal, self.name)

    async def aclose(self) -> None:
        await self._client.transport.aclose()

    def _refuses_reasoning(self, error: BadRequest, messages: tuple[Message, ...]) -> bool:
        """Signed reasoning goes stale when what came before it changes, or with the account."""
        sent = any(isinstance(m, AssistantMessage) and m.native for m in messages)
        wording = self._api.stale_reasoning
        return sent and wording is not None and re.search(wording, str(error), re.I) is not None


class _Call:
    """One call of the model, which may take several requests."""

    def __init__(
        self,
        api: Api,
        client: Client,
        tariff: Tariff,
        request: ModelRequest,
        options: Json,
        on_delta: OnDelta | None,
    ) -> None:
        self.shown = False
        self._api, self._client, self._tariff = api, client, tariff
        self._request, self._on_delta = request, on_delta
        self._layers = [options]
        if request.options:
            self._layers.append(api.place_options(checked_options(request.options)))

    async def whole_turn(self, messages: tuple[Message, ...]) -> Reading:
        """A server that runs tools of its own may stop in mid-turn, and ask to be sent it back."""
        reading = await self._ask(messages)
        for _ in range(_MOST_CONTINUATIONS):
            if not reading.paused:
                return reading
            rest = await self._ask((*messages, reading.so_far()))
            reading = reading.followed_by(rest, answer_only=self._request.output_schema is not None)
        if reading.paused:
            reading.finish = "length"
        return reading

    async def _ask(self, messages: tuple[Message, ...]) -> Reading:
        api, client = self._api, self._client
        request = self._request.replace(messages=messages)
        outgoing = api.prepare(request, self._layers, streamed=self._on_delta is not None)
        body = as_json(outgoing.body, f"The request to {client.name}")
        shown_here = False

        async def attempt() -> Reading:
            reader, on_delta = api.reader(request, outgoing.body), self._on_delta

            def on_event(event: Event) -> bool:
                nonlocal shown_here
                if (text := reader.read(event)) and on_delta is not None:
                    self.shown = shown_here = True
                    on_delta(text)
                return reader.ended

            framing = api.stream_framing() if outgoing.streamed else WholeBody()
            await client.transport.send(outgoing.path, body, framing, on_event)
            return reader.reading()

        # Text that was shown cannot be taken back, and a new attempt would start over.
        reading = await client.persist(attempt, api.advise, self._layers, lambda: not shown_here)
        reading.usage = self._tariff.charged(reading.usage, reading.units, reading.terms)
        return reading


def _check_tool_choice(request: ModelRequest) -> None:
    names = [tool.name for tool in request.tools]
    choices = ["auto", "none", *(["required"] if names else []), *names]
    if request.tool_choice not in choices:
        raise UsageError(
            f"tool_choice={request.tool_choice!r} does not fit the request's tools. "
            f"Choose from: {', '.join(choices)}."
        )
