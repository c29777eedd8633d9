"""`Fallback`: the next model answers when one fails."""

import contextlib
import json
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from troth.core import beta
from troth.core.diagnostics import log
from troth.core.errors import ModelError, UsageError
from troth.core.models import Model, ModelRequest, OnDelta, Price, Reply
from troth.providers._wrappers.base import Relay, Wrapper, checked_model
from troth.providers.errors import AllModelsFailed, BadRequest, ContextOverflow, ProviderError

ErrorTest = Callable[[ModelError], bool]
_LONGEST_MESSAGE = 1_000
_MALFORMED = (None, 400, 422)


@beta
class Fallback(Wrapper):
    """Asks each model in turn, until one answers. It never goes on once text has been streamed.

    Args:
        on: The errors to go on after: a kind of `ModelError`, a tuple of kinds, or a function
            of the error. By default all but a request that a server calls malformed.

    Raises:
        AllModelsFailed: The last model failed too.
    """

    def __init__(
        self,
        *models: Model,
        on: type[ModelError] | tuple[type[ModelError], ...] | ErrorTest | None = None,
    ) -> None:
        self._models = [checked_model("Fallback", model) for model in models]
        if len(models) < 2:
            raise UsageError(f"Fallback needs two or more models; got {len(models)}.")
        super().__init__(models[0])
        self._goes_on_after = _as_test(on)

    def __repr__(self) -> str:
        return f"Fallback({', '.join(map(repr, self._models))})"

    @property
    def price(self) -> Price | None:  # type: ignore[override]
        """The first model's, if all are known: a cost budget must hold whichever answers."""
        prices = [model.price for model in self._models]
        return None if None in prices else prices[0]

    @property
    def fingerprint(self) -> str:
        return json.dumps([model.fingerprint for model in self._models])

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        relay = Relay(on_delta)
        errors: list[ModelError] = []
        for model, successor in zip(self._models, [*self._models[1:], None], strict=True):
            try:
                reply = await model.priced_reply(request, relay.on_delta)
            except ModelError as error:
                if relay.has_shown_text or (successor and not self._goes_on_after(error)):
                    raise
                errors.append(error)
                if successor is not None:
                    kind = type(error).__name__
                    log("model_fallback", model=model.name, next=successor.name, error=kind)
            else:
                return msgspec.structs.replace(reply, model=reply.model or model.name)
        raise _all_failed(self._models, errors) from errors[-1]

    async def aclose(self) -> None:
        async with contextlib.AsyncExitStack() as closing:
            for model in self._models:
                closing.push_async_callback(model.aclose)


def _another_model_may_answer(error: ModelError) -> bool:
    """A malformed request is a bug, and a backup that tolerates it would hide it for good."""
    if isinstance(error, BadRequest) and not isinstance(error, ContextOverflow):
        return error.status not in _MALFORMED
    return True


def _as_test(on: Any) -> ErrorTest:
    if on is None:
        return _another_model_may_answer
    if callable(on) and not isinstance(on, type):
        return lambda error: bool(on(error))
    kinds = on if isinstance(on, tuple) else (on,)
    if not kinds or not all(isinstance(k, type) and issubclass(k, ModelError) for k in kinds):
        raise UsageError(
            f"on={on!r} must be a kind of ModelError, such as RateLimited, a tuple of kinds, or a "
            "function that takes the error and says whether to go on."
        )
    return lambda error: isinstance(error, kinds)


def _all_failed(models: Sequence[Model], errors: Sequence[ModelError]) -> AllModelsFailed:
    failures: list[dict[str, str]] = []
    for model, error in zip(models, errors, strict=True):
        if isinstance(error, AllModelsFailed):
            failures += error.failures
        else:
            message = str(error)[:_LONGEST_MESSAGE]
            failures.append({"model": model.name, "type": type(error).__name__, "message": message})
    lines = "\n".join("{model}: {type}: {message}".format_map(failure) for failure in failures)
    passing = [e for e in errors if isinstance(e, ProviderError) and e.retryable]
    failed = AllModelsFailed(
        f"All {len(failures)} models failed.\n{textwrap.indent(lines, '  ')}",
        retryable=bool(passing),
        retry_after=min((e.retry_after or 0 for e in passing), default=0) or None,
    )
    failed.failures = failures
    return failed
