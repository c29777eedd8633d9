"""Tools: typed functions that a model can call."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, overload

from troth.core._agent.parameters import GivenParameters, Parameters
from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec, Retry, as_retry
from troth.core._kernel.signature import Signature, refuse_generator
from troth.core._kernel.step import key_of, recorded_function
from troth.core._kernel.threads import awaitable_form, in_thread, is_recorded
from troth.core._models.exchange import ToolSchema
from troth.core._stability import stable
from troth.core._values.codec import ANY
from troth.core._values.fields import name_of
from troth.core._values.plain import canonical, displayable
from troth.core._values.schema import documented
from troth.core.errors import DefinitionError

if TYPE_CHECKING:
    from troth.core._agent.middleware import Middleware

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
STAGES = "__troth_stages__"
AGENT = "__troth_agent__"


class _AsShown:
    """A model reads a result as text, so any value will do and none can stop the run."""

    def store(self, value: Any, what: str) -> tuple[Any, Any]:
        return ANY.store(displayable(value), what)

    def load(self, stored: Any, what: str) -> Any:
        return stored


@stable
@dataclass(frozen=True, eq=False)
class Tool:
    """A function with a schema. Make one, or a changed copy of one, with `tool`.

    Calling it directly inside a run is recorded, like a step. Only an agent runs its middleware.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    name: str
    description: str
    idempotent: bool = False
    timeout: float | None = None
    retry: Retry | None = None
    polling: bool = False
    middleware: tuple["Middleware", ...] = ()
    parameters: dict[str, Any] | None = None
    former_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and _NAME.fullmatch(self.name)):
            raise DefinitionError(
                f"{self.name!r} cannot name a tool: model APIs allow 1 to 64 letters, digits, "
                "'_' and '-'. Pass another with `name=`."
            )
        refuse_generator(self.function, "tool")
        _ = self.schema, self._spec  # Fail here, before any model is paid.

    @functools.cached_property
    def schema(self) -> ToolSchema:
        """What a model is shown of it."""
        return ToolSchema(self.name, self.description, self._parameters.schema)

    @functools.cached_property
    def aliases(self) -> frozenset[str]:
        """Its former names, its function's, and those of the tools inside it."""
        parts = list(_layers(self))
        former = (name for part in parts if isinstance(part, Tool) for name in part.former_names)
        return frozenset([*former, *map(name_of, parts)]) - {self.name}

    @functools.cached_property
    def agent(self) -> object | None:
        """The agent or the team that this tool hands its task to, if it is one."""
        agents = (getattr(part, AGENT, None) for part in _layers(self.function))
        return next((found for found in agents if found is not None), None)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._direct(*args, **kwargs)

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        """Raise `InvalidValue`, naming every fault, unless a model's JSON arguments fit."""
        self._parameters.load(arguments)

    async def attempt(self, arguments: dict[str, Any]) -> Any:
        """Make one recorded call from a model's JSON arguments, and give the result as JSON."""
        unused = [self._parameters.load(arguments)]

        async def body() -> Any:
            # A retry gets arguments of its own, as the first try may have changed them.
            args, kwargs = unused.pop() if unused else self._parameters.load(arguments)
            try:
                value = await self._run(*args, **kwargs)
            except SystemExit as error:  # As argparse does, given a model's bad argument.
                raise RuntimeError(f"The tool tried to exit, with {error.code!r}.") from error
            return await in_thread(lambda: list(value)) if _is_iterator(value) else value

        return await call(
            self._spec,
            body,
            identity=canonical(arguments),
            describe=lambda: displayable(arguments),
        )

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.function

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def __troth_recorded__(self) -> "Tool":
        return self

    @property
    def __troth_key__(self) -> Callable[..., object] | None:
        return key_of(self.function)

    @functools.cached_property
    def _signature(self) -> Signature:
        return Signature(self.function, f"tool {self.name!r}")

    @functools.cached_property
    def _parameters(self) -> Parameters | GivenParameters:
        if self.parameters is not None:
            return GivenParameters(self._signature, self.parameters)
        return Parameters(self._signature, documented(_docstring(self.function))[1])

    @functools.cached_property
    def _run(self) -> Callable[..., Any]:
        return awaitable_form(self.function)

    @functools.cached_property
    def _spec(self) -> CallSpec:
        return self._spec_with(_AsShown())

    @functools.cached_property
    def _direct(self) -> Callable[..., Any]:
        return recorded_function(self._signature, self._spec_with(ANY))

    def _spec_with(self, output: Any) -> CallSpec:
        effect: Any = "idempotent" if self.idempotent else "once"
        return CallSpec(
            kind="tool",
            name=self.name,
            # Around a step or an agent, only the calls inside have effects.
            effect="none" if is_recorded(self.function) else effect,
            output=output,
            timeout=self.timeout,
            retry=self.retry,
        )


@overload
def tool(
    function: Callable[..., Any],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    idempotent: bool = False,
    timeout: float | None = None,
    retry: Retry | int | None = None,
    polling: bool = False,
    middleware: Iterable["Middleware"] = (),
    parameters: dict[str, Any] | None = None,
) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    idempotent: bool = False,
    timeout: float | None = None,
    retry: Retry | int | None = None,
    polling: bool = False,
    middleware: Iterable["Middleware"] = (),
    parameters: dict[str, Any] | None = None,
) -> Callable[[Callable[..., Any]], Tool]: ...
@stable
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    idempotent: bool = False,
    timeout: float | None = None,
    retry: Retry | int | None = None,
    polling: bool = False,
    middleware: Iterable["Middleware"] = (),
    parameters: dict[str, Any] | None = None,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a tool of a sync or async function. Its signature and docstring become the schema.

    Arguments that do not fit, and exceptions that it raises, go back to the model as errors.
    Given a tool, it makes a copy with these options added.

    >>> @tool
    ... def add(a: int, b: int = 1) -> int:
    ...     "Add two numbers."
    ...     return a + b
    >>> add.schema.parameters["required"]
    ['a']

    Args:
        idempotent: Whether it is safe to run again after a crash cut it off.
        polling: Whether the same call with the same result is expected, and so no stall.
        middleware: Goes inside the agent's own. Its `on_tool` sees this tool's calls alone.
        parameters: A JSON Schema to use instead of the signature, for a function that takes
            `**arguments`. Only the structure is checked: types, required names and choices.
    """

    def decorate(function: Callable[..., Any]) -> Tool:
        if not callable(function):
            raise DefinitionError(f"tool() takes a function; got {function!r}.")
        if isinstance(function, Tool):  # Wrapped, it would lose its guards.
            return dataclasses.replace(
                function,
                name=name or function.name,
                former_names=(*function.former_names, function.name)
                if name
                else function.former_names,
                description=description or function.description,
                idempotent=idempotent or function.idempotent,
                timeout=function.timeout if timeout is None else timeout,
                retry=as_retry(retry) or function.retry,
                polling=polling or function.polling,
                middleware=_joined(middleware, function.middleware),
                parameters=function.parameters if parameters is None else parameters,
            )
        return Tool(
            function,
            name=name or name_of(function),
            description=description or documented(_docstring(function))[0],
            idempotent=idempotent,
            timeout=timeout,
            retry=as_retry(retry),
            polling=polling,
            middleware=_joined(middleware, middleware_inside(function)),
            parameters=parameters,
        )

    return decorate if function is None else decorate(function)


def _is_iterator(value: Any) -> bool:
    return hasattr(value, "__next__") and isinstance(value, Iterator)  # The first test is quicker.


def _layers(function: Any) -> Iterator[Any]:
    """A function, and what it calls through partials, decorators and the stages of a chain."""
    yield function
    inner = (
        function.func
        if isinstance(function, functools.partial)
        else getattr(function, "__wrapped__", None)
    )
    for part in getattr(function, "__dict__", {}).get(STAGES) or [inner]:
        if part is not None:
            yield from _layers(part)


def middleware_inside(function: Any) -> tuple["Middleware", ...]:
    """A tool that is called directly runs no middleware, so one made around it takes that over."""
    return next((part.middleware for part in _layers(function) if isinstance(part, Tool)), ())


def _joined(added: Iterable["Middleware"], old: Iterable["Middleware"]) -> tuple["Middleware", ...]:
    # What is no middleware is left for the agent to refuse by name.
    added = tuple(added)
    able = [new for new in added if hasattr(new, "replaces")]
    return (*added, *(item for item in old if not any(new.replaces(item) for new in able)))


def _docstring(function: Callable[..., Any]) -> str | None:
    if isinstance(function, functools.partial):
        return _docstring(function.func)
    return inspect.getdoc(function.function if isinstance(function, Tool) else function)
