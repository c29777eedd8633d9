"""Stores requests in linear space: each message once, and a prompt as a link to its prefix."""

import time
from hashlib import blake2b
from typing import Any

import msgspec

from troth.core._journal.journal import Call, Journal
from troth.core._journal.records import ContentStored
from troth.core._kernel.run import Run
from troth.core._models.exchange import ModelRequest
from troth.core._stability import beta
from troth.core._values.plain import ENCODING_ERRORS, decode, encode, why_not_encoded
from troth.core.errors import InvalidValue, UsageError

_RECENT_PROMPTS = 64


class _Stored(msgspec.Struct):
    request: ModelRequest
    head: str
    setting: str


def _digest(raw: bytes) -> str:
    return blake2b(raw, digest_size=10).hexdigest()


def store_request(run: Run, request: ModelRequest) -> dict[str, Any]:
    """Write whatever the journal lacks of a request, and give the reference to it."""
    content = run.journal.content
    new: dict[str, Any] = {}
    earlier = _earlier_request(run, request)
    setting = earlier.setting if earlier and _is_set_alike(request, earlier.request) else None
    if setting is None:
        # Options are left out, as they can hold a vendor's credentials.
        setting = _keep(request.replace(messages=(), options={}), content, new)
    prefix, start = (earlier.head, len(earlier.request.messages)) if earlier else ("", 0)
    head, added = prefix, []
    for message in request.messages[start:]:
        added.append(digest := _keep(message, content, new))
        head = _digest(f"{head}{digest}".encode())
        if head in content:
            prefix, added = head, []
    if added:
        new[head] = {"prefix": prefix, "messages": added}
    if new:
        run.write(ContentStored(time.time(), new))
    _remember(run, _Stored(request, head, setting))
    return {"prompt": head, "setting": setting}


def _keep(value: Any, content: dict[str, Any], new: dict[str, Any]) -> str:
    try:
        raw = encode(value)
    except ENCODING_ERRORS as error:
        raise InvalidValue(f"The prompt cannot be stored: {why_not_encoded(error)}.") from None
    if (digest := _digest(raw)) not in content:
        new[digest] = decode(raw)
    return digest


def _earlier_request(run: Run, request: ModelRequest) -> _Stored | None:
    """An agent's next request extends its last, which need not be hashed again."""
    messages = request.messages
    earlier: _Stored | None = run.recent_prompts.get(id(messages[0])) if messages else None
    if earlier is None or messages[: len(earlier.request.messages)] != earlier.request.messages:
        return None
    return earlier


def _is_set_alike(one: ModelRequest, other: ModelRequest) -> bool:
    return (
        one.tools is other.tools
        and one.output_schema is other.output_schema is None  # A caller may change one in place.
        and (one.instructions, one.tool_choice) == (other.instructions, other.tool_choice)
    )


def _remember(run: Run, stored: _Stored) -> None:
    if len(run.recent_prompts) >= _RECENT_PROMPTS:
        del run.recent_prompts[next(iter(run.recent_prompts))]
    if stored.request.messages:
        run.recent_prompts[id(stored.request.messages[0])] = stored


@beta
def recorded_request(journal: Journal, call: Call) -> ModelRequest:
    """The whole request of a recorded call of kind `model`, without its `options`."""
    if call.kind != "model":
        raise UsageError(f"Call {call.key!r} is a {call.kind}, and only a model has a request.")
    links, head = [], call.input["prompt"]
    while head:
        links.append(journal.content[head]["messages"])
        head = journal.content[head]["prefix"]
    messages = [journal.content[digest] for link in reversed(links) for digest in link]
    setting = journal.content[call.input["setting"]]
    return msgspec.convert(setting | {"messages": messages}, ModelRequest)
