"""`Limits`: the guards around plain functions, for any framework or none."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, Self, TypeVar, cast

from troth.core import Middleware, stable
from troth.core.errors import DefinitionError
from troth.core.kernel import tool_chain
from troth.core.stores import MemoryStore, Store, open_store
from troth.core.sync import block_on
from troth.tool_guard._checks import Checks, needs_an_agent
from troth.tool_guard._max_tries import MaxTries
from troth.tool_guard._plain.adk import adk_caller
from troth.tool_guard._plain.call import Call, Options, attempt
from troth.tool_guard._plain.caller import Caller
from troth.tool_guard._plain.function import Function
from troth.tool_guard._plain.langchain import langchain_caller
from troth.tool_guard._plain.place import SCOPE, Scope
from troth.tool_guard._plain.waiting import without_a_loop
from troth.tool_guard._policy import Policy, warn_of_slips

F = TypeVar("F", bound=Callable[..., Any])


@stable
class Limits:
    """Puts guards around sync and async functions, and keeps their signatures and docstrings.

    >>> limits = Limits(MaxTries(1))
    >>> @limits
    ... def ping() -> str:
    ...     return "pong"
    >>> with Limits.scope():
    ...     ping(), ping()[:30]
    ('pong', "The tool 'ping' is unavailable")

    Args:
        store: Where the counts are, as for a `Runner`. A database shares them between processes.
        scope: Gives the id under which a call counts, from its arguments by name. It is used
            outside `with Limits.scope()`.
        ask: Answers for a `Policy`. It gets `prompt`, `tool` and `arguments` in a dict.
            Without it, an ADK tool with a `tool_context` uses ADK's tool confirmation.
        tell: Whether a refusal or an exception is returned as text, for a model to read. If not,
            a refusal raises `ToolRefused`, and an exception passes through.
    """

    def __init__(
        self,
        *guards: Middleware | Sequence[Middleware],
        store: str | Store = "memory:",
        scope: Callable[[Mapping[str, Any]], object] | None = None,
        ask: Callable[[dict[str, Any]], Any] | None = None,
        tell: bool = True,
    ) -> None:
        for option, given in (("scope", scope), ("ask", ask)):
            if given is not None and not callable(given):
                raise DefinitionError(f"{option} must be a function; got {given!r}.")
        self._guards, self._owns_store = _checked(guards), isinstance(store, str)
        self._options = Options(
            open_store(store) if isinstance(store, str) else store, scope, ask, tell
        )

    def __call__(
        self, function: F, *guards: Middleware, name: str | None = None, polling: bool = False
    ) -> F:
        """The function with the guards around it. Guards given here are its own, and so win.

        Args:
            polling: Whether the same call with the same result is expected, and so no loop.
        """
        target, own = Function(function, name, polling=polling), _checked(guards)
        through_guards = tool_chain(self._guards, own, attempt)
        policies = [guard for guard in (*self._guards, *own) if isinstance(guard, Policy)]
        for policy in policies:
            warn_of_slips(policy, [target.tool_with(()).schema])
        options = dataclasses.replace(self._options, has_policy=bool(policies))

        def start(args: Any, kwargs: Any, frame: FrameType) -> Coroutine[Any, Any, Any]:
            bound = target.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            outside = frame.f_back
            caller = adk_caller(bound, outside) or langchain_caller(function, outside) or Caller()
            return Call(target, bound, options, caller).outcome(through_guards)

        async def guarded(*args: Any, **kwargs: Any) -> Any:
            return await start(args, kwargs, sys._getframe())

        def guarded_sync(*args: Any, **kwargs: Any) -> Any:
            return without_a_loop(start(args, kwargs, sys._getframe()), target.name)

        return cast(F, target.disguised(guarded if target.is_async else guarded_sync))

    @staticmethod
    @contextlib.contextmanager
    def scope(id: str | None = None) -> Iterator[None]:
        """Calls inside count together. With an id, so do those of every scope with that id."""
        outside = SCOPE.set(Scope("", MemoryStore()) if id is None else Scope(str(id)))
        try:
            yield
        finally:
            SCOPE.reset(outside)

    def close(self) -> None:
        """Close the store, if it was given as a URL."""
        if self._owns_store:
            block_on(self._options.store.aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked(given: Sequence[Middleware | Sequence[Middleware]]) -> list[Middleware]:
    guards = [one for item in given for one in (item if isinstance(item, Sequence) else [item])]
    for guard in guards:
        if not isinstance(guard, Middleware):
            raise DefinitionError(
                f"Limits takes guards such as MaxTries(3); got {guard!r}. As a decorator, write "
                "`@Limits(MaxTries(3))`."
            )
        if type(guard).on_tool is Middleware.on_tool or (
            isinstance(guard, Checks) and needs_an_agent(guard)
        ):
            raise DefinitionError(
                f"This {type(guard).__name__} looks at an agent's prompt or model, and Limits sees "
                "only a function's calls. Leave that part out."
            )
    counts = [(guard.per, guard.count) for guard in guards if isinstance(guard, MaxTries)]
    if len(set(counts)) < len(counts):
        raise DefinitionError("Two MaxTries count the same thing. Keep one.")
    return guards
