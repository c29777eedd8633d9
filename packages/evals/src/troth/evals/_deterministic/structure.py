"""Evaluators of JSON output: that it parses, and that it has the right shape."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from troth.core import beta
from troth.core.diagnostics import choices_hint
from troth.core.journal import masked_copy
from troth.evals._deterministic import schemas, settings
from troth.evals._deterministic.fences import Malformed, read_code
from troth.evals._deterministic.json_values import NotJSON, leaves, parse_json, plain_json
from troth.evals._deterministic.reasons import failed
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, Score
from troth.evals._sample import Sample, quoted

_TYPES: dict[str, tuple[type, ...]] = {
    name: types
    for names, types in {
        "str string": (str,),
        "int integer": (int,),
        "float number": (int, float),
        "bool boolean": (bool,),
        "list array": (list,),
        "dict object": (dict,),
        "null none nonetype": (type(None),),
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class _OfJSON(Evaluator):
    """A fence fails unless `fenced`, as it would fail the program that parses the output."""

    fenced: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        settings.check_flags(self, "fenced")

    def score(self, sample: Sample) -> Score:
        try:
            values = self._values(sample)
        except (Malformed, NotJSON) as error:
            hint = " To read a code block, set `fenced`." * (
                not self.fenced and "```" in sample.text
            )
            reason = f"Expected JSON; found a fault: {error}.{hint}"
            return failed(reason)
        reason = next(filter(None, map(self._fault, values)), "")
        return failed(reason) if reason else Score(True)

    def _values(self, sample: Sample) -> list[Any]:
        if not isinstance(data := sample.data, str):
            return [plain_json(sample.output)]
        return read_code(data, ["json"], _read) if self.fenced else [_read(data)]

    def _fault(self, value: Any) -> str | None:
        raise NotImplementedError


def _read(text: str) -> Any:
    try:
        return parse_json(text)
    except NotJSON as error:
        raise Malformed(str(error)) from None


@beta
@dataclass(frozen=True)
class ValidJSON(_OfJSON):
    """The output is strict JSON: no NaN, no repeated key, and no text around it.

    Attributes:
        type: What the whole value must be, such as `object` or `list[str]`.
    """

    type: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.type is not None:
            _options(self.type)

    def _fault(self, value: Any) -> str | None:
        if self.type is None or _fits(value, self.type):
            return None
        return f"Expected JSON of type {_spelt(self.type)}; found {quoted(value)}."


@beta
@dataclass(frozen=True)
class JSONSchema(_OfJSON):
    """The output is JSON that fits a JSON Schema.

    Attributes:
        timeout: Seconds after which validation is given up, as an error.
    """

    schema: Mapping[str, Any]
    _: KW_ONLY
    timeout: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.check_timeout(self)
        if not isinstance(self.schema, Mapping):
            raise settings.bad_setting(self, "schema", "a JSON Schema, as a mapping")
        _ = self._validator

    @functools.cached_property
    def _validator(self) -> Any:
        try:
            return schemas.validator_of(plain_json(self.schema))
        except NotJSON as error:
            raise EvalError(f"The schema is not JSON: {error}.") from None

    def _fault(self, value: Any) -> str | None:
        fault = schemas.first_fault(self._validator, value, self.timeout)
        return fault and f"Expected JSON that fits the schema; at {fault}."


@beta
@dataclass(frozen=True)
class TypedFields(_OfJSON):
    """The output is an object with these fields, each of its type.

    >>> TypedFields({"id": "int", "tags": "list[str]"}).score(Sample({"id": True})).reason
    'Expected `id` to be int; found true. Expected `tags` to be list[str]; it is missing.'

    Attributes:
        fields: Each name's type, or for an object inside, its own fields.
        exact: No other field is allowed.
    """

    fields: Mapping[str, Any]
    _: KW_ONLY
    exact: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.check_flags(self, "exact")
        if not (isinstance(self.fields, Mapping) and list(leaves(self.fields))):
            raise settings.bad_setting(self, "fields", "a mapping of one or more names to types")
        _check_fields(self.fields)

    def _fault(self, value: Any) -> str | None:
        return " ".join(list(self._faults(value, self.fields, ""))[:5])

    def _faults(self, value: Any, fields: Mapping[str, Any], path: str) -> Iterator[str]:
        if not isinstance(value, dict):
            place = f"`{path[:-1]}`" if path else "the output"
            yield f"Expected {place} to be an object; found {quoted(value)}."
            return
        wanted = {str(name): kind for name, kind in fields.items()}
        for name, kind in wanted.items():
            if name not in value:
                yield f"Expected `{path}{name}` to be {_spelt(kind)}; it is missing."
            elif isinstance(kind, Mapping):
                yield from self._faults(value[name], kind, f"{path}{name}.")
            elif not _fits(value[name], kind):
                # The name can be what shows that the value is secret.
                found = quoted(masked_copy({name: value[name]})[name])
                yield f"Expected `{path}{name}` to be {_spelt(kind)}; found {found}."
        if self.exact and (extra := [path + name for name in value if name not in wanted]):
            yield f"Expected no other field; found {quoted(extra)}."


def _check_fields(fields: Mapping[str, Any]) -> None:
    for kind in fields.values():
        if isinstance(kind, Mapping):
            _check_fields(kind)
        else:
            _options(kind)


def _spelt(kind: Any) -> str:
    if isinstance(kind, Mapping):
        return "an object"
    return kind.__name__ if isinstance(kind, type) else str(kind)


def _options(kind: Any) -> tuple[tuple[str, str | None], ...]:
    return _parsed_type(_spelt(kind).lower().replace(" ", "")[:200])


@functools.lru_cache(maxsize=256)
def _parsed_type(spelt: str) -> tuple[tuple[str, str | None], ...]:
    """Each side of a `|`, as its name and for a list the type of its items."""
    sides, depth = [""], 0
    for char in spelt:
        depth += (char == "[") - (char == "]")
        if char == "|" and not depth:
            sides.append("")
        else:
            sides[-1] += char
    options: list[tuple[str, str | None]] = []
    for side in sides:
        if of_items := re.fullmatch(r"(list|array)\[(.+)\]", side):
            _parsed_type(of_items[2])
        elif side not in _TYPES:
            raise EvalError(f"{side!r:.80} is no JSON type. {choices_hint(side, _TYPES)}")
        options.append((of_items[1], of_items[2]) if of_items else (side, None))
    return tuple(options)


def _fits(value: Any, kind: Any) -> bool:
    return any(
        type(value) in _TYPES[name] and (items is None or all(_fits(one, items) for one in value))
        for name, items in _options(kind)
    )
