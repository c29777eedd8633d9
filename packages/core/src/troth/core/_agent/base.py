"""What agents and teams have in common: the ways to start one, alone or inside other work."""

import abc
import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, Self, TypedDict, Unpack

import msgspec

from troth.core._agent.tool import AGENT, Tool, tool
from troth.core._kernel.calls import call
from troth.core._kernel.context import current, using_store
from troth.core._kernel.policy import CallSpec, Storage
from troth.core._kernel.portal import block_on
from troth.core._kernel.run import Listener
from troth.core._kernel.scope import SCOPE, current_scope
from troth.core._kernel.signature import stored_arguments
from troth.core._kernel.threads import from_anywhere, running_loop
from troth.core._kernel.values import record_value
from troth.core._models.conversation import add_turn, read_conversation
from troth.core._models.messages import Message, Prompt, as_messages
from troth.core._models.model import Model
from troth.core._models.usage import NO_USAGE, Budget, Usage
from troth.core._runner.result import Result
from troth.core._runner.runner import Runner
from troth.core._runner.workflow import Report, Workflow
from troth.core._stability import beta
from troth.core._typing import Output
from troth.core._values.codec import Codec
from troth.core._values.plain import canonical
from troth.core.errors import Diverged, InvalidValue, UsageError

Screen = Callable[[Sequence[Message]], Awaitable[Any]]


class RunOptions(TypedDict, total=False):
    run_id: str | None
    deps: Any
    budget: Budget | None
    on_event: Listener | None


class BaseAgent(abc.ABC, Generic[Output]):
    """Turns a prompt into an output. A subclass says how, in `_respond`."""

    name: str
    description: str
    version: str | None

    def __call__(self, prompt: Prompt) -> Any:
        """Inside a run, give the agent's output. Async code awaits it."""

        async def output() -> Any:
            return (await self._nested(prompt)).output

        scope = current_scope("Calling an agent, unlike `agent.run`,")
        return from_anywhere(scope, f"agent {self.name!r}", output)

    async def run(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result[Output]:
        """Run once with a memory store, or as part of the run that this code is already in.

        Args:
            options: Those of `Runner.run`, such as `deps`, `budget` and `on_event`.
        """
        if (scope := SCOPE.get()) is None:
            if "conversation" in options:
                raise UsageError("A conversation needs a store that lasts: use `Runner.run`.")
            async with Runner() as runner:
                return await runner.run(self, prompt, **options)
        if options:
            raise UsageError(f"Inside a run, the run's own {', '.join(options)} apply.")
        result: Result = await from_anywhere(scope, "run()", lambda: self._nested(prompt))
        return result

    def run_sync(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result[Output]:
        """`run`, for sync code."""
        if (scope := SCOPE.get()) is None:
            return block_on(lambda: self.run(prompt, **options))
        if running_loop() is not None:
            raise UsageError("`run_sync` was called from async code in a run. Await `run`.")
        result: Result = from_anywhere(scope, "run()", lambda: self.run(prompt, **options))
        return result

    def as_tool(self, *, name: str | None = None, description: str | None = None) -> Tool:
        """This agent as a tool with one argument, `task`. It shares its caller's run and budget."""

        async def delegate(task: str) -> Any:
            return self._handed_on(await self(task))

        vars(delegate).update({"__troth_recorded__": delegate, AGENT: self})
        delegate.__name__ = self.name
        default = self.description or f"Hand a task to the {self.name} agent, and get its answer."
        return tool(delegate, name=name or self.name, description=description or default)

    @beta
    async def converse(self, messages: Sequence[Message]) -> tuple[Any, list[Message]]:
        """Inside a run, go on from these messages. Gives the answer and the new messages."""
        return await self._respond(await self._screened(messages), unwatched)

    @abc.abstractmethod
    def with_model(self, model: Model) -> Self:
        """A copy that calls this model instead of its own."""

    def as_workflow(self) -> Workflow[Output]:
        """The form in which a `Runner` runs it."""
        return Workflow(
            name=self.name,
            version=self.version,
            body=self._as_whole_run,
            input=_prompt_codec(),
            output=self._output_codec,
            converses=True,
        )

    @property
    def __troth_recorded__(self) -> Self:
        return self

    @property
    @abc.abstractmethod
    def _output_codec(self) -> Storage: ...

    @abc.abstractmethod
    async def _respond(
        self, messages: Sequence[Message], report: Report, /
    ) -> tuple[Any, list[Message]]:
        """The output, and the messages that a conversation keeps of it."""

    @property
    def _summary(self) -> str:
        """What a lead is told of it."""
        return self.description

    def _screens(self) -> Sequence[Screen]:
        """Its `on_prompt` hooks."""
        return ()

    async def _screened(self, prompt: Sequence[Message]) -> Sequence[Message]:
        """The prompt as the middleware leaves it. It is stored again only if that differs."""
        if not (screens := self._screens()):
            return prompt

        async def changed() -> list[Message] | None:
            messages = prompt
            for screen in screens:
                messages = as_messages(await screen(messages))
            return None if tuple(messages) == tuple(prompt) else list(messages)

        spec = CallSpec(kind="guard", name="prompt", effect="none", output=_screened_codec())
        return await call(spec, changed) or prompt

    async def _screened_output(self, prompt: Sequence[Message]) -> Any:
        return (await self._respond(await self._screened(prompt), unwatched))[0]

    def _handed_on(self, output: Any) -> Any:
        """What another model is shown of an output."""
        return output

    async def _as_whole_run(self, prompt: Prompt, report: Report) -> Any:
        run, new = current(), as_messages(prompt)
        started = run.journal.started
        if started.conversation is None:
            return (await self._respond(await self._screened(new), report))[0]
        turns = await using_store(read_conversation(run.store, started.conversation))
        # Turns that other runs add while this one is paused are not its past.
        known = record_value("conversation turns", lambda: len(turns))
        new = tuple(await self._screened(new))
        output, said = await self._respond([*(m for t in turns[:known] for m in t), *new], report)
        if started.forked_from is None:
            turn = [*new, *said]
            await using_store(add_turn(run.store, started.conversation, run.idempotency_key, turn))
        return output

    async def _nested(self, prompt: Prompt) -> Result:
        messages = as_messages(prompt)
        identity = canonical(messages)
        return await self._recorded(lambda: self._screened_output(messages), identity, identity)

    async def _recorded(
        self, work: Callable[[], Awaitable[Any]], identity: bytes, input: bytes
    ) -> Result:
        """Its work as one call in the journal."""

        async def body() -> _Answer:
            output = await work()
            run = current()
            inside = run.journal.calls[run.call_key or ""].walk()
            usage = sum((inner.usage for inner in inside if inner.usage), NO_USAGE)
            return _Answer(self._output_codec.store(output, "The answer")[0], usage)

        spec = CallSpec(kind="agent", name=self.name, effect="none", output=_nested_codec())
        got = await call(spec, body, identity=identity, describe=lambda: stored_arguments(input))
        try:
            output = self._output_codec.load(got.answer, "Its recorded answer")
        except InvalidValue as error:
            # Not a failure that a caller could catch, and so have finished work done again.
            advice = "Keep the old type until its runs have ended, or fork the run before it."
            changed = Diverged(f"The output type of {spec} has changed. {error} {advice}")
            raise current_scope("An agent").frame.run.halt(changed) from None
        return Result(run_id=current().run_id, status="done", usage=got.usage, output=output)


def unwatched(_: object) -> None:
    """Only a whole run has a result in which to show its progress."""


class _Answer(msgspec.Struct, frozen=True):
    answer: Any
    usage: Usage


@functools.cache
def _nested_codec() -> Codec:
    return Codec(_Answer)


@functools.cache
def _prompt_codec() -> Codec:
    return Codec(str | Message | list[Message])


@functools.cache
def _screened_codec() -> Codec:
    return Codec(list[Message] | None)
