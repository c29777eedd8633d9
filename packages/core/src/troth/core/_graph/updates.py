"""A node's result: the writes that it asks for, checked and ready to record."""

import functools
from collections.abc import Mapping
from typing import Any

import msgspec

from troth.core._graph.readonly import ReadOnlyDict, ReadOnlyList
from troth.core._graph.state_type import StateType
from troth.core._kernel.asks import InterruptRequest
from troth.core.errors import InvalidValue


class Update(msgspec.Struct, frozen=True):
    stored: dict[str, Any]
    loaded: dict[str, Any]


def make_update(
    state_type: StateType, given: Any, seen: Mapping[str, Any], node: str, *, only: bool = True
) -> Update:
    """Check what a node gave.

    Args:
        seen: The state that the node was given.
        only: Whether this is the node's only update, and so cannot undo an earlier one.
    """
    if given is None:
        return Update({}, {})
    if type(given) is not dict and not isinstance(given, Mapping):
        given = _changed_fields(state_type, given, seen, node)
    stored, loaded = {}, {}
    for name, value in given.items():
        key = state_type.keys.get(name) or state_type.key(name, f"The update of node {node!r}")
        # `{**state, "x": 1}` hands back the other keys, and an APPEND list must not double.
        handed_back = type(value) in (ReadOnlyList, ReadOnlyDict) and value is seen.get(name)
        if not (handed_back and (key.accumulates or (only and key.policy is None))):
            stored[name], loaded[name] = key.update_codec.store(value, _label(name, node))
    return Update(stored, loaded)


@functools.lru_cache(maxsize=1024)
def _label(name: str, node: str) -> str:
    return f"The value of {name!r} from node {node!r}"


def _changed_fields(
    state_type: StateType, given: Any, seen: Mapping[str, Any], node: str
) -> dict[str, Any]:
    if isinstance(given, InterruptRequest):
        raise InvalidValue(f"Node {node!r} returned an InterruptRequest. Yield it instead.")
    if state_type.is_mapping or not isinstance(given, state_type.cls):
        raise InvalidValue(
            f"Node {node!r} gave a {type(given).__name__}. A node gives a dict of the keys "
            "that it changes, or None."
        )
    changed = {}
    for name, key in state_type.keys.items():
        if (value := getattr(given, name)) != seen[name]:
            advice = f"Return only the change, as `{{{name!r}: change}}`."
            changed[name] = (
                gain(name, value, seen[name], node, advice) if key.accumulates else value
            )
    return changed


def gain(name: str, whole: Any, before: Any, node: str, advice: str) -> Any:
    """What to merge, given a key's whole new value. All of it would count `before` twice."""
    if isinstance(whole, Mapping):
        old = before or {}
        entries = {k: v for k, v in whole.items() if k not in old or v != old[k]}
        if not any(type(old.get(k)) in (int, float, list, ReadOnlyList) for k in entries):
            return entries  # None that a merge could add to.
    if not isinstance(whole, list | tuple):
        raise InvalidValue(
            f"Node {node!r} gave the whole new value of {name!r}, and that key's merge function "
            f"takes a change. {advice}"
        )
    before = before or ()
    return whole[len(before) :] if list(whole[: len(before)]) == list(before) else whole


class UpdateStorage:
    """Records a node's updates: nothing, one object, or a list of them to apply in order."""

    def __init__(self, state_type: StateType) -> None:
        self._type = state_type

    def store(self, updates: list[Update], what: str) -> tuple[Any, list[Update]]:
        if len(updates) == 1:
            return updates[0].stored or None, updates
        return [update.stored for update in updates if update.stored], updates

    def load(self, stored: Any, what: str) -> list[Update]:
        if isinstance(stored, dict):
            return [self._update(stored, what)]
        return [self._update(one, what) for one in stored or ()]

    def _update(self, stored: dict[str, Any], what: str) -> Update:
        loaded = {}
        for name, value in stored.items():
            loaded[name] = self._type.key(name, what).update_codec.load(value, what)
        return Update(stored, loaded)
