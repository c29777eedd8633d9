"""Branches that run at once, each with an identity that does not depend on timing."""

import asyncio
import contextvars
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
def parallel(
    *branches: Callable[[], Awaitable[T]], concurrency: int | None = None
) -> Awaitable[list[T]]:
    """Run functions of no arguments at once, and give their results in the order given.

    Every branch runs to its end, so a failure never cuts off a sibling's effect. Then the run
    pauses with all open questions together, or else the first failure in order is raised.
    Sync code in a run gets the list itself. A sync branch runs in a thread, except a lambda
    that async code gives, whose result is awaited.

    Args:
        concurrency: The most branches that run at one time.
    """
    for branch in branches:
        if not callable(branch):
            for unused in filter(inspect.iscoroutine, branches):
                unused.close()
            raise UsageError(
                f"parallel() takes functions, and got a {type(branch).__name__}. "
                "Write `parallel(lambda: f(1), lambda: f(2))`."
            )
    if concurrency is not None:
        check_count("parallel(concurrency=…)", concurrency)
    if (scope := SCOPE.get()) is None:
        return run_branches(None, len(branches), lambda index: branches[index](), concurrency)
    on_the_loop = running_loop() is not None
    ready = [b if on_the_loop and name_of(b) == "<lambda>" else awaitable_form(b) for b in branches]
    results: Awaitable[list[T]] = from_anywhere(
        scope,
        "parallel()",
        lambda: run_branches(scope, len(ready), lambda index: ready[index](), concurrency),
    )
    return results


async def run_branches(
    scope: Scope | None, count: int, branch: Callable[[int], Any], concurrency: int | None
) -> list[Any]:
    """`parallel`, for code on the run's loop whose branches differ only by their number."""
    if scope is not None:
        scope.check_open()
    branches = _Branches(scope, count, branch)
    await branches.run(min(count, concurrency or count))
    if errors := branches.errors:
        raise _most_important(scope, [errors[index] for index in sorted(errors)])
    return branches.results


class _Branches:
    """A task costs more than a quick branch, so each task takes branches until none is left."""

    def __init__(self, scope: Scope | None, count: int, branch: Callable[[int], Any]) -> None:
        self.results: list[Any] = [None] * count
        self.errors: dict[int, BaseException] = {}
        self._scope, self._branch, self._waiting = scope, branch, iter(range(count))
        self._context, self._group = contextvars.copy_context(), asyncio.TaskGroup()
        leaving = None if scope is None else scope.frame.run.leaving
        self._leaving = leaving if leaving is not None and leaving.is_on_a_line() else None
        self._add_line = None if self._leaving is None else self._leaving.split()

    async def run(self, width: int) -> None:
        # A worker counts its lines of work, and so must see them all at once.
        started, wave = 0, min(width, _FIRST_WAVE) if self._leaving is None else width
        async with self._group:
            while wave:
                for _ in range(wave):
                    self._start_task()
                if (started := started + wave) < width:
                    await asyncio.sleep(0)
                wave = min(3 * started, width - started, length_hint(self._waiting))

    def _start_task(self) -> None:
        work = self._work()
        try:
            task = self._group.create_task(work, context=self._context.copy())
        except RuntimeError:  # The group is being cancelled, and a branch has swallowed that.
            work.close()
            return
        if self._add_line is not None:
            self._add_line(task)

    async def _work(self) -> None:
        for index in self._waiting:
            SCOPE.set(self._scope and self._scope.branch(index))
            try:
                value = self._branch(index)
                self.results[index] = await value if inspect.isawaitable(value) else value
            except BaseException as error:
                if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                    raise
                self.errors[index] = error
                if isinstance(error, Paused) and self._is_being_left():
                    return  # A branch that sleeps keeps its place within the limit.
            if length_hint(self._waiting) and self._has_set_variables():
                # No variable can be unset, so only a new task keeps them from the next branch.
                await asyncio.sleep(0)  # Or tasks that start eagerly would nest without end.
                self._start_task()
                return

    def _has_set_variables(self) -> bool:
        for variable, value in (now := contextvars.copy_context()).items():
            if variable is SCOPE:
                continue
            if self._context.get(variable, now) is not value:
                return True
        return False

    def _is_being_left(self) -> bool:
        may_leave = self._scope is not None and self._scope.frame.exit is not Exit.NEVER
        return may_leave and self._leaving is not None and self._leaving.has_begun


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
