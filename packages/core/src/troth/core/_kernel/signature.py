"""A function's parameters and result, as the journal sees them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from troth.core._values.bounds import with_bounds
from troth.core._values.codec import Codec
from troth.core._values.fields import name_of, resolved_hints
from troth.core._values.plain import canonical, decode
from troth.core.errors import DefinitionError, InvalidValue

_MAX_STORED_ARGUMENTS = 4096
_ONE_VALUE = inspect.signature(lambda value, /: None)


class Signature:
    def __init__(self, function: Callable[..., Any], label: str) -> None:
        if not callable(function):
            raise DefinitionError(f"{label} must be a function; got {function!r}.")
        self.function, self.label = function, label
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # Built-ins such as `int` have none.
            self._signature = _ONE_VALUE
        # What a partial fixes, such as a key, must not be shown to a model or set by one.
        inner = inspect.unwrap(function)
        fixed = inner.keywords if isinstance(inner, functools.partial) else ()
        self.parameters = [p for p in self._signature.parameters.values() if p.name not in fixed]

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        hints, inner = resolved_hints(self.function), inspect.unwrap(self.function)
        return {"return": inner} | hints if isinstance(inner, type) else hints

    @functools.cached_property
    def result(self) -> Codec:
        return Codec(self.hints.get("return", Any), owner=f"The result of {self.label}")

    @functools.cached_property
    def _positional_names(self) -> tuple[str, ...]:
        """All of its parameters, if each takes one argument by position. Otherwise none."""
        every = self._signature.parameters
        is_plain = all(p.kind <= p.POSITIONAL_OR_KEYWORD for p in every.values())
        return tuple(every) if is_plain else ()

    def parameter(self, index: int) -> Codec:
        name = self.parameters[index].name
        annotation = with_bounds(self.hints.get(name, Any))
        return Codec(annotation, owner=f"The parameter {name!r} of {self.label}")

    def accepts(self, count: int) -> bool:
        """Whether the function can be called with this many positional arguments."""
        try:
            self._signature.bind(*[None] * count)
        except TypeError:
            return False
        return True

    def arguments(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], *, defaults: bool = False
    ) -> dict[str, Any]:
        """By name. Without defaults, adding an optional parameter spares paused runs."""
        if not kwargs and len(args) == len(names := self._positional_names) != 0:
            named = dict(zip(names, args, strict=True))  # As `bind` would, but far sooner.
        else:
            bound = self._signature.bind(*args, **kwargs)
            if defaults:
                bound.apply_defaults()
            named = bound.arguments
        if self.parameters and self.parameters[0].name in ("self", "cls"):
            named.pop(self.parameters[0].name, None)
        return named

    def identity(self, arguments: Any) -> bytes:
        try:
            return canonical(arguments)
        except InvalidValue as error:
            raise InvalidValue(
                f"The arguments of {self.label} cannot be recorded: {error}. Pass clients and "
                "credentials in `deps`, or pick the arguments that count with `@step(key=…)`."
            ) from None


def stored_arguments(identity: bytes) -> Any:
    """Long arguments are cut, or passing a growing list to a step would be quadratic."""
    if len(identity) <= _MAX_STORED_ARGUMENTS:
        return decode(identity)
    return {"cut": identity[:256].decode(errors="ignore"), "byte_count": len(identity)}


def is_generator(function: Any) -> bool:
    candidates = (function, type(function).__call__, inspect.unwrap(function))
    return any(inspect.isgeneratorfunction(f) or inspect.isasyncgenfunction(f) for f in candidates)


def refuse_generator(function: Callable[..., Any], role: str) -> None:
    if is_generator(function):
        raise DefinitionError(
            f"{name_of(function)} is a generator, and a {role} cannot be one. "
            "Return a value, and pause with `ask()`."
        )
