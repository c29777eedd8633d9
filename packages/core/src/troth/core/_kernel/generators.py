"""Drives a generator that yields questions and updates."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from troth.core._kernel.asks import InterruptRequest, Posed, prepare
from troth.core._kernel.hosts import Returned, TaskHost, ThreadHost, Yielded
from troth.core._kernel.run import Paused
from troth.core._kernel.scope import Scope, current_scope
from troth.core._stability import beta


class LiveGenerator:
    """A generator and its progress, which can outlast the pause that it caused."""

    def __init__(self, generator: Any, scope: Scope, keep: Callable[[Any], Any]) -> None:
        self.host = TaskHost(generator) if inspect.isasyncgen(generator) else ThreadHost(generator)
        self.scope, self.keep = scope, keep
        self.results: list[Any] = []
        self.question: Posed | None = None

    @property
    def usable(self) -> bool:
        return self.host.loop is asyncio.get_running_loop() and not self.host.ended.done()

    async def advance(self) -> None:
        while True:
            answer = None if self.question is None else self.question.resolve(self.scope)
            self.question = None
            match await self.host.send(answer):
                case Yielded(InterruptRequest() as request):
                    self.question = prepare(self.scope, request)
                case Yielded(value):
                    self.results.append(self.keep(value))
                case Returned(value):
                    if value is not None:
                        self.results.append(self.keep(value))
                    return
                case BaseException() as error:
                    raise error


@beta
async def run_generator(
    start: Callable[[], Any], *, keep: Callable[[Any], Any] = lambda value: value
) -> list[Any]:
    """Run a sync or async generator as the whole body of a recorded call.

    Each `InterruptRequest` that it yields is asked. Whatever else it yields or returns goes
    through `keep` at once, and into the list that is returned.
    """
    scope = current_scope("run_generator()")
    parked, key = scope.frame.run.parked, scope.frame.key
    if (live := parked.pop(key, None)) is not None and live.usable:
        live.scope.move_to(scope.frame)
    else:
        if live is not None:
            live.host.close()
        live = LiveGenerator(start(), scope, keep)
    if (leaving := scope.frame.run.leaving) is not None and leaving.is_on_a_line():
        if isinstance(live.host, TaskHost):
            leaving.add_line_task(live.host.ended)
        else:
            leaving.line_threads.add(thread := live.host.thread.ident)
            live.host.ended.add_done_callback(lambda _: leaving.line_threads.discard(thread))
    try:
        await live.advance()
    except Paused:
        if live.question is not None:  # Otherwise the pause came from inside, and unwound it.
            parked[key] = live
        raise
    finally:
        if parked.get(key) is not live:
            live.host.close()
            if isinstance(live.host, TaskHost):
                await asyncio.wait([live.host.ended])
    return live.results
