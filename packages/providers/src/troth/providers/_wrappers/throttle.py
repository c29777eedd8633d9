"""`Throttle`: limits on how many calls run at once, and on requests and tokens per minute."""

from troth.core import beta
from troth.core.diagnostics import check_count
from troth.core.errors import UsageError
from troth.core.models import AssistantMessage, Model, ModelRequest, OnDelta, Reply
from troth.providers._options import output_limit
from troth.providers._wrappers.base import Wrapper
from troth.providers._wrappers.gate import Gate

_BYTES_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 1_000


@beta
class Throttle(Wrapper):
    """Makes calls wait their turn. The limits hold across all threads and event loops.

    Args:
        concurrency: The most calls under way at once.
        requests_per_minute: The most calls started in any 60 seconds.
        tokens_per_minute: Input and output together, estimated before a call and corrected
            after it. A request above the limit runs once it has a minute to itself.
    """

    def __init__(
        self,
        model: Model,
        *,
        concurrency: int | None = None,
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
    ) -> None:
        super().__init__(model)
        limits = {
            "concurrency": concurrency,
            "requests_per_minute": requests_per_minute,
            "tokens_per_minute": tokens_per_minute,
        }
        self._limits = {name: limit for name, limit in limits.items() if limit is not None}
        if not self._limits:
            raise UsageError(f"Throttle needs a limit. Give one or more of: {', '.join(limits)}.")
        for name, limit in self._limits.items():
            check_count(name, limit)
        self._counts_tokens = tokens_per_minute is not None
        self._gate = Gate(concurrency, requests_per_minute, tokens_per_minute)

    def __repr__(self) -> str:
        limits = ", ".join(f"{name}={limit}" for name, limit in self._limits.items())
        return f"Throttle({self._model!r}, {limits})"

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        estimate = estimated_tokens(request, self.output_limit) if self._counts_tokens else 0
        async with self._gate.admitted(estimate) as ticket:
            reply = await self._model.priced_reply(request, on_delta)
            # No tokens and no request is a cache's hit. No tokens alone is a silent server.
            if reply.usage.total_tokens or not reply.usage.requests:
                ticket.tokens = reply.usage.total_tokens
            return reply


def estimated_tokens(request: ModelRequest, usual_limit: int = 0) -> int:
    """A guess that needs no tokenizer, with room for as much output as the options allow."""
    parts: list[object] = [request.instructions, *request.tools, request.output_schema or ""]
    images = 0
    for message in request.messages:
        parts.append(message.text)
        if isinstance(message, AssistantMessage):
            parts += [message.reasoning, *message.tool_calls]
        else:
            images += len(message.images)
    size = sum(len(str(part).encode(errors="replace")) for part in parts)
    allowed = output_limit(request.options) or usual_limit
    return 1 + size // _BYTES_PER_TOKEN + images * _TOKENS_PER_IMAGE + allowed
