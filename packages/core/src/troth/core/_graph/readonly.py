"""Read-only views of state. A change in place would be lost on a resume, so it is refused."""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import msgspec

from troth.core._values.fields import field_names
from troth.core.errors import ReadOnlyState

IMMUTABLE = frozenset({str, int, float, bool, bytes, type(None)})


def read_only_error(key: object, who: str) -> ReadOnlyState:
    return ReadOnlyState(
        f"{who} cannot change {key!r} in place, as state is read-only. Return or yield the change "
        f"instead: `return {{{key!r}: new_value}}`. With MergePolicy.APPEND, give just new items."
    )


def _refuse(self: Any, *args: Any, **_: Any) -> NoReturn:
    key = self.state_key
    if key is None:  # The state itself, so the key is in the call.
        key = (
            next(iter(args[0]), "key") if args and isinstance(args[0], dict) else (*args, "key")[0]
        )
    raise read_only_error(key, "A node")


class ReadOnlyList(list[Any]):
    __slots__ = ("state_key",)
    state_key: str | None

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce_ex__(self, _: Any) -> Any:
        return list, (list(self),)  # Copies are ordinary lists.


class ReadOnlyDict(dict[Any, Any]):
    __slots__ = ("state_key",)
    state_key: str | None

    update = setdefault = pop = popitem = clear = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce_ex__(self, _: Any) -> Any:
        return dict, (dict(self),)


class Watch:
    """Notices an assignment to a user's object, whose class is left exactly as it is."""

    __slots__ = ("_before", "_names", "_read", "_target")

    def __init__(self, target: object, names: tuple[str, ...]) -> None:
        self._target, self._names = target, names
        self._read: Callable[[object], tuple[Any, ...]] = operator.attrgetter(*names, "__class__")
        self._before = self._read(target)

    def changed_field(self) -> str | None:
        if (now := self._read(self._target)) == self._before:
            return None
        pairs = zip(self._names, now, self._before, strict=False)
        return next(name for name, new, old in pairs if new is not old)


def _freeze(value: Any, key: str, watches: list[Watch]) -> Any:
    """Make a freshly decoded value read-only, all the way down."""
    kind = type(value)
    if kind in IMMUTABLE:
        return value
    frozen: ReadOnlyList | ReadOnlyDict
    if kind is list:
        frozen = ReadOnlyList(freeze_each(value, key, watches))
    elif kind is dict:
        frozen = ReadOnlyDict({name: _freeze(item, key, watches) for name, item in value.items()})
    else:
        return _freeze_other(value, key, watches)
    frozen.state_key = key
    return frozen


def freeze_each(items: Sequence[Any], key: str, watches: list[Watch]) -> Sequence[Any]:
    if IMMUTABLE.issuperset(map(type, items)):
        return items
    return [_freeze(item, key, watches) for item in items]


def extend(values: dict[str, Any], key: str, items: Sequence[Any]) -> None:
    """Add to a read-only list. It is copied only if some code still holds the shorter one.

    A copy at every step would make a long run quadratic.
    """
    if type(values.get(key)) is not ReadOnlyList or _holders(values, key) > _ONE_HOLDER:
        values[key] = ReadOnlyList(values.get(key, ()))
        values[key].state_key = key
    list.extend(values[key], items)


def _holders(values: dict[str, Any], key: str) -> int:
    return sys.getrefcount(values[key])


_ONE_HOLDER = _holders({"key": ReadOnlyList()}, "key")  # Measured, as Pythons count differently.


def _freeze_other(value: Any, key: str, watches: list[Watch]) -> Any:
    if isinstance(value, tuple):
        items = [_freeze(item, key, watches) for item in value]
        return getattr(value, "_make", tuple)(items)
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, bytearray):
        return bytes(value)
    if names := field_names(type(value)):
        is_struct = isinstance(value, msgspec.Struct)
        assign = msgspec.structs.force_setattr if is_struct else object.__setattr__
        for name in names:
            assign(value, name, _freeze(getattr(value, name), key, watches))
        if not _is_frozen(type(value)):
            watches.append(Watch(value, names))
    return value


def _is_frozen(cls: Any) -> bool:
    options = getattr(cls, "__dataclass_params__", None) or getattr(cls, "__struct_config__", None)
    return bool(
        getattr(options, "frozen", False)
        or getattr(cls, "model_config", {}).get("frozen")
        or getattr(getattr(cls, "__attrs_props__", None), "is_frozen", False)
    )
