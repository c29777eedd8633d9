"""The records with which a stopped run is taken up again."""

import time

from troth.core._journal.journal import Journal, failure_chain
from troth.core._journal.records import CallsReopened, Record, RunResumed
from troth.core._models.usage import Budget
from troth.core._runner.workflow import Workflow
from troth.core.errors import Diverged, LimitReached, Stalled


def check_same_workflow(journal: Journal, workflow: Workflow) -> None:
    if (journal.workflow, journal.version) != (workflow.name, workflow.version):
        raise Diverged(
            f"Run {journal.run_id!r} belongs to {_label(journal.workflow, journal.version)}, and "
            f"was resumed with {_label(workflow.name, workflow.version)}. Nothing was changed. "
            "Resume it with its own workflow, or pass `diverged=` to accept the change."
        )
    ran = {call.name: None for call in journal.top_calls if call.kind == "node"}
    if workflow.nodes and (gone := next((n for n in ran if n not in workflow.nodes), None)):
        raise Diverged(
            f"Run {journal.run_id!r} has been through the node {gone!r}, which this graph lacks. "
            "Nothing was changed. Resume it with its own graph, or pass `diverged=` to accept "
            "the change."
        )


def resume_records(
    journal: Journal, workflow: Workflow, *, budget: Budget | None, retry: bool, deps: object
) -> list[Record]:
    resumed = RunResumed(time.time(), workflow.name, workflow.version, budget, deps is not None)
    return [resumed, *reopened(journal, retry=retry)]


def reopened(journal: Journal, *, retry: bool) -> list[Record]:
    """The record that gives the calls which stopped the run another try, if any should have one."""
    causes = journal.stopped.causes if journal.stopped is not None else ()
    if not retry:
        causes = tuple(key for key in causes if _only_met_a_limit(journal, key))
    failed = failure_chain(journal, causes)
    return [CallsReopened(time.time(), failed)] if failed else []


def _only_met_a_limit(journal: Journal, key: str) -> bool:
    """Such a call may go on now. A step's or a tool's own code runs again only when asked to."""
    chain = [journal.calls[link] for link in failure_chain(journal, [key])]
    return all(
        call.kind not in ("step", "tool")
        and call.failure is not None
        and call.failure.type_name in (LimitReached.__name__, Stalled.__name__)
        for call in chain
    )


def _label(name: str, version: str | None) -> str:
    return repr(name) if version is None else f"{name!r} version {version!r}"
