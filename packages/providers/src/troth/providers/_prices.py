"""What a call cost, by the genai-prices library or at the user's own price."""

import asyncio
import functools
import re
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from troth.core.errors import UsageError
from troth.core.models import Price, Usage
from troth.providers._endpoint import Endpoint, is_public

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, ModelPrice, Provider

# Anyone may host these, so a vendor's list says nothing of what another server charges.
_OPEN_WEIGHTS = "(?i)oss|gemma|llama|qwen|deepseek|mistral"
# Rates for things that are in a call only if its `units` say so, or that Troth never sends.
_OTHER_UNITS = "_1h_|audio|video|searches|executions"
_PLAIN_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


class _Listing(NamedTuple):
    provider: "Provider"
    model: "ModelInfo"


class _Plain(NamedTuple):
    """A listed price in four numbers, which hold for prompts shorter than `below` tokens."""

    rates: "ModelPrice"
    price: Price | None
    below: float


class Tariff:
    def __init__(self, model: str, endpoint: Endpoint, override: object) -> None:
        if override is not None and not isinstance(override, Price):
            raise UsageError(
                f"price={override!r} must be a troth.core.models.Price(input=…, output=…), in US "
                "dollars per million tokens."
            )
        self._model, self._endpoint, self._override = model, endpoint, override
        self._plain: _Plain | None = None

    def overridden(self, price: Price | None) -> "Tariff":
        return Tariff(self._model, self._endpoint, price)

    @property
    def price(self) -> Price | None:
        """The rates for a short prompt, or None if they are unknown."""
        if self._override is not None or self._listing is None:
            return self._override
        return self._current(self._listing).price

    async def load(self) -> None:
        """The library takes a quarter of a second to load, which other tasks need not wait for."""
        if self._may_be_listed and "genai_prices.data" not in sys.modules:
            await asyncio.to_thread(_library)

    def charged(self, usage: Usage, units: Mapping[str, int], terms: Mapping[str, str]) -> Usage:
        """The usage with its cost. One that the server itself reported is kept.

        Args:
            units: Other things that were billed, by the library's names, such as `web_searches`.
            terms: What selects another rate, such as `service_tier`.
        """
        if self._override is not None:
            cost = self._override.cost(usage) if usage.total_tokens else None
        elif usage.cost is not None or not usage.total_tokens or self._listing is None:
            return usage
        else:
            cost = self._listed_cost(self._listing, usage, units, terms)
        return msgspec.structs.replace(usage, cost=cost)

    @property
    def _may_be_listed(self) -> bool:
        return self._override is None and self._endpoint.vendor != "ollama"

    @functools.cached_property
    def _listing(self) -> _Listing | None:
        if not self._may_be_listed:
            return None
        endpoint, name = self._endpoint, self._model.removeprefix("models/")
        # A gateway that the library does not know is taken to charge the vendor's prices.
        provider = _provider_at(endpoint.base_url) if is_public(endpoint.host) else None
        guessed = provider is None and endpoint.vendor in ("openai", "google")
        if guessed and re.search(_OPEN_WEIGHTS, name):
            return None
        try:
            return _Listing(*_library().find_provider_model(name, provider, endpoint.vendor, None))
        except LookupError:
            return None

    def _current(self, listing: _Listing) -> _Plain:
        rates = listing.model.get_prices(datetime.now(UTC))
        if self._plain is None or self._plain.rates is not rates:
            self._plain = _plain(rates, free=self._model.endswith(":free"))
        return self._plain

    def _listed_cost(
        self, listing: _Listing, usage: Usage, units: Mapping[str, int], terms: Mapping[str, str]
    ) -> float | None:
        plain = self._current(listing)
        if plain.price is None:
            return None
        # The library's own sum takes a third of a whole call's CPU, so it is for the rare cases.
        if usage.input_tokens < plain.below and not units and not terms:
            return plain.price.cost(usage)
        import genai_prices

        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_reasoning_tokens=usage.reasoning_tokens,
            **units,
        )
        try:
            found = listing.model.calc_price(counts, listing.provider, price_context=terms)
        except ValueError:  # The counts contradict each other, which is no reason to lose a reply.
            return plain.price.cost(usage)
        return float(found.total_price)


def _library() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def _provider_at(url: str) -> "Provider | None":
    try:
        return _library().find_provider(None, None, url)
    except LookupError:
        return None


def _plain(rates: "ModelPrice", *, free: bool) -> _Plain:
    listed = {name: rate for name, rate in vars(rates).items() if rate is not None}
    if "input_mtok" not in listed:  # The library gives a model that it cannot price no rates.
        return _Plain(rates, Price(input=0, output=0) if free else None, float("inf"))
    bases = {
        name: float(getattr(listed[key], "base", listed[key]))
        for name, key in _PLAIN_RATES.items()
        if key in listed
    }
    starts = [tier.start for rate in listed.values() for tier in getattr(rate, "tiers", ())]
    if any(key not in _PLAIN_RATES.values() and not re.search(_OTHER_UNITS, key) for key in listed):
        starts.append(0)
    return _Plain(rates, Price(**{"output": 0.0, **bases}), min(starts, default=float("inf")))
