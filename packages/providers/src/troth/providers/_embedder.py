"""An embedder that is one API's translation over the shared transport."""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from troth.core.models import Embedder, Embeddings, Price, Purpose
from troth.providers._client import Client
from troth.providers._faults import Fault, unreadable
from troth.providers._http.framing import Event
from troth.providers._options import as_json
from troth.providers._prices import Tariff
from troth.providers.errors import ContextOverflow, ProviderError

if TYPE_CHECKING:
    from troth.providers._apis.embeddings import EmbeddingApi

_BATCH_BYTES = 300_000  # OpenAI's limit in tokens, and no token is shorter than a byte.


class HttpEmbedder(Embedder):
    def __init__(self, api: "EmbeddingApi", client: Client, tariff: Tariff) -> None:
        self.name = client.name + (f"@{api.dimensions}" if api.dimensions else "")
        self._api, self._client, self._tariff = api, client, tariff

    def __repr__(self) -> str:
        return f"<Embedder {self.name} at {self._client.endpoint.base_url}>"

    @property
    def price(self) -> Price | None:
        return self._tariff.price

    @price.setter
    def price(self, price: Price | None) -> None:
        self._tariff = self._tariff.overridden(price)

    async def compute(self, texts: Sequence[str], purpose: Purpose) -> Embeddings:
        await self._tariff.load()
        # Every batch is encoded first, so that a text which cannot be sent wastes no paid call.
        requests = []
        for batch in _batches(texts, self._api.batch_size):
            path, body = self._api.translate(batch, purpose)
            read = functools.partial(self._read, len(batch))
            requests.append((path, as_json(body, f"The request to {self.name}"), read))
        found = [
            await self._client.fetch(*request, self._advise, self._api.options)
            for request in requests
        ]
        usage = functools.reduce(operator.add, (part.usage for part in found))
        vectors = [vector for part in found for vector in part.vectors]
        return Embeddings(vectors, usage)

    async def aclose(self) -> None:
        await self._client.transport.aclose()

    def _read(self, expected: int, event: Event) -> Embeddings:
        found = self._api.read(event)
        sizes = set(map(len, found.vectors))
        if len(found.vectors) != expected or len(sizes) != 1 or 0 in sizes:
            raise unreadable(event.data, f"not {expected} vectors of one size")
        if (wanted := self._api.dimensions) is not None and sizes != {wanted}:
            summary = f"sent {sizes.pop()} dimensions where {wanted} were asked for"
            raise Fault(ProviderError, summary, advice="Leave out the option `dimensions`.")
        return Embeddings(found.vectors, self._tariff.charged(found.usage, {}, {}))

    def _advise(self, fault: Fault) -> str:
        too_long = fault.kind is ContextOverflow
        return "Split the text into shorter pieces." if too_long else self._api.advise(fault)


def _batches(texts: Sequence[str], most: int) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for text in texts:
        length = len(text.encode(errors="replace"))
        if len(batch) == most or (batch and size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    yield batch
