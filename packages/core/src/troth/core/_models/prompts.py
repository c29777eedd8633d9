"""Stores requests in linear space: each message once, and a prompt as a link to its prefix."""

import time
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import msgspec

from troth.core._journal.journal import Call, Journal
from troth.core._journal.records import ContentStored
from troth.core._kernel.run import Run
from troth.core._models.exchange import ModelRequest
from troth.core._models.messages import Message
from troth.core._stability import beta
from troth.core._values.plain import ENCODING_ERRORS, decode, encode, why_not_encoded
from troth.core.errors import InvalidValue, UsageError

_RECENT_PROMPTS = 64


def _digest(raw: bytes) -> str:
    return blake2b(raw, digest_size=10).hexdigest()


def store_request(run: Run, request: ModelRequest) -> dict[str, Any]:
    """Write whatever the journal lacks of a request, and give the reference to it."""
    new: dict[str, Any] = {}

    def keep(value: Any) -> str:
        try:
            raw = encode(value)
        except ENCODING_ERRORS as error:
            raise InvalidValue(f"The prompt cannot be stored: {why_not_encoded(error)}.") from None
        if (digest := _digest(raw)) not in run.journal.content:
            new[digest] = decode(raw)
        return digest

    # Options are left out, as they can hold a vendor's credentials.
    setting = keep(request.replace(messages=(), options={}))
    prefix, start = _remembered_prefix(run, request.messages)
    head, added = prefix, list[str]()
    for message in request.messages[start:]:
        added.append(keep(message))
        head = _digest(f"{head}{added[-1]}".encode())
        if head in run.journal.content:
            prefix, added = head, []
    if added:
        new[head] = {"prefix": prefix, "messages": added}
    if new:
        run.write(ContentStored(time.time(), new))
    _remember(run, request.messages, head)
    return {"prompt": head, "setting": setting}


def _remembered_prefix(run: Run, messages: Sequence[Message]) -> tuple[str, int]:
    """An agent's next prompt extends its last, whose messages need not be hashed again."""
    earlier, head = run.recent_prompts.get(id(messages[0]), ((), "")) if messages else ((), "")
    return (head, len(earlier)) if messages[: len(earlier)] == earlier else ("", 0)


def _remember(run: Run, messages: Sequence[Message], head: str) -> None:
    if len(run.recent_prompts) >= _RECENT_PROMPTS:
        del run.recent_prompts[next(iter(run.recent_prompts))]
    if messages:
        run.recent_prompts[id(messages[0])] = (messages, head)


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
