"""Notices a replay that makes a recorded call with other arguments, or in another place.

Without this, a timestamp among the arguments or a new parallel branch would repeat an effect.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any

from troth.core._journal.journal import Call
from troth.core._journal.records import DivergenceAccepted
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import Scope
from troth.core._kernel.unclaimed import Unclaimed
from troth.core._values.plain import encode
from troth.core._wording import shorten
from troth.core.errors import Diverged

_GRACE_SECONDS = (0, 0, 0, 0.001, 0.01, 0.04)
_KNOWN_BY_INPUT = ("step", "tool", "agent")
_WAYS_ON = (
    "To go on, resume with `diverged='reuse'` to take the recorded result, or "
    "`diverged='rerun'` to make the new call."
)


def note_call(scope: Scope, unclaimed: Unclaimed, key: str) -> None:
    """Note in which order, and from which task, the replay makes its calls."""
    task = asyncio.current_task(scope.frame.run.loop)
    unclaimed.note_call(
        scope.id, key, in_order=task is scope.task or task in (scope.frame.guests or ())
    )


async def key_after_miss(
    scope: Scope, unclaimed: Unclaimed, spec: CallSpec, key: str, describe: Callable[[], Any]
) -> str:
    """The key under which a call that the journal lacks goes on, or `Halted` on a divergence."""
    run = scope.frame.run
    accepted = run.journal.accepted

    def rivals() -> list[Call]:
        found = _disputed(unclaimed.named(scope.id, spec.kind, spec.name), accepted)
        if not found and spec.kind in _KNOWN_BY_INPUT and unclaimed.code_has_changed:
            return _disputed(unclaimed.alike(spec.kind, spec.name, describe()), accepted)
        return found

    for seconds in _GRACE_SECONDS:
        # The task or the branch that will claim the record may just be behind.
        if not rivals():
            return key
        await asyncio.sleep(seconds)
    if not (disputed := rivals()):
        return key
    first = disputed[0]
    moved, choice = first.scope != scope.id, accepted.get(first.key)
    if choice is None:
        if (choice := run.on_divergence) is None:
            raise run.halt(_moved(spec) if moved else _changed(spec, first, describe()))
        keys = (first.key,) if choice == "reuse" else tuple(call.key for call in disputed)
        run.write(DivergenceAccepted(time.time(), keys, choice))
    return unclaimed.take(first) if choice == "reuse" else key


def _disputed(calls: Iterable[Call], accepted: dict[str, Any]) -> list[Call]:
    return [call for call in calls if accepted.get(call.key) != "rerun"]


def _changed(spec: CallSpec, recorded: Call, now: Any) -> Diverged:
    return Diverged(
        f"The replay calls {spec} with other arguments than the journal holds.\n"
        f"  recorded: {shorten(encode(recorded.input).decode(), 400)}\n"
        f"  now:      {shorten(encode(now).decode(), 400)}\n"
        "Take changing values from `now()`, `uuid()` or a step, or leave them out with "
        f"`@step(key=…)`. {_WAYS_ON}"
    )


def _moved(spec: CallSpec) -> Diverged:
    return Diverged(
        f"The replay calls {spec}, and the journal holds the same call in another branch or "
        f"wrapper. It seems to have been moved. {_WAYS_ON}"
    )
