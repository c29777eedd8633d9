"""Typed values to JSON and back. Types come from annotations, never from the journal."""

import contextlib
import functools
import inspect
import typing
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

import msgspec

from troth.core._stability import beta
from troth.core._values.defaults import has_class_defaults, with_own_defaults
from troth.core._values.fidelity import MAX_DEPTH, SCALARS, Changed, check_unchanged
from troth.core._values.fields import is_pydantic
from troth.core._values.json_shape import JsonShape
from troth.core._values.plain import ENCODING_ERRORS, decode, encode, why_not_encoded
from troth.core._values.unions import OneOf, with_unions_replaced
from troth.core._wording import type_name
from troth.core.errors import DefinitionError, InvalidValue

MAX_VALUE_BYTES = 64 * 1024 * 1024
_PLAIN = (Any, str, int, float, bool, None)
_UNTYPED = (Any, object, inspect.Parameter.empty)


@beta
class Codec:
    """Stores values of one annotation, strictly: `"no"` is no bool and `3.7` is no int."""

    __slots__ = ("_decode", "annotation", "decodable")

    def __init__(self, annotation: Any = Any, *, owner: str = "A value") -> None:
        self.annotation = Any if any(annotation is kind for kind in _UNTYPED) else annotation
        self.decodable: Any = Any
        if isinstance(annotation, JsonShape):
            self._decode: Callable[[bytes], Any] = functools.partial(_shaped, annotation)
            return
        try:
            self.decodable, self._decode = _reading(self.annotation)
        except (TypeError, NameError) as error:
            raise DefinitionError(
                f"{owner} is annotated as {type_name(annotation)}, which cannot be stored: "
                f"{error}. Use JSON types, enums, dates, bytes, paths, or attrs, dataclass, "
                "TypedDict or pydantic classes. Pass clients and credentials in `deps`."
            ) from error

    def store(self, value: object, what: str) -> tuple[Any, Any]:
        """Return the value as JSON, and as a resumed run will read it."""
        try:
            raw = encode(value)
        except ENCODING_ERRORS as error:
            raise InvalidValue(f"{what} cannot be stored: {why_not_encoded(error)}.") from error
        if len(raw) > MAX_VALUE_BYTES:
            raise InvalidValue(
                f"{what} is {len(raw):,} bytes of JSON, and the limit is {MAX_VALUE_BYTES:,}. "
                "Write it to a file and pass the path."
            )
        try:
            loaded = self._decode(raw)
            if type(value) in SCALARS:
                return value, loaded
            check_unchanged(value, loaded)
        except Changed as change:
            raise InvalidValue(f"{what} cannot be stored: {change}.") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._misfit(what, _non_finite(value, raw) or error) from None
        return decode(raw), loaded

    def load(self, stored: object, what: str) -> Any:
        """Build a fresh typed value from JSON."""
        try:
            return self._decode(encode(stored))
        except AssertionError as error:  # From a class's own checks.
            raise self._misfit(what, error) from None
        except (msgspec.DecodeError, *ENCODING_ERRORS) as error:
            # To JSON Schema 3.0 is an integer, and models and spreadsheets write it so.
            with contextlib.suppress(AssertionError, msgspec.DecodeError, *ENCODING_ERRORS):
                return self._decode(encode(_whole_as_int(encode(stored))))
            raise self._misfit(what, error) from None

    def _misfit(self, what: str, error: BaseException) -> InvalidValue:
        return InvalidValue(f"{what} does not fit {type_name(self.annotation)}: {error}.")


class StructCodec(Codec):
    """For Troth's own structs. One that comes back equal needs no walk for changes."""

    __slots__ = ()

    def store(self, value: object, what: str) -> tuple[Any, Any]:
        try:
            raw = encode(value)
            most_depth = raw.count(b"[") + raw.count(b"{")
            is_allowed = len(raw) <= MAX_VALUE_BYTES and most_depth < MAX_DEPTH
            if is_allowed and (loaded := self._decode(raw)) == value:
                return decode(raw), loaded
        except (msgspec.DecodeError, *ENCODING_ERRORS):
            pass
        return super().store(value, what)


def _shaped(shape: JsonShape, raw: bytes) -> Any:
    if (reason := shape.misfit(value := decode(raw))) is not None:
        raise msgspec.ValidationError(reason)
    return value


def _exact_int_or_float(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_whole_as_int = msgspec.json.Decoder(float_hook=_exact_int_or_float).decode


def _non_finite(value: object, raw: bytes) -> Changed | None:
    """NaN is written as null, and "expected float, got null" would hide the cause."""
    try:
        check_unchanged(value, decode(raw))
    except Changed as change:
        return change if "JSON form" in change.reason else None
    except RecursionError:
        pass
    return None


def _reading(annotation: Any) -> tuple[Any, Callable[[bytes], Any]]:
    """Cached, since each run of a plain function asks, and a class takes longer than ten steps."""
    try:
        hash(annotation)
    except TypeError:
        return _cached_reading.__wrapped__(annotation, "")
    return _cached_reading(annotation, repr(annotation))


@functools.lru_cache(maxsize=512)
def _cached_reading(annotation: Any, spelling: str) -> tuple[Any, Callable[[bytes], Any]]:
    """`spelling` tells apart what compares equal, such as one union in two orders."""
    decode = _decoder(decodable := with_unions_replaced(annotation))
    _check_storable(decodable)
    return decodable, decode


def _decoder(annotation: Any) -> Callable[[bytes], Any]:
    read = msgspec.json.Decoder(annotation, dec_hook=_decode_other).decode
    if annotation in _PLAIN:
        return read
    classes = (getattr(part, "cls", None) for part in parts_of(annotation))
    if any(has_class_defaults(typing.get_origin(cls) or cls) for cls in classes):
        return lambda raw: with_own_defaults(read(raw))
    return read


def _decode_other(cls: Any, stored: Any) -> Any:
    if cls is object:
        return stored
    if is_pydantic(cls):
        return cls.model_validate_json(encode(stored), strict=True)
    if issubclass(cls, OneOf):
        return _decode_member(cls, stored)
    return cls(msgspec.convert(stored, str))


def _decode_member(union: type[OneOf], stored: Any) -> Any:
    """Prefer a member that keeps all of the JSON: a class drops the keys that it lacks."""
    raw, fitting, refusals = encode(stored), [], []
    for decoder in _member_decoders(union):
        try:
            fitting.append(decoder(raw))
        except msgspec.ValidationError as error:
            refusals.append(str(error))
    if not fitting:
        raise ValueError(f"no member of the union fits ({'; '.join(refusals)})")
    return next((value for value in fitting if decode(encode(value)) == stored), fitting[0])


@functools.lru_cache(maxsize=256)
def _member_decoders(union: type[OneOf]) -> tuple[Callable[[bytes], Any], ...]:
    return tuple(map(_decoder, union.members))


def _check_storable(annotation: Any) -> None:
    if annotation in _PLAIN:
        return
    for part in parts_of(annotation):
        if not isinstance(part, msgspec.inspect.CustomType) or part.cls is object:
            continue
        if not isinstance(part.cls, type):
            raise TypeError(f"{type_name(part.cls)} has no JSON form")
        if issubclass(part.cls, OneOf):
            for member in part.cls.members:
                _check_storable(member)
        elif not (is_pydantic(part.cls) or issubclass(part.cls, PurePath)):
            raise TypeError(f"{type_name(part.cls)} has no JSON form")


def parts_of(annotation: Any) -> Iterator[Any]:
    """Every type that an annotation mentions, as msgspec describes it."""
    waiting: list[Any] = [msgspec.inspect.type_info(annotation)]
    seen: set[int] = set()
    kept = []  # Keeps ids unique while the walk lasts.
    while waiting:
        part = waiting.pop()
        if isinstance(part, tuple):
            waiting.extend(part)
        elif isinstance(part, msgspec.Struct) and id(part) not in seen:
            seen.add(id(part))
            kept.append(part)
            yield part
            waiting.extend(msgspec.structs.astuple(part))


ANY = Codec()
