"""The command's own process, while users' code runs in it."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any


class _Terminated(KeyboardInterrupt):
    """Its argument is the signal's number."""


def status_after(interrupt: KeyboardInterrupt) -> int:
    """The exit status that a shell gives for the signal."""
    return 128 + int(interrupt.args[0] if isinstance(interrupt, _Terminated) else signal.SIGINT)


@contextlib.contextmanager
def own_stdout(as_json: bool) -> Iterator[None]:
    """What a workflow or its child processes print must not break the JSON."""
    with contextlib.ExitStack() as stack:
        if as_json:
            stack.callback(os.close, real := os.dup(1))
            stack.callback(os.dup2, real, 1)
            os.dup2(2, 1)
            stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


@contextlib.contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Dying at once would leave a tool's command running, with no timeout over it."""

    def interrupt(number: int, _: object) -> None:
        raise _Terminated(number)

    with _handled_by(interrupt, ("SIGTERM", "SIGHUP")):
        yield


@contextlib.contextmanager
def noting_signals() -> Iterator[list[int]]:
    """For a shutdown in stages. Raised as an exception, a second signal could land between them."""
    noted: list[int] = []
    with _handled_by(lambda number, _: noted.append(number), ("SIGINT", "SIGTERM", "SIGHUP")):
        yield noted


@contextlib.contextmanager
def _handled_by(handler: Callable[[int, Any], None], names: Iterable[str]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in names:
            # One that is ignored stays so, as under `nohup`.
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def program() -> str:
    """`uv run` puts `troth` on this process's PATH, but not on its user's."""
    script = os.path.join(os.path.dirname(sys.executable), "troth")
    return script if "UV" in os.environ and os.path.exists(script) else "troth"
