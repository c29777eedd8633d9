"""Checks what a run is started or resumed with, before anything is stored."""

import inspect
import os
import time
from typing import Any

from troth.core._journal.records import FORMAT, RunStarted
from troth.core._kernel.policy import check_name
from troth.core._models.usage import Budget
from troth.core._runner.workflow import Workflow
from troth.core._wording import choices_hint
from troth.core.errors import UsageError


def first_record(
    flow: Workflow, input: Any, budget: Budget | None, conversation: str | None, deps: Any = None
) -> tuple[RunStarted, Any]:
    """The record, and the input as a replay would read it."""
    budget = resumed_budget(flow, budget) or flow.budget
    if conversation is not None:
        check_name("A conversation id", conversation)
        if not flow.converses:
            raise UsageError(
                f"Only an agent keeps a conversation, and {flow.name!r} is none. Pass the "
                "earlier messages in its input."
            )
    stored, loaded = flow.input.store(input, f"The input of {flow.name!r}")
    started = RunStarted(
        time.time(),
        FORMAT,
        flow.name,
        stored,
        flow.version,
        budget,
        conversation,
        has_deps=deps is not None,
    )
    return started, loaded


def resumed_budget(flow: Workflow, given: Budget | None) -> Budget | None:
    """On top of the workflow's own, so that a caller's timeout does not lift a limit on cost."""
    if given is None:
        return None
    if not isinstance(given, Budget):
        raise UsageError(f"budget must be a Budget, such as Budget(tokens=10_000); got {given!r}.")
    own, pairs = flow.budget, ((name, getattr(given, name)) for name in Budget.__struct_fields__)
    return Budget(**{n: getattr(own, n, None) if limit is None else limit for n, limit in pairs})


def checked_or_new_id(run_id: str | None) -> str:
    if run_id is None:
        return os.urandom(8).hex()
    check_name("A run id", run_id)
    return run_id


def check_choice(name: str, value: object, allowed: list[Any]) -> None:
    if value not in allowed:
        hint = choices_hint(value, filter(None, allowed))
        raise UsageError(f"{name}={value!r} is not allowed. {hint}")


def check_listener(on_event: object) -> None:
    if on_event is not None and (not callable(on_event) or inspect.iscoroutinefunction(on_event)):
        raise UsageError("on_event must be a plain function. For async code, use `stream`.")
