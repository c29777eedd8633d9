"""A plain function as the guards see it: a name, JSON arguments, and a result as text."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from troth.core import Tool, tool
from troth.core.errors import AnswerRejected, DefinitionError
from troth.core.kernel import Codec

_FRAMEWORKS = ("google.adk", "langchain", "langgraph", "pydantic_ai", "agents.")
_INJECTED = ("Injected", "RunnableConfig")


class Function:
    def __init__(self, function: Callable[..., Any], name: str | None) -> None:
        if isinstance(function, Tool) or not callable(function) or _is_frameworks(function):
            raise DefinitionError(
                f"Limits wraps a plain function; got {type(function).__name__}. Put it below a "
                "framework's `@tool`. A Troth tool takes guards as `middleware=`."
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise DefinitionError("Limits cannot wrap a generator. Return a value.")
        self.call, self.signature = function, inspect.signature(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        parameters = self.signature.parameters.values()
        self._extra = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
        self._shown = [
            p.name
            for p in parameters
            if p.name not in ("self", "cls", self._extra)
            and not any(mark in str(p.annotation) for mark in _INJECTED)
        ]
        schema = {
            "properties": {n: {} for n in self._shown},
            "additionalProperties": bool(self._extra),
        }
        name = name or getattr(getattr(function, "func", function), "__name__", repr(function))
        self.tool = tool(lambda **_: None, name=name, parameters=schema)

    def arguments(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        """What a model chose, without what a framework adds."""
        given = {name: bound.arguments[name] for name in self._shown}
        given |= bound.arguments[self._extra] if self._extra else {}
        return {name: as_json(value) for name, value in given.items() if not _is_frameworks(value)}

    def edit(self, bound: inspect.BoundArguments, arguments: dict[str, Any]) -> None:
        """Put in the arguments that a person has changed. The others stay the objects they were."""
        before = self.arguments(bound)
        for name, value in arguments.items():
            if name in before and value == before[name]:
                continue
            target = bound.arguments if name in self._shown else bound.arguments[self._extra or ""]
            target[name] = self._typed(name, value)
        for name in before.keys() - arguments.keys():
            if name not in self._shown:
                del bound.arguments[self._extra or ""][name]
            elif (default := self.signature.parameters[name].default) is inspect.Parameter.empty:
                raise AnswerRejected(f"The edited arguments lack {name!r}. Give them all.")
            else:
                bound.arguments[name] = default

    def _typed(self, name: str, value: Any) -> Any:
        try:
            hints = inspect.get_annotations(inspect.unwrap(self.call), eval_str=True)
            codec = Codec(hints.get(name, Any))
        except (NameError, DefinitionError):
            return value
        return codec.load(value, f"The edited argument {name!r}")


def call_within(seconds: float, work: Callable[[], Any], name: str) -> Any:
    """The thread runs on after a timeout, as Python cannot stop one."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    if not concurrent.futures.wait([future], seconds).done:
        raise _timed_out(name, seconds)
    return future.result()


async def await_within(seconds: float | None, work: Callable[[], Any], name: str) -> Any:
    try:
        async with asyncio.timeout(seconds) as timer:
            return await work()
    except TimeoutError:
        if seconds is not None and timer.expired():
            raise _timed_out(name, seconds) from None
        raise


def _timed_out(name: str, seconds: float) -> TimeoutError:
    return TimeoutError(f"{name} timed out after {seconds} seconds. It may have had its effect.")


def is_control_flow(error: Exception) -> bool:
    """LangGraph pauses and redirects by raising, and that is no failure."""
    return any(cls.__name__ == "GraphBubbleUp" for cls in type(error).__mro__)


def as_json(value: Any) -> Any:
    def other(item: Any) -> Any:
        return item.model_dump(mode="json") if hasattr(item, "model_dump") else str(item)

    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=other))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return ascii(value)


def as_text(value: Any) -> str:
    plain = value if isinstance(value, str) and value.isascii() else as_json(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def like(value: Any, text: str) -> Any:
    """A changed result, as JSON again if the function's own was no text."""
    if not isinstance(value, str) and text.startswith(("{", "[")):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            pass
    return text


def _is_frameworks(value: object) -> bool:
    return type(value).__module__.startswith(_FRAMEWORKS)
