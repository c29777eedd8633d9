"""A running graph's state: the merge of its nodes' updates."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import msgspec

from troth.core._graph.readonly import (
    IMMUTABLE,
    ReadOnlyDict,
    Watch,
    extend,
    freeze_each,
    read_only_error,
)
from troth.core._graph.state_type import Key, MergePolicy, StateType
from troth.core._graph.updates import Update
from troth.core._kernel.values import record_value
from troth.core._values.fields import is_pydantic
from troth.core._values.plain import encode
from troth.core.errors import MergeConflict, ReadOnlyState

Written = tuple[str, list[Update]]


class State:
    """Holds each value twice: as JSON, and typed and read-only for nodes to see.

    Args:
        writes: Gets what is written to each key, for a subgraph to hand to its parent.

    Attributes:
        digest: Equal for equal states of one run, and kept up without reading what has not changed.
        is_shared: Whether several nodes are looking at it.
        is_watched: Whether it has held an object that a node could change in place.
    """

    def __init__(
        self,
        state_type: StateType,
        initial: dict[str, Any],
        writes: dict[str, list[Any]] | None = None,
    ) -> None:
        self.type = state_type
        self.stored: dict[str, Any] = {}
        self._writes = writes
        self.digest = 0
        self.is_shared = False
        self.is_watched = not state_type.is_mapping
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
            name, items = self._appended.popitem()
            extend(self._values, name, self._frozen(name, items))
        return self._values

    def view(self) -> Any:
        """The state as nodes and routers get it."""
        if self._view is None:
            if self.type.is_mapping:
                self._view = ReadOnlyDict(self.values())
                self._view.state_key = None
            else:
                self._view = self._object_view()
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
        first_writers = _first_writers(self.type, written)
        contested = [n for n in first_writers if self.type.key(n).policy is MergePolicy.FIRST_WINS]
        for index, (_, updates) in enumerate(written):
            lost = [name for name in contested if first_writers[name] != index] if contested else ()
            self.apply(updates, lost)
        self.is_shared = False

    def apply(self, updates: list[Update], lost: Container[str] = ()) -> None:
        """Apply one node's updates, but for the keys that another node has won."""
        self._view = self._view_watch = None
        for update in updates:
            for name, loaded in update.loaded.items():
                if name in lost:
                    continue
                key, stored = self.type.key(name), update.stored[name]
                if self._writes is not None:
                    earlier = self._writes.get(name, []) if key.accumulates else []
                    earlier.append(stored)
                    self._writes[name] = earlier
                if not key.accumulates:
                    self._set(name, stored, loaded)
                elif key.merge is None:
                    self._append(name, stored, loaded)
                else:
                    self._reduce(name, key, key.merge, loaded)

    def _set(self, name: str, stored: Any, loaded: Any) -> None:
        self._appended.pop(name, None)
        self._watches.pop(name, None)
        self._values[name] = (
            loaded if type(loaded) in IMMUTABLE else self._frozen(name, [loaded])[0]
        )
        # A list is copied, as appends extend it and the journal's record must not change.
        self.stored[name] = list(stored) if type(stored) is list else stored
        self._note(name, hash((name, encode(stored))))

    def _append(self, name: str, stored: list[Any], loaded: list[Any]) -> None:
        self._appended.setdefault(name, []).extend(loaded)
        (whole := self.stored.setdefault(name, [])).extend(stored)
        if stored:  # It only ever grows, so its length tells it from all that it has been.
            self._note(name, hash((name, len(whole))))

    def _frozen(self, name: str, values: Sequence[Any]) -> Sequence[Any]:
        watches: list[Watch] = []
        frozen = freeze_each(values, name, watches)
        if watches:
            self._watches.setdefault(name, []).extend(watches)
            self.is_watched = True
        return frozen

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
