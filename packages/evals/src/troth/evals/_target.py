"""Whatever is being tested, as a workflow that a Runner can run on a case's input."""

import contextlib
import functools
import inspect
import itertools
from dataclasses import dataclass
from typing import Any

from troth.core.diagnostics import displayable
from troth.core.errors import InvalidValue
from troth.core.kernel import Workflow, run_generator
from troth.core.models import Model
from troth.evals._calling import result_of
from troth.evals._errors import EvalError
from troth.evals._inputs import Parameters, fitted
from troth.evals._outputs import output_of


class Target:
    """A graph, an agent or a team runs as it does anywhere. A function is given more slack.

    Attributes:
        label: As much as can be known of which target it is.
    """

    def __init__(self, target: Any) -> None:
        self._flow: Workflow | _Function = (
            target.as_workflow() if hasattr(target, "as_workflow") else _Function(target)
        )
        self.name, version = self._flow.name, self._flow.version
        self.label = repr(self.name) + (f" version {version!r}" if version else "")
        if isinstance(model := getattr(target, "model", None), Model):
            self.label += f" on {model.name!r}"

    def prepare(self, input: Any) -> tuple[Workflow, Any]:
        """The workflow for one trial, and the input to start it with."""
        if isinstance(self._flow, _Function):
            return self._flow.workflow_for(input), input
        return self._flow, fitted(self._flow.input, input)

    def typed(self, stored: Any) -> Any:
        """A recorded output in the type that this target gives, if it fits that."""
        with contextlib.suppress(InvalidValue):
            return self._flow.output.load(stored, "The recorded output")
        return stored


class _Function:
    version = None

    def __init__(self, target: Any) -> None:
        self.name = _name_of(target)
        if hasattr(target, "ainvoke"):  # LangGraph's graphs, and LangChain's runnables.
            target = functools.partial(_invoked, target)
        if not callable(target):
            raise EvalError(
                f"A target is a Troth agent, team or graph, or a function; got {target!r:.80}."
            )
        self._parameters = Parameters(target)
        self.output = _Lenient(self._parameters.result)

    def workflow_for(self, input: Any) -> Workflow:
        """The journal gets the input's nearest JSON, and the function the input itself."""
        return Workflow(
            name=self.name, body=lambda *_: self._call(input), input=_Lenient(), output=self.output
        )

    async def _call(self, input: Any) -> Any:
        returned = await result_of(self._parameters.call_with(input))
        if not (inspect.isgenerator(returned) or inspect.isasyncgen(returned)):
            return output_of(returned)
        parts: list[Any] = []
        pieces = map(output_of, await run_generator(lambda: returned))
        for is_text, alike in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
            stretch = list(alike)
            parts += ["".join(stretch)] if is_text else stretch
        return parts[0] if len(parts) == 1 else parts or None


async def _invoked(runnable: Any, input: Any, /) -> Any:
    return await runnable.ainvoke(input)


def _name_of(target: Any) -> str:
    while isinstance(target, functools.partial):
        target = target.func
    return str(getattr(target, "__name__", type(target).__name__))


@dataclass(frozen=True, slots=True)
class _Lenient:
    """Keeps a value as its nearest JSON, and gives it its annotated type if that loses nothing."""

    typed: Any = None

    def store(self, value: Any, what: str) -> tuple[Any, Any]:
        plain = displayable(value)
        return plain, self.load(plain, what)

    def load(self, stored: Any, what: str) -> Any:
        if self.typed is not None:
            with contextlib.suppress(InvalidValue):
                if displayable(loaded := self.typed.load(stored, what)) == stored:
                    return loaded
        return stored
