"""`troth chat`."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from troth.cli._inputs import parse_input
from troth.cli._loading import describe, load, load_deps
from troth.cli._process import program, status_after, termination_as_interrupt
from troth.cli._questions import ask_on_terminal
from troth.cli._repeating import repeated_options
from troth.cli._report import print_output, report_verdict, tell_of_call, usage_text
from troth.cli._terminal import BadInput, printable, tell
from troth.core import Agent, Result, Runner, workflow
from troth.core.journal import CallStarted, TextDelta
from troth.serve import Spec, answer_text

_LEAVING = ("/exit", "/quit")


def chat_with(*, target: str, conversation: str | None, store: str, deps: str | None) -> int:
    partner = load(target)
    if conversation is not None and not workflow(partner).converses:
        raise BadInput("Only an agent or a team keeps a conversation. Drop --conversation.")

    def command(name: str, *more: str) -> str:
        return shlex.join([program(), name, target, *more, *repeated_options("store", "deps")])

    with Runner(store) as runner:
        chat = _Chat(runner, partner, conversation, load_deps(deps), command)
        try:
            with termination_as_interrupt():
                return chat.until_the_end()
        except KeyboardInterrupt as interrupt:
            chat.say_how_to_go_on()
            return status_after(interrupt)


class _Chat:
    def __init__(
        self,
        runner: Runner,
        partner: Any,
        conversation: str | None,
        deps: Any,
        command: Callable[..., str],
    ) -> None:
        self._runner, self._flow, self._command = runner, workflow(partner), command
        is_new = conversation is None and self._flow.converses
        self._conversation = f"chat-{os.urandom(4).hex()}" if is_new else conversation
        # A team's lead speaks JSON, and a graph's nodes may speak at once.
        inner = partner.runnable if isinstance(partner, Spec) else partner
        self._screen = _Screen(streams=isinstance(inner, Agent) and sys.stdout.isatty())
        self._contract = partner.contract if isinstance(partner, Spec) else None
        self._options = {"deps": deps, "on_event": self._screen}
        self._unfinished: str | None = None
        self._has_talked = conversation is not None

    def until_the_end(self) -> int:
        if sys.stdin.isatty():
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401 - importing it gives `input` editing and history
            tell(f"Talking to {self._flow.name}. Ctrl-D ends it.", dim=True)
        status = 0
        while (line := _next_line()) is not None and line.lower() not in _LEAVING:
            if not line:
                continue
            try:
                ending = self._turn(line).status
            except BadInput as error:
                tell(error.message, fg="red")
                ending = "failed"
            if ending == "paused":
                status = 3
                break
            if ending != "done":
                status = 1
        self.say_how_to_go_on()
        return status

    def say_how_to_go_on(self) -> None:
        self._screen.end_line()
        if self._unfinished is not None:
            tell(
                f"That turn is unfinished. To go on:\n  {self._command('resume', self._unfinished)}"
            )
        elif self._conversation is not None and self._has_talked:
            again = self._command("chat", "--conversation", self._conversation)
            tell(f"To go on:\n  {again}", dim=True)

    def _turn(self, line: str) -> Result:
        runner, flow = self._runner, self._flow
        given = line if flow.converses else parse_input(flow, line)
        run_id = self._unfinished = os.urandom(4).hex()
        self._has_talked = True
        result = runner.run_sync(
            flow, given, run_id=run_id, conversation=self._conversation, **self._options
        )
        while result.pending:
            self._screen.end_line()
            if not all(ask_on_terminal(runner, run_id, question) for question in result.pending):
                return result
            result = runner.resume_sync(flow, run_id, **self._options)
        self._unfinished = None
        self._show(result)
        return result

    def _show(self, result: Result) -> None:
        if result.status == "done":
            stored = self._flow.output.store(result.output, "The output")[0]
            self._screen.answer(answer_text(stored, is_state=bool(self._flow.nodes)))
        else:
            self._screen.end_line()
            tell(describe(result.error) if result.error else "It was cancelled.", fg="red")
        tell(", ".join(filter(None, [f"Run {result.run_id}", usage_text(result.usage)])), dim=True)
        if self._contract is not None and result.status == "done":
            report_verdict(self._runner.journal_sync(result.run_id), self._contract, in_brief=True)


class _Screen:
    """Shows a turn as it goes. Only what the agent says is on stdout."""

    def __init__(self, *, streams: bool) -> None:
        self._streams = streams
        self._line: list[str] = []

    def __call__(self, event: object) -> None:
        if isinstance(event, TextDelta) and self._streams:
            self._line.append(event.text)
            click.echo(printable(event.text), nl=False)
        elif isinstance(event, CallStarted) and event.kind in ("model", "tool", "node", "agent"):
            self.end_line()
            if event.kind != "model":
                tell_of_call(event)

    def answer(self, text: str) -> None:
        is_shown = "".join(self._line) == text
        self.end_line()
        if not is_shown:
            print_output(text)

    def end_line(self) -> None:
        if self._line:
            click.echo()
            self._line = []


def _next_line() -> str | None:
    is_typed = sys.stdin.isatty() and sys.stdout.isatty()
    if sys.stdin.isatty() and not is_typed:
        tell("you> ", nl=False)
    try:
        line = input("\nyou> " if is_typed else "")
        line.encode()  # Bytes that are no UTF-8 may have come through as lone surrogates.
    except EOFError:
        if sys.stdin.isatty():
            tell()
        return None
    except UnicodeError:
        raise BadInput("The input is not text. Send it as UTF-8.") from None
    return line.removeprefix("\ufeff").strip()
