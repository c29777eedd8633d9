"""What code inside a run may know about that run."""

import functools
import time
from collections.abc import Awaitable
from typing import Any, NoReturn, TypeVar

import msgspec

from troth.core._journal.evidence import Evidence
from troth.core._journal.journal import Journal
from troth.core._journal.records import EvidenceAttached
from troth.core._kernel.scope import SCOPE, Scope, current_scope
from troth.core._kernel.threads import on_loop
from troth.core._stability import stable
from troth.core._stores.protocol import Store
from troth.core._values.codec import Codec
from troth.core._values.plain import displayable
from troth.core.errors import StoreError, TrothError, UsageError

T = TypeVar("T")
_DEPS_LEFT_OUT = (
    "This run had deps, and was resumed without them. They are never stored, so resume it with "
    "`deps=` again. A step or tool that stopped here then asks whether to retry."
)


@stable
class RunContext:
    """The run, as seen from the innermost recorded call. Get it from `current()`."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._frame = scope, scope.frame

    @property
    def run_id(self) -> str:
        return self._frame.run.id

    @property
    def deps(self) -> Any:
        """What was passed as `deps=`. It is never recorded, so credentials and clients go here.

        Reading it stops a run that had deps and was resumed with none.
        """
        run = self._frame.run
        if run.deps is None and run.journal.had_deps:
            # As the call's failure it would go to a model, and spend the approval that it had.
            raise on_loop(self._scope, run.halt, UsageError(_DEPS_LEFT_OUT))
        return run.deps

    @property
    def call_key(self) -> str | None:
        """This call's key in `journal.calls`, or None at the top of the workflow."""
        return self._frame.key or None

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt at this call, and different for every other call and run."""
        return f"{self._frame.run.token}-{self._frame.key}"

    @property
    def journal(self) -> Journal:
        """The live journal. A replay sees later records too, so decide inside `record_value`."""
        return self._frame.run.journal

    @property
    def store(self) -> Store:
        """The run's store, for the values that runs share."""
        return self._frame.run.store

    def stop(self, reason: TrothError) -> NoReturn:
        """Stop the whole run with this error, from any depth. No code can catch it.

        It unwinds as a question does: parallel branches finish first, their questions come
        first, no call is recorded as failed, and a resume comes here again.
        """
        run = self._frame.run
        run.stop_reason = run.stop_reason or reason
        raise self._scope.pause()


@stable
def current() -> RunContext:
    """The run that this code is part of. Raises `UsageError` outside one."""
    return RunContext(current_scope("current()"))


@stable
def attach(evidence: Evidence) -> None:
    """Add a fact to the innermost recorded call. Outside a run it does nothing."""
    if not isinstance(evidence, Evidence):
        raise UsageError(f"attach() takes evidence such as FileRead; got {evidence!r}.")
    if (scope := SCOPE.get()) is None:
        return
    if not scope.frame.key:
        raise UsageError("attach() belongs inside a tool, a step or a node, which runs only once.")
    fields = msgspec.structs.asdict(evidence)
    texts = {
        name: displayable(v) for name, v in fields.items() if isinstance(v, str | tuple | list)
    }
    cleaned = msgspec.structs.replace(evidence, **texts)
    # Checked now, since a record that does not decode would make the whole run unreadable.
    checked = _evidence_codec().store(cleaned, "The evidence")[1]

    def write() -> None:
        if not scope.frame.closed:
            scope.frame.run.write(EvidenceAttached(time.time(), scope.frame.key, checked))

    on_loop(scope, write)


async def using_store(operation: Awaitable[T]) -> T:
    """A fault of the store halts the run, so that it is never recorded as a call's failure."""
    try:
        return await operation
    except StoreError as error:
        raise current_scope("The store").frame.run.halt(error) from error


@functools.cache
def _evidence_codec() -> Codec:
    return Codec(Evidence)
