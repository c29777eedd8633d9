"""What a graph's state looks like: its keys, their types, and how writes to them merge."""

import enum
import functools
import inspect
import operator
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from troth.core._models.messages import Message, UserMessage
from troth.core._stability import stable
from troth.core._values import fields
from troth.core._values.bounds import with_bounds
from troth.core._values.codec import ANY, Codec
from troth.core._wording import choices_hint, type_name
from troth.core.errors import DefinitionError, InvalidValue


@stable
class MergePolicy(enum.Enum):
    """How writes to a key combine: `notes: Annotated[list[str], MergePolicy.APPEND]`.

    `LAST_WINS` and `FIRST_WINS` settle writes by parallel nodes, in declared order. A later
    step overwrites either. `APPEND` always adds the new items. A function `(old, new) -> merged`
    can stand in the policy's place.
    """

    LAST_WINS = "last_wins"
    FIRST_WINS = "first_wins"
    APPEND = "append"


class Chat(TypedDict, total=False):
    messages: Annotated[list[Message], MergePolicy.APPEND]


class Key:
    __slots__ = ("accumulates", "codec", "merge", "policy", "update_codec")

    def __init__(
        self,
        codec: Codec,
        update_codec: Codec,
        policy: MergePolicy | Callable[[Any, Any], Any] | None = None,
    ) -> None:
        self.codec, self.update_codec, self.policy = codec, update_codec, policy
        self.accumulates = policy is MergePolicy.APPEND or callable(policy)
        self.merge = policy if callable(policy) and not _only_appends(codec.annotation) else None

    def merge_into_nothing(self, merge: Callable[[Any, Any], Any], new: Any) -> Any:
        """A container starts empty. A number does not start at 0, which would spoil `min`."""
        bare = fields.split_annotated(self.codec.annotation)[0]
        if (kind := typing.get_origin(bare) or bare) in (list, dict, set, frozenset, tuple):
            return merge(kind(), new)
        try:
            return self.codec.store(new, "The first value")[1]
        except InvalidValue:
            return merge(None, new)


def _only_appends(annotation: Any) -> bool:
    """`operator.add` on a plain list needs no pass over the whole list at each write."""
    bare, markers = fields.split_annotated(annotation)
    return (typing.get_origin(bare) or bare) in (list, Sequence) and markers == (operator.add,)


_UNTYPED_KEY = Key(ANY, ANY)


class StateType:
    def __init__(self, cls: Any, merge: Mapping[str, MergePolicy] | None = None) -> None:
        self.cls = cls
        self.is_open = cls is dict or typing.get_origin(cls) is dict
        self.is_mapping = self.is_open or fields.is_typed_dict(cls)
        if not self.is_open and not (isinstance(cls, type) and fields.field_names(cls) is not None):
            raise DefinitionError(
                "A graph's state must be a TypedDict, dataclass, attrs or pydantic class, "
                f"or `dict` for untyped JSON; got {cls!r}."
            )
        if merge and not self.is_open:
            raise DefinitionError(
                f"`merge` is for a `dict` state. Annotate the keys of {type_name(cls)} instead."
            )
        annotations = _annotated(merge or {}) if self.is_open else fields.field_annotations(cls)
        self.keys = {name: _key(name, annotation) for name, annotation in annotations.items()}

    def has(self, name: object) -> bool:
        return name in self.keys or (self.is_open and isinstance(name, str))

    def key(self, name: Any, what: str = "The state") -> Key:
        if (found := self.keys.get(name)) is not None:
            return found
        if not self.has(name):
            raise InvalidValue(
                f"{what} has the key {name!r}, which {type_name(self.cls)} lacks. "
                + choices_hint(name, self.keys)
            )
        return _UNTYPED_KEY

    def store(self, state: Any, what: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """A whole state, as JSON and as typed values by key, with defaults filled in."""
        given = self._by_key(state, what)
        if not self.is_mapping and not isinstance(state, self.cls):
            given = self._by_key(self.build(self.store_keys(given, what)[0]), what)
        return self.store_keys(given, what)

    def load(self, stored: Any, what: str) -> dict[str, Any]:
        return self.store(stored, what)[1]

    def build(self, stored: Mapping[str, Any]) -> Any:
        """An ordinary, changeable state from JSON, made through its class's own validation."""
        values = {n: self.key(n).codec.load(v, f"The state's {n!r}") for n, v in stored.items()}
        if self.is_mapping:
            return values
        if not fields.is_pydantic(self.cls):
            return self._whole.load(stored, "The state")
        try:
            return self.cls.model_validate(values, by_name=True)
        except ValueError as error:
            raise InvalidValue(f"The state does not fit {self.cls.__name__}: {error}") from None

    @functools.cached_property
    def _whole(self) -> Codec:
        return Codec(self.cls, owner="The state")

    def store_keys(self, given: Mapping[str, Any], what: str) -> tuple[dict[str, Any], Any]:
        stored, loaded = {}, {}
        for name, value in given.items():
            stored[name], loaded[name] = self.key(name, what).codec.store(
                value, f"{what}[{name!r}]"
            )
        return stored, loaded

    def _by_key(self, state: Any, what: str) -> Mapping[str, Any]:
        if state is None or isinstance(state, Mapping):
            return state or {}
        if not self.is_mapping and isinstance(state, self.cls):
            return {name: getattr(state, name) for name in self.keys}
        if isinstance(state, str) and "messages" in self.keys and not self.is_open:
            return {"messages": [UserMessage(state)]}
        raise InvalidValue(
            f"{what} must be a dict with the keys of {type_name(self.cls)}; "
            f"got a {type(state).__name__}."
        )


def _annotated(merge: Mapping[str, MergePolicy]) -> dict[str, Any]:
    for name, policy in merge.items():
        if not isinstance(policy, MergePolicy):
            raise DefinitionError(f"merge[{name!r}] must be a MergePolicy; got {policy!r}.")
    return {
        name: Annotated[list[Any] if policy is MergePolicy.APPEND else Any, policy]
        for name, policy in merge.items()
    }


def _key(name: str, annotation: Any) -> Key:
    bare, markers = fields.split_annotated(annotation)
    owner = f"The state key {name!r}"
    codec = Codec(annotation, owner=owner)
    policies: list[Any] = [m for m in markers if isinstance(m, MergePolicy | functools.partial)]
    policies += [m for m in markers if inspect.isroutine(m)]
    if len(policies) > 1:
        raise DefinitionError(f"{owner} has {len(policies)} merge policies. Keep one.")
    policy = policies[0] if policies else None
    if policy is MergePolicy.APPEND and (typing.get_origin(bare) or bare) not in (list, Sequence):
        raise DefinitionError(f"{owner} is a {type_name(bare)}, and APPEND needs a list.")
    if policy is not MergePolicy.APPEND and not callable(policy):
        return Key(codec, Codec(with_bounds(annotation), owner=owner), policy)
    return Key(codec, _update_codec(policy, owner) or codec, policy)


def _update_codec(policy: Any, owner: str) -> Codec | None:
    """A merge function may take updates of another type than the key's, if it annotates them."""
    if not inspect.isfunction(policy):
        return None
    names = list(inspect.signature(policy).parameters)
    if len(names) < 2 or inspect.iscoroutinefunction(policy):
        raise DefinitionError(f"{owner} needs a sync merge function that takes (old, new).")
    annotation = fields.resolved_hints(policy).get(names[1])
    return None if annotation is None else Codec(annotation, owner=f"An update of {owner}")
