"""`diagnose`: which providers are set up, and what is wrong with them."""

import asyncio
import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from troth.core import beta
from troth.core.errors import UsageError
from troth.providers._apis.base import Target
from troth.providers._apis.decoding import EventDecoder
from troth.providers._client import Client
from troth.providers._endpoint import Endpoint, Environ, find_endpoint, is_public, variable
from troth.providers._faults import unreadable
from troth.providers._http.framing import Event
from troth.providers._http.route import Route
from troth.providers._prefixes import PROVIDERS, split_name
from troth.providers._prices import Tariff
from troth.providers._services import Service
from troth.providers.errors import ProviderError, Unreachable

_SECONDS = 10
_KEY_STARTS = {"sk-ant-": "anthropic", "sk-or-": "openrouter", "sk-proj-": "openai"}
_KEY_STARTS |= {"gsk_": "groq", "AIza": "google"}
_OTHER_NAMES = {
    "CLAUDE_API_KEY": "ANTHROPIC_API_KEY",
    "OPENAI_API_BASE": "OPENAI_BASE_URL",
    "OLLAMA_BASE_URL": "OLLAMA_HOST",
    "GOOGLE_GENERATIVE_AI_API_KEY": "GEMINI_API_KEY",
}


@beta
@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What is known of one provider or model. It holds no key.

    Attributes:
        status: `"configured"` means that the settings look right, but no server was asked.
        key_variable: Where the key was found, if anywhere.
        detail: What was found, or what is wrong and how to fix it.
        models: The models that the server lists.
    """

    name: str
    status: Literal["ok", "configured", "unconfigured", "problem"]
    detail: str
    url: str = ""
    key_variable: str = ""
    models: tuple[str, ...] = ()


@beta
async def diagnose(models: Sequence[str] = (), *, offline: bool = False) -> list[Diagnosis]:
    """Check the environment's settings, and ask each server for its free list of models.

    Args:
        models: Prefixes, or names such as `openai:gpt-5`. By default, every provider.
        offline: Ask no server.
    """
    names = [models] if isinstance(models, str) else list(models)
    asked = [_prefix_and_model(name) for name in names]
    every = [(prefix, "") for prefix in PROVIDERS if prefix != "openai-chat"]
    checks = (_check(*pair, wanted=bool(asked), offline=offline) for pair in asked or every)
    return list(await asyncio.gather(*checks))


def _prefix_and_model(name: object) -> tuple[str, str]:
    is_prefix = isinstance(name, str) and name.strip().lower() in PROVIDERS
    return (str(name).strip().lower(), "") if is_prefix else split_name(name)


async def _check(prefix: str, model: str, *, wanted: bool, offline: bool) -> Diagnosis:
    name, service = f"{prefix}:{model}" if model else prefix, PROVIDERS[prefix].service
    variables = [*service.key_variables, service.token_variable, service.url_variable]
    is_set = any(variable(os.environ, known) for known in variables)
    hint = _misnamed([known for known in variables if known], os.environ)
    absent = Diagnosis(name=name, status="unconfigured", detail=_how_to_set_up(service) + hint)
    if not (is_set or wanted) and (service.keyed_elsewhere or offline):
        return absent
    try:
        endpoint = find_endpoint(service, os.environ)
        Route(endpoint)  # Reads the settings for proxies and certificates.
    except UsageError as error:
        # The rest of its advice is about arguments, which a command has not.
        detail = str(error).partition(", or pass `")[0].rstrip(".") + "."
        return Diagnosis(name=name, status="problem", detail=detail + hint)
    key_variable = endpoint.key_source if endpoint.has_key else ""
    found = Diagnosis(
        name=name, status="problem", detail="", url=endpoint.base_url, key_variable=key_variable
    )
    if fault := _key_fault(endpoint):
        return replace(found, detail=fault)
    if offline:
        detail = "No server was asked." + _price_note(model, endpoint) + hint
        return replace(found, status="configured", detail=detail)
    try:
        listed = await _listed_models(prefix, endpoint)
    except (ProviderError, UsageError) as error:
        if isinstance(error, Unreachable) and not (is_set or wanted):
            return absent
        detail = str(error).replace(f"{prefix} at {endpoint.base_url}", "It", 1)
        return replace(found, detail=detail + hint)
    if fault := _model_fault(model, listed, endpoint):
        return replace(found, detail=fault, models=listed)
    detail = f"It lists {len(listed)} model{'s' * (len(listed) != 1)}."
    detail += _price_note(model, endpoint) + hint
    return replace(found, status="ok", detail=detail, models=listed)


def _how_to_set_up(service: Service) -> str:
    if not service.keyed_elsewhere:
        return f"Run `ollama serve`, or set {service.url_variable}."
    host = "" if service.default_url else f"{service.url_variable} and "
    return f"Set {host}{service.key_variables[0]}."


def _misnamed(variables: list[str], environ: Environ) -> str:
    """A variable that is set under a name which is nearly right."""

    def letters(name: str) -> str:
        return name.upper().replace("API", "").replace("_", "").replace("-", "")

    meant = {letters(name): name for name in variables if not variable(environ, name)}
    for name in sorted(environ):
        right = meant.get(letters(_OTHER_NAMES.get(name, name)))
        if right == name:
            return f" {name} is set, but empty."
        if right is not None:
            return f" {name} is set, but the name that is read is {right}."
    return ""


def _key_fault(endpoint: Endpoint) -> str:
    """A key is not sent where it should not go."""
    if not endpoint.has_key:
        return ""
    if endpoint.base_url.startswith("http:") and is_public(endpoint.host):
        return f"The key in {endpoint.key_source} would be sent unencrypted. Use an https address."
    key = variable(os.environ, endpoint.key_source)
    issuer = next((v for start, v in _KEY_STARTS.items() if key.startswith(start)), None)
    if endpoint.official and issuer not in (None, endpoint.vendor):
        return f"{endpoint.key_source} holds a key from {issuer}. Put {endpoint.vendor}'s there."
    return ""


class _Entry(msgspec.Struct):
    id: str | None = None
    name: str | None = None


class _Catalogue(msgspec.Struct):
    data: list[_Entry] | msgspec.UnsetType | None = msgspec.UNSET
    models: list[_Entry] | msgspec.UnsetType | None = msgspec.UNSET


def _read_models(event: Event) -> tuple[str, ...]:
    catalogue = EventDecoder()(event, msgspec.json.Decoder(_Catalogue))
    if catalogue == _Catalogue():
        raise unreadable(event.data, "no list of models")
    entries = catalogue.data or catalogue.models or ()
    return tuple(sorted((e.id or e.name or "").removeprefix("models/") for e in entries))


async def _listed_models(prefix: str, endpoint: Endpoint) -> tuple[str, ...]:
    api = PROVIDERS[prefix].api(Target("", endpoint.vendor, endpoint.official))
    client = Client(prefix, endpoint, retries=0, timeout=_SECONDS)
    try:
        if endpoint.vendor == "openrouter":  # Its list is open to anyone, and proves no key.
            await client.fetch("/key", None, id, api.advise)
        listed = await client.fetch(api.models_path, None, _read_models, api.advise)
        return tuple(map(endpoint.without_key, listed))
    finally:
        await client.transport.aclose()


def _model_fault(model: str, listed: tuple[str, ...], endpoint: Endpoint) -> str:
    if not model or endpoint.vendor == "azure":  # It lists models, and is called by deployment.
        return ""
    if {model.lower(), f"{model.lower()}:latest"} & set(map(str.lower, listed)):
        return ""
    if endpoint.vendor == "ollama":
        return f"The server has no such model. Run `ollama pull {model}`."
    # Anthropic lists dated names and no aliases, and a router's variants follow a colon.
    name = model.removeprefix("models/")
    alias = name.removesuffix("-latest").removesuffix("-0") + "-2"
    if {name, name.partition(":")[0]} & set(listed) or any(m.startswith(alias) for m in listed):
        return ""
    near = difflib.get_close_matches(name, listed, n=1)
    advice = f"Did you mean {near[0]!r}?" if near else "Check its name, and the key's access."
    return f"The server does not list this model. {advice}"


def _price_note(model: str, endpoint: Endpoint) -> str:
    if not model:
        return ""
    if (price := Tariff(model, endpoint, None).price) is None:
        return " Its price is unknown, so a cost budget needs `price=`."
    return f" A million tokens cost ${price.input:g} in and ${price.output:g} out."
