"""Every exception that Troth's core raises. All descend from `TrothError`."""

from troth.core._stability import stable

__all__ = [
    "AnswerRejected",
    "DefinitionError",
    "Diverged",
    "FormatTooNew",
    "GaveUp",
    "InvalidValue",
    "LimitReached",
    "MemberFailed",
    "MergeConflict",
    "ModelError",
    "OutcomeUnknown",
    "OwnershipLost",
    "ReadOnlyState",
    "RunBusy",
    "RunExists",
    "RunNotFound",
    "Stalled",
    "StoreClosed",
    "StoreDamaged",
    "StoreError",
    "StoreFull",
    "TimedOut",
    "TrothError",
    "UsageError",
]


@stable
class TrothError(Exception):
    """The base of every Troth exception."""


@stable
class UsageError(TrothError):
    """A Troth function was called at a time or with an argument that cannot work."""


@stable
class DefinitionError(UsageError):
    """A graph, step, tool or agent is put together wrongly."""


@stable
class InvalidValue(TrothError):
    """A value does not fit its annotation, or would not come back the same from the journal."""


@stable
class ReadOnlyState(TrothError):
    """A node changed the graph's state in place instead of returning an update."""


@stable
class MergeConflict(TrothError):
    """Parallel nodes wrote one key, and the key has no `MergePolicy`."""


@stable
class Diverged(TrothError):
    """The code no longer makes the calls that the journal holds."""


@stable
class OutcomeUnknown(TrothError):
    """A call was cut off by a crash, and an operator chose to fail it."""


@stable
class TimedOut(TrothError, TimeoutError):
    """A call that is not idempotent ran out of time. No `Retry` repeats it."""


@stable
class LimitReached(TrothError):
    """A budget, a graph's steps, an agent's turns or a team's rounds ran out."""


@stable
class Stalled(TrothError):
    """A graph, an agent or a team keeps repeating itself without progress."""


@stable
class ModelError(TrothError):
    """A model could not be reached, or gave no usable reply."""


@stable
class MemberFailed(TrothError):
    """A member of a team raised the error that is this one's `__cause__`."""


@stable
class GaveUp(TrothError):
    """A team's lead found that the task cannot be done, or a person declined its plan."""


@stable
class AnswerRejected(TrothError):
    """An answer was refused, and nothing was stored."""


@stable
class RunNotFound(TrothError):
    """The store has no run with this id."""


@stable
class RunExists(TrothError):
    """The store already has a run with this id."""


@stable
class RunBusy(TrothError):
    """Another owner is advancing this run right now."""


@stable
class StoreError(TrothError):
    """The store could not be read or written. Committed records are untouched."""


@stable
class StoreClosed(StoreError):
    """The store has been closed, so there is no point in waiting for it."""


@stable
class StoreFull(StoreError):
    """The disk has no room for the next record."""


@stable
class StoreDamaged(StoreError):
    """The store's contents are not what Troth wrote."""


@stable
class FormatTooNew(StoreError):
    """A newer release of Troth wrote this store or run."""


@stable
class OwnershipLost(StoreError):
    """Another owner took the run over, so this one may not write to it."""
