"""`Spec`: a loaded file, ready to run."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from troth.core import Agent, AgentGraph, Budget, stable
from troth.core.kernel import Workflow
from troth.core.models import Model
from troth.core.teams import TeamAgent
from troth.serve._specs.building.resources import Resources

if TYPE_CHECKING:
    from troth.contract_verifier import ExecutionContract


@stable
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Spec:
    """What `load_spec` gives. A `Runner` runs it, on any event loop, until it is closed.

    Attributes:
        text: The YAML as it is written, with no variable filled in.
        runnable: The agent, team or graph alone, without the spec's budget or recorded contract.
        model: The one named at the top of the spec.
        contract: Unlike the one in a journal, it has the functions of its own rules.
    """

    name: str
    description: str
    examples: tuple[str, ...]
    text: str
    path: Path
    runnable: Agent | TeamAgent | AgentGraph
    model: Model | None
    budget: Budget | None
    contract: "ExecutionContract | None"
    _resources: Resources = field(default_factory=Resources)

    def as_workflow(self) -> Workflow:
        """The form in which a `Runner` runs it."""
        plain = self.runnable.as_workflow()

        async def body(input: Any, report: Any) -> Any:
            if self.contract is not None:
                self.contract.record()
            return await plain.body(input, report)

        return replace(plain, body=body, budget=self.budget)

    def close(self) -> None:
        """End its MCP servers, indexes and model clients. A second call does nothing."""
        self._resources.close()

    async def aclose(self) -> None:
        """`close`, without holding up the event loop."""
        await self._resources.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Spec {self.name!r} from {self.path}>"
