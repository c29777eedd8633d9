"""The calls that earlier entries into a body made, and that this entry has not made yet."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from troth.core._journal.journal import Call
from troth.core._values.plain import encode

WRAPPER = "pipeline"  # The kind of call that `retry`, `compose` and `cache_step` put around one.


class Unclaimed:
    """`enclosing` is given for a wrapper's body, whose calls may have been made outside it."""

    def __init__(self, recorded: Sequence[Call], enclosing: "Unclaimed | None") -> None:
        # Once a retry succeeds, what an `except` block did about the failure is not made again.
        self._recorded = recorded = [call for call in recorded if not call.left_behind]
        self._enclosing = enclosing or None
        self._taken: set[str] = enclosing._taken if enclosing else set()
        self._left = {call.key: call for call in recorded}
        self._by_name: dict[tuple[str, str, str], dict[str, Call]] | None = None  # On a miss.
        self._passed_over: set[str] = set()
        self._in_order = True

    def __bool__(self) -> bool:
        return bool(self._left or self._enclosing)

    def named(self, scope: str, kind: str, name: str) -> Iterable[Call]:
        if self._by_name is None:
            self._by_name = {}
            for key, call in self._left.items():
                self._by_name.setdefault((call.scope, call.kind, call.name), {})[key] = call
        return self._by_name.get((scope, kind, name), {}).values()

    def take(self, call: Call) -> str:
        self._taken.add(key := call.key)
        self._passed_over.discard(key)
        if self._left.pop(key, None) and self._by_name is not None:
            del self._by_name[call.scope, call.kind, call.name][key]
        return key

    def note_call(self, scope: str, key: str, *, in_order: bool) -> None:
        """One task of unchanged code makes its recorded calls in order, and before any new one."""
        self._in_order &= in_order
        ahead = self._order[scope]
        while ahead and ahead[-1] in self._taken:
            ahead.pop()
        if ahead and ahead[-1] != key:
            self._passed_over.add(ahead[-1])

    @property
    def code_has_changed(self) -> bool:
        if self._in_order and self._passed_over:
            return True
        return self._enclosing is not None and self._enclosing.code_has_changed

    def alike(self, kind: str, name: str, input: Any) -> Iterator[Call]:
        """The same call in any branch, inside a wrapper, or outside this one."""
        for top, call in self._by_input.get((kind, name, encode(input)), ()):
            if top.key not in self._taken and call.key not in self._taken:
                yield call
        if self._enclosing is not None:
            yield from self._enclosing.alike(kind, name, input)

    @functools.cached_property
    def _order(self) -> defaultdict[str, list[str]]:
        """The keys that each scope has yet to reach, the next one last."""
        order = defaultdict(list)
        for call in reversed(self._recorded):
            order[call.scope].append(call.key)
        return order

    @functools.cached_property
    def _by_input(self) -> dict[tuple[str, str, bytes], list[tuple[Call, Call]]]:
        found: dict[tuple[str, str, bytes], list[tuple[Call, Call]]] = {}
        pairs = [(call, call) for call in self._recorded]
        for top, call in pairs:
            found.setdefault((call.kind, call.name, encode(call.input)), []).append((top, call))
            if call.kind == WRAPPER:
                pairs.extend((top, inner) for inner in call.children)
        return found
