"""The one shape in which a Runner sees a graph, an agent or a function."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, overload

from troth.core._kernel.generators import run_generator
from troth.core._kernel.policy import Storage, check_name
from troth.core._kernel.signature import Signature, is_generator
from troth.core._kernel.threads import awaitable_form
from troth.core._models.usage import Budget
from troth.core._stability import beta, stable
from troth.core._typing import Output
from troth.core._values.codec import ANY
from troth.core._values.fields import name_of
from troth.core.errors import DefinitionError, InvalidValue

Report = Callable[[Callable[[], Any]], None]


@beta
@dataclass(frozen=True, kw_only=True)
class Workflow(Generic[Output]):
    """Something that a Runner can run. Any object can offer one through `as_workflow()`.

    Attributes:
        body: Takes the input, and a function to which it may hand a reader of its progress.
            That reader gives `Result.output` when the run stops early.
        replays_output: Whether a replay gives the output without running users' code, so that
            a large one need not be stored twice.
        converses: Whether it takes part in a conversation, if it is given one.
        nodes: The names of a graph's nodes, by which it knows another graph's run.
        input_type: The annotation that `input` reads, for whoever describes it to others.
        budget: Limits for each run, apart from those that its caller sets.
    """

    name: str
    body: Callable[[Any, Report], Awaitable[Any]]
    version: str | None = None
    input: Storage = ANY
    output: Storage = ANY
    replays_output: bool = False
    converses: bool = False
    nodes: frozenset[str] = frozenset()
    budget: Budget | None = None
    input_type: Any = Any

    def __post_init__(self) -> None:
        check_name("A workflow's name", self.name)
        if self.version is not None:
            check_name(f"The version of {self.name!r}", self.version)

    def as_workflow(self) -> "Workflow[Output]":
        return self


class _OffersWorkflow(Protocol[Output]):
    def as_workflow(self) -> Workflow[Output]: ...


class _Function(Protocol):
    """An agent is callable too, and as a `Callable` would hide its output's type from a checker."""

    @property
    def __name__(self) -> str: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


Runnable = _OffersWorkflow[Output] | _Function | functools.partial[Any]


@overload
def workflow(runnable: Runnable, /) -> Workflow: ...
@overload
def workflow(
    *, name: str | None = None, version: str | None = None
) -> Callable[[Runnable], Workflow]: ...
@stable
def workflow(
    runnable: Runnable | None = None, /, *, name: str | None = None, version: str | None = None
) -> Workflow | Callable[[Runnable], Workflow]:
    """Give a plain function a name or a version. Without them it needs no decorator.

    A run is resumed only by a workflow with the name and version that it was started with.
    """

    def decorate(runnable: Runnable) -> Workflow:
        plain = as_workflow(runnable)
        return replace(plain, name=name or plain.name, version=version or plain.version)

    return decorate if runnable is None else decorate(runnable)


def as_workflow(runnable: Runnable) -> Workflow:
    if hasattr(runnable, "as_workflow"):
        offered: Workflow = runnable.as_workflow()
        return offered
    if not callable(runnable):
        raise DefinitionError(
            f"A Runner runs a graph, an agent or a function, and got a {type(runnable).__name__}. "
            "Pass the function itself, without calling it."
        )
    return _from_function(runnable)


def _from_function(function: Callable[..., Any]) -> Workflow:
    name = name_of(function)
    signature = Signature(function, f"workflow {name!r}")
    takes_input = signature.accepts(1)
    if not takes_input and not signature.accepts(0):
        raise DefinitionError(f"The workflow {name!r} must take one input, or none.")
    # With no input given, a parameter's own default stands.
    default = signature.parameters[0].default if takes_input and signature.accepts(0) else None
    generates, run = is_generator(function), awaitable_form(function)

    async def body(input: Any, _: Report) -> Any:
        args = (input,) if takes_input else ()
        if not generates:
            return await run(*args)
        results = await run_generator(functools.partial(function, *args))
        return results[-1] if results else None

    return Workflow(
        name=name,
        body=body,
        input=_Defaulted(signature.parameter(0), default) if takes_input else _NoInput(),
        input_type=signature.parameter(0).annotation if takes_input else Any,
        output=ANY if generates else signature.result,
    )


@dataclass(frozen=True, slots=True)
class _Defaulted:
    codec: Storage
    default: Any

    def store(self, value: Any, what: str) -> tuple[Any, Any]:
        use_default = value is None and self.default is not inspect.Parameter.empty
        return self.codec.store(self.default if use_default else value, what)

    def load(self, stored: Any, what: str) -> Any:
        return self.codec.load(stored, what)


class _NoInput:
    def store(self, value: Any, what: str) -> tuple[None, None]:
        if value not in (None, {}):
            raise InvalidValue(f"{what} would be lost: the function has no parameter. Add one.")
        return None, None

    def load(self, stored: Any, what: str) -> None:
        self.store(stored, what)
