"""A router: the function that picks what follows a node, and the record of what it picked."""

import functools
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Final

from troth.core._graph.state import State
from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import Scope
from troth.core._kernel.threads import is_async
from troth.core._kernel.values import value_in
from troth.core._wording import choices_hint, shorten
from troth.core.errors import DefinitionError, Diverged

START: Final = "__start__"
"""The source of the first edges."""
END: Final = "__end__"
"""Where a branch ends."""


class _AsItIs:
    """A route is JSON already, and no user's code gets hold of it."""

    def store(self, names: list[str], what: str) -> tuple[list[str], list[str]]:
        return names, names

    def load(self, stored: Any, what: str) -> Any:
        return stored


_AS_IT_IS = _AsItIs()


class Router:
    """`targets` maps what the function returns to nodes. None means that it may name any."""

    def __init__(
        self,
        source: str,
        function: Callable[[Any], Any],
        targets: Mapping[Any, str] | None,
        nodes: Collection[str],
    ) -> None:
        self.targets, self.is_async = targets, is_async(function)
        self._source, self._function, self._nodes = source, function, nodes
        self._who, self._value_name = f"The router after {source!r}", f"route {source}"

    def route(self, scope: Scope, state: State) -> list[str]:
        names: list[str] = value_in(
            scope,
            self._value_name,
            lambda: self._named(self._function(state.view()), state),
            _AS_IT_IS,
        )
        return self._still_there(names)

    async def route_async(self, state: State) -> list[str]:
        async def choose() -> list[str]:
            return self._named(await self._function(state.view()), state)

        return self._still_there(await call(self._spec, choose))

    @functools.cached_property
    def _spec(self) -> CallSpec:
        return CallSpec(kind="router", name=self._source, effect="none", output=_AS_IT_IS)

    def _named(self, choice: Any, state: State) -> list[str]:
        if state.is_watched:
            state.check_untouched(self._who)
        if isinstance(choice, (list, tuple)):
            return list(dict.fromkeys(map(self._target, choice)))
        return [self._target(choice)]

    def _target(self, choice: Any) -> str:
        if self.targets is None:
            if isinstance(choice, str) and (choice in self._nodes or choice == END):
                return choice[:]  # A slice turns a StrEnum member into plain text.
        else:
            for label, target in self.targets.items():
                if label == choice:
                    return target[:]
            if choice == END:
                return END
        if isinstance(choice, Awaitable):
            closer: Callable[[], object] = getattr(choice, "close", lambda: None)
            closer()
            raise DefinitionError(f"{self._who} calls a step, so make it `async def`.")
        allowed = map(str, self._nodes if self.targets is None else self.targets)
        raise DefinitionError(
            f"{self._who} chose {shorten(repr(choice))}, which is neither END nor one of its "
            f"targets. {choices_hint(choice, allowed)}"
        )

    def _still_there(self, names: list[str]) -> list[str]:
        for name in names:
            if name not in self._nodes and name != END:
                raise Diverged(f"The run went on to node {name!r}, which the graph no longer has.")
        return names
