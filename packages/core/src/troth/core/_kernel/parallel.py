"""Branches that run at once, each with an identity that does not depend on timing."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from operator import length_hint
from typing import Any, TypeVar

from troth.core._journal.failures import blame
from troth.core._kernel.calls import known_causes
from troth.core._kernel.leaving import Exit
from troth.core._kernel.policy import check_count
from troth.core._kernel.run import Halted, Paused
from troth.core._kernel.scope import SCOPE, Scope
from troth.core._kernel.threads import awaitable_form, from_anywhere, running_loop
from troth.core._stability import stable
from troth.core._values.fields import name_of
from troth.core.errors import UsageError

T = TypeVar("T")
_FIRST_WAVE = 16


@stable
def parallel(*branches: Callable[[], Awaitable[T]], limit: int | None = None) -> Awaitable[list[T]]:
    """Run functions of no arguments at once, and give their results in the order given.

    Every branch runs to its end, so a failure never cuts off a sibling's effect. Then the run
    pauses with all open questions together, or else the first failure in order is raised.
    Sync code in a run gets the list itself. A sync branch runs in a thread, except a lambda
    that async code gives, whose result is awaited.

    Args:
        limit: The most branches that run at one time.
    """
    for branch in branches:
        if not callable(branch):
            for unused in filter(inspect.iscoroutine, branches):
                unused.close()
            raise UsageError(
                f"parallel() takes functions, and got a {type(branch).__name__}. "
                "Write `parallel(lambda: f(1), lambda: f(2))`."
            )
    if limit is not None:
        check_count("parallel(limit=…)", limit)
    if (scope := SCOPE.get()) is None:
        return run_branches(None, len(branches), lambda index: branches[index](), limit)
    on_the_loop = running_loop() is not None
    ready = [b if on_the_loop and name_of(b) == "<lambda>" else awaitable_form(b) for b in branches]
    results: Awaitable[list[T]] = from_anywhere(
        scope,
        "parallel()",
        lambda: run_branches(scope, len(ready), lambda index: ready[index](), limit),
    )
    return results


async def run_branches(
    scope: Scope | None, count: int, branch: Callable[[int], Any], limit: int | None
) -> list[Any]:
    """`parallel`, for code on the run's loop whose branches differ only by their number."""
    results: list[Any] = [None] * count
    errors: dict[int, BaseException] = {}
    indexes = iter(range(count))

    async def work() -> None:
        for index in indexes:
            SCOPE.set(scope and scope.branch(index))
            try:
                value = branch(index)
                results[index] = await value if inspect.isawaitable(value) else value
            except BaseException as error:
                if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                    raise
                errors[index] = error
                if isinstance(error, Paused) and may_leave and leaving and leaving.has_begun:
                    return  # A branch that sleeps keeps its place within the limit.

    leaving, may_leave = None, False
    if scope is not None:
        scope.check_open()
        if scope.frame.run.leaving is not None and scope.frame.run.leaving.is_on_a_line():
            leaving, may_leave = scope.frame.run.leaving, scope.frame.exit is not Exit.NEVER
    width = min(count, limit or count)
    # A task costs more than a quick branch, so more are started only while branches are left.
    # A worker counts its lines of work, and so must see them all at once.
    wave = width if leaving is not None else min(width, _FIRST_WAVE)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work()) for _ in range(wave)]
        if leaving is not None:
            leaving.split(tasks)
        while len(tasks) < width:
            await asyncio.sleep(0)
            if not (wave := min(3 * len(tasks), width - len(tasks), length_hint(indexes))):
                break
            tasks += [group.create_task(work()) for _ in range(wave)]
    if errors:
        raise _most_important(scope, [errors[index] for index in sorted(errors)])
    return results


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _most_important(scope: Scope | None, errors: list[BaseException]) -> BaseException:
    """A pause outranks a failure: code that caught the failure would skip the paused branch."""
    for error in errors:
        if isinstance(error, SystemExit | KeyboardInterrupt | Halted):
            return error
    if scope is None:
        return errors[0]
    if any(isinstance(error, Paused) for error in errors):
        return scope.pause()
    if causes := [key for error in errors for key in known_causes(scope.frame.run, error)]:
        blame(errors[0], causes)
    return errors[0]
