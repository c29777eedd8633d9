"""Fits a case's input to what a target takes. A file has only JSON, and a spreadsheet only text."""

import contextlib
import functools
import inspect
import itertools
import json
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import msgspec

from troth.core.diagnostics import displayable
from troth.core.errors import DefinitionError, InvalidValue
from troth.core.kernel import Codec
from troth.evals._errors import EvalError

_AS_JSON = Codec()
_MOST_READINGS = 256
_TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}
_ONE_INPUT = inspect.signature(lambda input, /: None)


class Parameters:
    """Those of a plain function, with the annotations that can be read and stored."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # Built-ins such as `str` have none.
            self._signature = _ONE_INPUT
        hints = {name: one.annotation for name, one in self._signature.parameters.items()}
        self._codecs = {name: _codec(hint, function) for name, hint in hints.items()}
        parameters = self._signature.parameters.values()
        self._gathering = {one.name for one in parameters if one.kind is one.VAR_KEYWORD}
        self.result = _codec(self._signature.return_annotation, function)

    def call_with(self, input: Any) -> Callable[[], Any]:
        bound = self._bound(input)
        for name, value in bound.arguments.items():
            codec = self._codecs.get(name, _AS_JSON)
            try:
                bound.arguments[name] = fitted(codec, value)
            except InvalidValue:
                # Python would not mind 1.5 for an `int`, but "FALSE" for a `bool` would be true.
                is_misread = isinstance(value, str | Mapping) and _is_strict(codec.annotation)
                if is_misread and name not in self._gathering:
                    raise
        return functools.partial(self._function, *bound.args, **bound.kwargs)

    def _bound(self, input: Any) -> inspect.BoundArguments:
        bind = self._signature.bind
        ways: list[Callable[[], inspect.BoundArguments]] = [lambda: bind(input)]
        if isinstance(input, Mapping):
            ways.insert(0 if self._is_named(input) else 1, lambda: bind(**input))
        elif isinstance(input, list | tuple):
            ways.append(lambda: bind(*input))
        elif input is None:
            ways.insert(0, bind)
        if hasattr(self._function, "__wrapped__"):  # A decorator may supply the other arguments.
            ways.append(lambda: _ONE_INPUT.bind(input))
        for way in ways:
            with contextlib.suppress(TypeError):
                return way()
        names = ", ".join(self._codecs)
        raise EvalError(f"The target takes ({names}). Make the input a mapping of those names.")

    def _is_named(self, input: Mapping[Any, Any]) -> bool:
        """Whether its keys are parameters, or it is the first argument as a whole."""
        first = next(iter(self._codecs), "")
        if first not in input or (first == "input" and len(input) == 1):  # As LangGraph calls it.
            return False
        if self._codecs[first] is not _AS_JSON:
            with contextlib.suppress(InvalidValue):
                fitted(self._codecs[first], input)
                return False
        return True


def _codec(hint: Any, function: Any) -> Codec:
    """Each hint is read alone, as one may name what is imported only for type checkers."""
    while isinstance(function, functools.partial):
        function = function.func
    inner = inspect.unwrap(function)
    module = sys.modules.get(getattr(inner, "__module__", None) or "")
    names = getattr(inner, "__globals__", None) or getattr(module, "__dict__", {})
    if hint is not inspect.Parameter.empty:
        with contextlib.suppress(
            NameError, TypeError, AttributeError, SyntaxError, DefinitionError
        ):
            holder = SimpleNamespace(__annotations__={"hint": hint})
            return Codec(typing.get_type_hints(holder, names)["hint"])
    return _AS_JSON


def _is_strict(annotation: Any) -> bool:
    is_class = isinstance(annotation, type) and annotation is not Any
    return is_class and not issubclass(annotation, Mapping)


def fitted(codec: Any, input: Any) -> Any:
    """`"21"` is a number for `n: int`, and also for a field. Raises `InvalidValue`."""
    if input is None or not _is_json(input):
        return input
    try:
        return codec.load(input, "The case's input")
    except InvalidValue:
        mixtures = itertools.islice(_readings(input), 1, _MOST_READINGS)
        for reading in itertools.chain(_by_annotation(codec, input), mixtures):
            with contextlib.suppress(InvalidValue):
                return codec.load(reading, "The case's input")
        raise


def _by_annotation(codec: Any, input: Any) -> Iterator[Any]:
    """A class's own lax reading of text, field by field. A graph's state has no one class."""
    annotation = getattr(codec, "annotation", Any)
    with contextlib.suppress(ValueError, TypeError):
        if hasattr(annotation, "model_validate"):
            yield annotation.model_validate(input)
        elif annotation is not Any:
            yield msgspec.convert(input, annotation, strict=False)


def _readings(value: Any) -> Iterator[Any]:
    """The value as it is, and then with text read as JSON, or a number as text."""
    if isinstance(value, dict):
        choices = (list(itertools.islice(_readings(item), 2)) for item in value.values())
        yield from (dict(zip(value, one, strict=True)) for one in itertools.product(*choices))
        return
    yield value
    if isinstance(value, int | float):
        yield json.dumps(value)
    elif isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            word = value.strip().lower()
            yield int(word) if word.isdecimal() else json.loads(_TRUTHS.get(word, value))


def _is_json(value: Any, depth: int = 0) -> bool:
    if type(value) is dict:
        return all(type(key) is str for key in value) and _is_json(list(value.values()), depth)
    if type(value) is list:
        return depth < 100 and all(_is_json(item, depth + 1) for item in value)
    return value is None or (type(value) in (str, int, float, bool) and displayable(value) == value)
