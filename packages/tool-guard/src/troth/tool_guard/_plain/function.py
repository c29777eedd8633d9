"""A plain function as the guards see it: a name, and the JSON arguments that a model chose."""

import contextlib
import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from troth.core import Tool, tool
from troth.core.errors import AnswerRejected, DefinitionError, InvalidValue
from troth.core.kernel import Codec
from troth.tool_guard._plain.values import as_json, is_kind

# The types of what a framework passes in by itself.
_INJECTED = (
    "agents.RunContextWrapper",
    "google.ReadonlyContext",
    "langchain_core.BaseCallbackManager",
    "langchain_core.InjectedToolArg",
    "langchain_core.RunnableConfig",
    "langchain_core._DirectlyInjectedToolArg",
    "pydantic_ai.RunContext",
)


class Function:
    def __init__(self, function: Callable[..., Any], name: str | None, *, polling: bool) -> None:
        _check(function)
        self._polling = polling
        self.call, self.signature = function, inspect.signature(function)
        self._layers = list(_layers(function))
        self.is_async = any(map(inspect.iscoroutinefunction, self._layers))
        self.name = name or next(filter(None, map(_name_of, self._layers)))
        parameters = self.signature.parameters.values()
        self._extra = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)

    @functools.cached_property
    def tool(self) -> Tool:
        """Built at the first call, as annotations may name what is defined after the function."""
        return self.tool_with(self._shown)

    def tool_with(self, parameters: Iterable[str]) -> Tool:
        schema = {
            "properties": {name: {} for name in parameters},
            "additionalProperties": bool(self._extra),
        }
        named = tool(lambda **_: None, name=self.name, polling=self._polling, parameters=schema)
        return dataclasses.replace(named, former_names=tuple(map(_name_of, self._layers)))

    def misfit(self, arguments: dict[str, Any]) -> str | None:
        """Why these do not fit the annotations, for a framework that does not check them."""
        for name in self._shown:
            if name in arguments and arguments[name] != self.signature.parameters[name].default:
                try:
                    self._codec(name).load(arguments[name], f"The argument {name!r}")
                except InvalidValue as error:
                    return f"{error} Call the tool again with that fixed."
        return None

    def disguised(self, wrapper: Callable[..., Any]) -> Callable[..., Any]:
        """The wrapper, with all that a framework builds a tool's schema from."""
        is_function = inspect.isroutine(self.call)
        functools.update_wrapper(wrapper, self.call, updated=("__dict__",) if is_function else ())
        wrapper.__name__ = self.name
        # Evaluated, or a framework may look their names up in the wrapper's module.
        wrapper.__annotations__ = self._annotations()
        if not is_function:
            own = (layer.__doc__ for layer in self._layers)
            wrapper.__doc__ = next((d for d in own if d and d != functools.partial.__doc__), None)
        return wrapper

    def arguments(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        """What a model chose, without what a framework adds."""
        given = {name: bound.arguments[name] for name in self._shown}
        given |= bound.arguments[self._extra] if self._extra else {}
        return {
            name: as_json(value)
            for name, value in given.items()
            if not is_kind(type(value), *_INJECTED)
        }

    def edited(
        self, bound: inspect.BoundArguments, arguments: dict[str, Any]
    ) -> inspect.BoundArguments:
        """With the arguments that a person has changed. The others stay the objects they were."""
        before, named = self.arguments(bound), dict(bound.arguments)
        extra = dict(named[self._extra]) if self._extra else {}
        for name, value in arguments.items():
            if name not in before and (not self._extra or name in named):
                raise AnswerRejected(f"{self.name} has no argument {name!r} to edit. Leave it out.")
            if name not in before or value != before[name]:
                (named if name in self._shown else extra)[name] = self._typed(name, value)
        for name in before.keys() - arguments.keys():
            if name not in self._shown:
                del extra[name]
            elif (default := self.signature.parameters[name].default) is inspect.Parameter.empty:
                raise AnswerRejected(f"The edited arguments lack {name!r}. Give them all.")
            else:
                named[name] = default
        changed = self.signature.bind_partial()
        changed.arguments.update(named | ({self._extra: extra} if self._extra else {}))
        return changed

    @functools.cached_property
    def _shown(self) -> list[str]:
        annotations, names = self._annotations(), list(self.signature.parameters)
        owner = getattr(self.call, "__qualname__", "").rpartition(".")[0]
        is_in_class = inspect.isfunction(self.call) and owner and not owner.endswith("<locals>")
        if is_in_class and names[:1] in (["self"], ["cls"]):
            del names[0]
        return [n for n in names if n != self._extra and not _is_injected(annotations.get(n))]

    def _annotations(self) -> dict[str, Any]:
        """One at a time, so that a name imported only for type checkers spoils no other."""
        namespace, resolved = getattr(self._layers[-1], "__globals__", {}), {}
        written = {name: p.annotation for name, p in self.signature.parameters.items()}
        for name, annotation in (written | {"return": self.signature.return_annotation}).items():
            if annotation is not self.signature.empty:
                resolved[name] = annotation
                holder = type("Holder", (), {"__annotations__": {name: annotation}})
                with contextlib.suppress(NameError, AttributeError, TypeError, SyntaxError):
                    resolved |= typing.get_type_hints(holder, namespace, include_extras=True)
        return resolved

    def _codec(self, name: str) -> Codec:
        annotation = self._annotations().get(name, Any)
        try:
            return Codec(Any if isinstance(annotation, str) else annotation)
        except (NameError, DefinitionError):
            return Codec(Any)

    def _typed(self, name: str, value: Any) -> Any:
        try:
            return self._codec(name).load(value, f"The edited argument {name!r}")
        except InvalidValue as error:
            raise AnswerRejected(str(error)) from None


def _check(function: object) -> None:
    if isinstance(function, staticmethod | classmethod):
        raise DefinitionError(f"Put Limits below `@{type(function).__name__}`.")
    is_tool = is_kind(type(function), "langchain_core.BaseTool", "google.BaseTool")
    if is_tool or isinstance(function, Tool) or not callable(function):
        raise DefinitionError(
            f"Limits wraps a plain function; got {type(function).__name__}. Put it below a "
            "framework's `@tool`. A Troth tool takes guards as `middleware=`."
        )
    for layer in _layers(function):
        if inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer):
            raise DefinitionError("Limits cannot wrap a generator. Return a value.")


def _layers(function: Any) -> Iterator[Any]:
    """The callable, and what each partial, decorator and callable object leads to."""
    yield function
    if isinstance(function, functools.partial):
        yield from _layers(function.func)
    elif hasattr(function, "__wrapped__"):
        yield from _layers(function.__wrapped__)
    elif not (inspect.isroutine(function) or inspect.isclass(function)):
        yield from _layers(type(function).__call__)


def _name_of(layer: Any) -> str:
    fallback = "" if isinstance(layer, functools.partial) else type(layer).__name__
    return getattr(layer, "__name__", fallback)


def _is_injected(annotation: Any) -> bool:
    origin = typing.get_origin(annotation)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        return any(map(_is_injected, typing.get_args(annotation)))
    return any(is_kind(cls, *_INJECTED) for cls in (origin, annotation, type(annotation)))
