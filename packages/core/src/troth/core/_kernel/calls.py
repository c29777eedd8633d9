"""The recorded call, on which steps, nodes, tools and model calls are all built."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any

from troth.core._journal import records as r
from troth.core._journal.failures import (
    blame,
    causes_of,
    failure_of,
    is_in_doubt,
    is_recorded,
    rebuild,
)
from troth.core._journal.journal import Call, calls_after, failure_chain
from troth.core._kernel.divergence import key_after_miss, note_call
from troth.core._kernel.leaving import Exit, Leaving
from troth.core._kernel.policy import CallSpec, call_label
from troth.core._kernel.run import Halted, Paused, Run
from troth.core._kernel.scope import Frame, Scope, current_scope
from troth.core._kernel.threads import NEVER_QUEUE
from troth.core._kernel.unclaimed import WRAPPER, Unclaimed
from troth.core._kernel.unknown import Supplied, ask_outcome
from troth.core._log import log
from troth.core._stability import beta
from troth.core._values.plain import encode
from troth.core.errors import Diverged, InvalidValue, TimedOut

Body = Callable[[], Awaitable[Any]]
_CALLS_BETWEEN_YIELDS = 64
_NEVER = Exit.NEVER  # Looking up a member is slow in Python 3.11.


def _no_input() -> None:
    return None


@beta
async def call(
    spec: CallSpec, body: Body, *, identity: bytes = b"", describe: Callable[[], Any] = _no_input
) -> Any:
    """Give the recorded outcome of a call, running its body only if there is none.

    Args:
        identity: What tells this call from others of its name in the same scope.
        describe: Gives the input to store, as JSON. It is not called on a replay.
    """
    scope = current_scope("A recorded call")
    frame, run = scope.frame, scope.frame.run
    scope.check_open()
    home = frame.main if spec.anchored and frame.main else scope
    key = home.next_key(spec.kind, spec.name, identity)
    frame.in_flight += 1
    if run.leaving is not None:
        run.leaving.is_on_a_line()  # Also on a replay, so that a stray task is known.
    try:
        known = run.journal.calls.get(key)
        if unclaimed := frame.unclaimed:
            if not spec.anchored:  # Anchored calls of several branches share a scope, in any order.
                note_call(home, unclaimed, key)
            if known is not None:
                unclaimed.take(known)
            else:
                key = await key_after_miss(home, unclaimed, spec, key, describe)
                known = run.journal.calls.get(key)
        if known is not None and _is_settled(scope, spec, known):
            return _replay(run, spec, known)
        return await _execute(scope, spec, key, body, describe)
    except Halted:
        frame.halted = True
        raise
    finally:
        frame.in_flight -= 1


def _is_settled(scope: Scope, spec: CallSpec, known: Call) -> bool:
    """Whether the journal has the call's outcome. Raises `Paused` if that needs an answer."""
    if known.state == "finished":
        return True
    run = scope.frame.run
    if known.state == "suspended" and known.waits and not known.has_more:
        if not any(id in run.journal.answers for id in known.waits):
            raise scope.pause(known.waits)
    elif known.state == "started" and spec.effect == "once":
        match ask_outcome(scope, spec, known):
            case Supplied(output):
                run.write(r.CallFinished(time.time(), known.key, output))
            case r.Failure() as failure:
                run.write(r.CallFailed(time.time(), known.key, failure))
    return known.state in ("finished", "failed")


def _replay(run: Run, spec: CallSpec, known: Call) -> Any:
    if known.failure is not None:
        error = rebuild(known.failure)
        blame(error, [known.key])
        raise error
    try:
        return spec.output.load(known.output, "The recorded result")
    except InvalidValue as error:
        advice = "Keep the old type readable until its runs have ended, or fork the run before it."
        raise run.halt(Diverged(f"The type of {spec} has changed. {error} {advice}")) from None


async def _execute(
    scope: Scope, spec: CallSpec, key: str, body: Body, describe: Callable[[], Any]
) -> Any:
    run = scope.frame.run
    while True:
        exit = _NEVER if run.leaving is None else await _leave_or_enter(scope, spec, run.leaving)
        started = _start(scope, spec, key, describe)
        if spec.effect != "none" or run.listener is not None:
            await _commit_start(run, key, sync=spec.effect == "once")
        enclosing = scope.frame.unclaimed if spec.kind == WRAPPER else None
        made = Unclaimed(started.children, enclosing) if started.children or enclosing else None
        frame = Frame(run, key, made, exit)
        try:
            value = await frame.enter(body if spec.timeout is None else _timed(spec, body))
        except Paused:
            waits = frame.open_questions()
            has_more = run.leaving is not None and run.leaving.has_begun and exit is not _NEVER
            run.write(r.CallSuspended(time.time(), key, waits, has_more))
            raise scope.pause(waits) from None
        except Exception as error:
            if not _may_retry(run, spec, started, error):
                recorded = await _fail(run, spec, key, error)
                if recorded is error:
                    raise
                raise recorded from error
            await _reopen(run, spec, started, error)
        else:
            loaded = _finish(run, spec, started, value)
            if spec.commit:
                await run.commit()
            if not len(run.journal.calls) % _CALLS_BETWEEN_YIELDS:
                await asyncio.sleep(0)  # Instant calls in memory would starve every other task.
            return loaded


async def _leave_or_enter(scope: Scope, spec: CallSpec, leaving: Leaving) -> Exit:
    """Raise `Paused` if the worker is stopping, or else say when the call's body may be left."""
    exit = scope.frame.exit if leaving.is_on_a_line() else _NEVER
    if exit is Exit.FREELY and await leaving.must_leave_before(spec):
        raise scope.pause()
    return exit.inside(spec)


def _start(scope: Scope, spec: CallSpec, key: str, describe: Callable[[], Any]) -> Call:
    run = scope.frame.run
    calls = run.journal.calls
    new = key not in calls
    run.admit(spec.kind, new=new)
    stored_input = describe() if new else None
    home = scope.frame.key if spec.anchored else scope.id
    once = spec.effect == "once"
    run.write(r.CallStarted(time.time(), key, home, spec.kind, spec.name, stored_input, once))
    return calls[key]


async def _commit_start(run: Run, key: str, *, sync: bool) -> None:
    try:
        await run.commit(sync=sync)
    except (Halted, asyncio.CancelledError):
        # The body never ran. Should the start reach the store after all, this says so.
        run.write(r.CallSuspended(time.time(), key))
        raise


def _timed(spec: CallSpec, body: Body) -> Body:
    async def within_timeout() -> Any:
        token = NEVER_QUEUE.set(True)
        try:
            async with asyncio.timeout(spec.timeout) as timer:
                return await body()
        except TimeoutError:
            if not timer.expired():
                raise
            late = f"The {spec} timed out after {spec.timeout} seconds."
            if spec.effect == "once":
                raise TimedOut(f"{late} It may have had its effect, or may yet have it.") from None
            raise TimeoutError(late) from None
        finally:
            NEVER_QUEUE.reset(token)

    return within_timeout


def _finish(run: Run, spec: CallSpec, started: Call, value: Any) -> Any:
    try:
        stored, loaded = spec.output.store(value, _result_label(spec.kind, spec.name))
    except InvalidValue as error:
        # Not a failure that code could catch and retry: the effect has happened.
        raise run.halt(error) from None
    usage = spec.usage(loaded) if spec.usage is not None else None
    inner = started.children[-1] if started.children else None
    if inner is not None and inner.state == "finished" and _is_large_copy(stored, inner.output):
        run.write(r.CallFinished(time.time(), started.key, None, inner.key, usage))
    else:
        run.write(r.CallFinished(time.time(), started.key, stored, None, usage))
    return loaded


@functools.lru_cache(maxsize=1024)
def _result_label(kind: str, name: str) -> str:
    return f"The result of {call_label(kind, name)}"


def _is_large_copy(stored: Any, other: Any) -> bool:
    # Compared as JSON too, because `==` takes 1, 1.0 and True for one value.
    return bool(stored == other and len(raw := encode(stored)) > 32 and raw == encode(other))


async def _fail(run: Run, spec: CallSpec, key: str, error: Exception) -> Exception:
    failure, causes = failure_of(error), known_causes(run, error)
    run.write(r.CallFailed(time.time(), key, failure, causes))
    log("call_failed", run_id=run.id, kind=spec.kind, name=spec.name, error=failure.type_name)
    await run.commit()
    # One that an inner call raised is in its replayed form already.
    recorded = error if is_recorded(error) else rebuild(failure, like=type(error))
    blame(recorded, [key])
    return recorded


def _may_retry(run: Run, spec: CallSpec, started: Call, error: Exception) -> bool:
    if spec.retry is None or not spec.retry.allows(error, started.retries):
        return False
    # One error can speak for several parallel branches, and a retry would reopen them all.
    chain = failure_chain(run.journal, known_causes(run, error))
    return not any(is_in_doubt(run.journal.calls[key].failure) for key in chain)


async def _reopen(run: Run, spec: CallSpec, started: Call, error: Exception) -> None:
    assert spec.retry is not None
    wait = spec.retry.wait(started.retries)
    keys = (started.key, *failure_chain(run.journal, known_causes(run, error)))
    run.write(r.CallsReopened(time.time(), keys, failure_of(error)))
    log("call_retried", run_id=run.id, kind=spec.kind, name=spec.name, retries=started.retries)
    await run.commit()
    await asyncio.sleep(wait)


def known_causes(run: Run, error: BaseException) -> tuple[str, ...]:
    """The failed calls that a retry should run again."""
    calls = run.journal.calls

    def was_handled(key: str) -> bool:
        """Whether its line of work went on to another call, such as a fallback."""
        return key in calls and any(calls_after(run.journal, calls[key]))

    return tuple(key for key in causes_of(error, was_handled) if key in calls)
