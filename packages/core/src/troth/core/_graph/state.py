"""A running graph's state: the merge of its nodes' updates."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from troth.core._graph.readonly import (
    ReadOnlyDict,
    Watch,
    extend,
    freeze,
    freeze_each,
    read_only_error,
)
from troth.core._graph.state_type import Key, StateType
from troth.core._graph.updates import Update
from troth.core._kernel.values import record_value
from troth.core._values.fields import is_pydantic
from troth.core._values.plain import encode
from troth.core.errors import MergeConflict, ReadOnlyState

Written = tuple[str, list[Update]]


class State:
    """Holds each value twice: as JSON, and typed and read-only for nodes to see.

    Attributes:
        digest: Equal for equal states, and kept up without reading what has not changed.
        writes: Every value written to each key, for a subgraph to hand to its parent.
        is_shared: Whether several nodes are looking at it.
    """

    def __init__(self, state_type: StateType, initial: dict[str, Any]) -> None:
        self.type = state_type
        self.stored: dict[str, Any] = {}
        self.writes: dict[str, list[Any]] = {}
        self.digest = 0
        self.is_shared = False
        self._digests: dict[str, int] = {}
        self._values: dict[str, Any] = {}
        self._appended: dict[str, list[Any]] = {}  # Not yet in `_values`: a replay needs no copy.
        self._watches: dict[str, list[Watch]] = {}
        self._view: Any = None
        self._view_watch: Watch | None = None
        for name, value in initial.items():
            self._set(name, *state_type.key(name).codec.store(value, f"The state's {name!r}"))

    def values(self) -> dict[str, Any]:
        while self._appended:
            extend(self._values, *self._appended.popitem())
        return self._values

    def view(self) -> Any:
        """The state as nodes and routers get it."""
        if self._view is None:
            self._view = self._mapping_view() if self.type.is_mapping else self._object_view()
        return self._view

    def check_untouched(self, who: str) -> None:
        if self._view_watch is not None and (field := self._view_watch.changed_field()):
            raise self._changed_in_place(field, who)
        for name, watches in self._watches.items():
            if any(watch.changed_field() for watch in watches):
                raise self._changed_in_place(name, who)

    def _changed_in_place(self, name: str, who: str) -> ReadOnlyState:
        return read_only_error(name, f"{who}, or a node beside it," if self.is_shared else who)

    def merge(self, written: Sequence[Written]) -> None:
        """Apply the updates of nodes that ran side by side, in declared order."""
        first_writers = _first_writers(self.type, written) if len(written) > 1 else {}
        for index, (_, updates) in enumerate(written):
            for update in updates:
                for name, value in update.loaded.items():
                    key = self.type.key(name)
                    if not key.first_wins or first_writers.get(name, index) == index:
                        self._write(name, key, update.stored[name], value)
        self._view, self._view_watch, self.is_shared = None, None, False

    def _write(self, name: str, key: Key, stored: Any, loaded: Any) -> None:
        if not key.accumulates:
            self.writes[name] = [stored]
            self._set(name, stored, loaded)
            return
        self.writes.setdefault(name, []).append(stored)
        if key.merge is None:
            self._append(name, stored, loaded)
        else:
            self._reduce(name, key, key.merge, loaded)

    def _set(self, name: str, stored: Any, loaded: Any) -> None:
        watches: list[Watch] = []
        self._values[name] = freeze(loaded, name, watches)
        self._appended.pop(name, None)
        # A list is copied, as appends extend it and the journal's record must not change.
        self.stored[name] = list(stored) if type(stored) is list else stored
        if watches:
            self._watches[name] = watches
        else:
            self._watches.pop(name, None)
        self._note(name, hash((name, encode(stored))))

    def _append(self, name: str, stored: list[Any], loaded: list[Any]) -> None:
        watches: list[Watch] = []
        self._appended.setdefault(name, []).extend(freeze_each(loaded, name, watches))
        self.stored.setdefault(name, []).extend(stored)
        if watches:
            self._watches.setdefault(name, []).extend(watches)
        if stored:
            self._note(name, hash((name, self._digests.get(name), encode(stored))))

    def _reduce(self, name: str, key: Key, merge: Callable[[Any, Any], Any], new: Any) -> None:
        what, old = f"The merged value of {name!r}", self.stored.get(name)

        def merged() -> dict[str, Any]:
            if name in self.stored:
                value = merge(self.values()[name], new)
            else:
                value = key.merge_into_nothing(merge, new)
            return _as_change(old, key.codec.store(value, what)[0])

        whole: Any
        match record_value(f"merge {name}", merged):
            case {"append": list(items)} if isinstance(old, list):
                whole = [*old, *items]
            case {"update": dict(entries)} if isinstance(old, dict):
                whole = old | entries
            case change:
                whole = change["set"]
        self._set(name, whole, key.codec.load(whole, what))

    def _note(self, name: str, digest: int) -> None:
        self.digest ^= self._digests.get(name, 0) ^ digest
        self._digests[name] = digest

    def _mapping_view(self) -> ReadOnlyDict:
        view = ReadOnlyDict(self.values())
        view.state_key = None
        return view

    def _object_view(self) -> Any:
        """Made without the constructor, whose hooks must not run again at every step."""
        cls, values = self.type.cls, self.values()
        if is_pydantic(cls):
            view = cls.model_construct(**values)
        elif issubclass(cls, msgspec.Struct):
            view = cls(**values)
        else:
            view = object.__new__(cls)
            for name, value in values.items():
                object.__setattr__(view, name, value)
        self._view_watch = Watch(view, tuple(values)) if values else None
        return view


def _as_change(old: Any, new: Any) -> dict[str, Any]:
    """Record only what a merge added, or a growing value would take quadratic space."""
    if isinstance(old, list) and isinstance(new, list) and encode(new[: len(old)]) == encode(old):
        return {"append": new[len(old) :]}
    if isinstance(old, dict) and isinstance(new, dict) and list(new)[: len(old)] == list(old):
        changed = {k: v for k, v in new.items() if k not in old or encode(v) != encode(old[k])}
        return {"update": changed}
    return {"set": new}


def _first_writers(state_type: StateType, written: Sequence[Written]) -> dict[str, int]:
    """Raises `MergeConflict` before anything is applied."""
    first: dict[str, int] = {}
    for index, (node, updates) in enumerate(written):
        for update in updates:
            for name in update.loaded:
                if first.setdefault(name, index) != index and state_type.key(name).policy is None:
                    policy = f"`{name}: Annotated[…, MergePolicy.LAST_WINS]`"
                    if state_type.is_open:
                        policy = "the graph's `merge`, which takes LAST_WINS"
                    raise MergeConflict(
                        f"Nodes {written[first[name]][0]!r} and {node!r} ran in parallel and both "
                        f"wrote {name!r}. Give that key a policy, as in {policy} or APPEND, and "
                        "resume. Or have each return only keys of its own, and fork the run "
                        "before them."
                    )
    return first
