"""What a cassette writes of a call. Requests are also matched in this form."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from troth.core.errors import ModelError
from troth.core.journal import masked_copy
from troth.core.models import ModelRequest, Reply
from troth.providers._wrappers.cassette_file import ERROR_TYPES, Failure
from troth.providers._wrappers.stored import plain_request, reply_codec
from troth.providers.errors import AllModelsFailed, ProviderError

_LONGEST_OPTION = 12
_SIGNATURE = r"[A-Za-z0-9+/=_-]{200,}"


@dataclass(frozen=True)
class Masking:
    secrets: bool
    scrub: Callable[[str], str] | None

    def request(self, request: ModelRequest) -> dict[str, Any]:
        plain = plain_request(request, "Cassette")
        for message in plain.get("messages", ()):
            message.pop("native", None)  # The reply that it came from is in the file.
            for image in message.get("images", ()):
                image["data"] = _digest(image["data"])
        masked: dict[str, Any] = _map_text(plain, self._text)
        if "options" in masked:
            # A credential can sit under any name, and a setting such as "high" is short.
            masked["options"] = _map_text(
                masked["options"],
                lambda text, _: text if len(text) <= _LONGEST_OPTION else _digest(text),
            )
        return masked

    def reply(self, reply: Reply) -> Reply:
        plain = reply_codec().store(reply, "The reply")[0]
        native = plain["message"].pop("native", None)
        plain["message"] = _map_text(plain["message"], self._text)
        plain["refusal"] = self._text(reply.refusal)
        if native is not None:
            # By chance a signature can hold what looks like a key, and its issuer checks it.
            native["data"] = _map_text(
                native["data"],
                lambda text, key: text if re.fullmatch(_SIGNATURE, text) else self._text(text, key),
            )
            plain["message"]["native"] = native
        masked: Reply = reply_codec().load(plain, "The masked reply")
        return masked

    def failure(self, error: ModelError, streamed: str) -> Failure:
        kind = next(cls for cls in type(error).__mro__ if cls in ERROR_TYPES.values())
        fields: dict[str, Any] = {"message": str(error), "streamed": streamed}
        if isinstance(error, ProviderError):
            fields |= {n: getattr(error, n) for n in ("status", "retryable", "retry_after")}
        if isinstance(error, AllModelsFailed):
            fields["failures"] = list(error.failures)
        return Failure(kind.__name__, **_map_text(fields, self._text))

    def _text(self, text: str, key: str = "") -> str:
        if self.scrub is not None:
            text = self.scrub(text)
        return str(masked_copy({key: text})[key]) if self.secrets else text


def _map_text(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A copy of JSON with each string changed, given the key that it is under."""
    if isinstance(value, dict):
        return {name: _map_text(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change, key) for item in value]
    return change(value, key) if isinstance(value, str) else value


def _digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
