"""`Agent`: a model, its tools, and the loop between them."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import msgspec

from troth.core._agent.loop import Loop
from troth.core._agent.middleware import Middleware, check_middleware
from troth.core._agent.tool import AGENT, Tool, tool
from troth.core._agent.toolbox import INHERITED
from troth.core._kernel.calls import call
from troth.core._kernel.context import current, using_store
from troth.core._kernel.policy import CallSpec, check_count, check_name
from troth.core._kernel.portal import block_on
from troth.core._kernel.scope import SCOPE, current_scope
from troth.core._kernel.signature import stored_arguments
from troth.core._kernel.threads import from_anywhere, running_loop
from troth.core._kernel.values import record_value
from troth.core._models.conversation import add_turn, read_conversation
from troth.core._models.messages import Message, Prompt, as_messages
from troth.core._models.model import Model
from troth.core._models.usage import NO_USAGE, Usage
from troth.core._runner.result import Result
from troth.core._runner.runner import Runner
from troth.core._runner.workflow import Report, Workflow
from troth.core._stability import beta, stable
from troth.core._values.codec import Codec
from troth.core._values.plain import canonical
from troth.core._wording import choices_hint
from troth.core.errors import DefinitionError, UsageError


@stable
@dataclass(frozen=True, eq=False)
class Agent:
    """Asks a model, runs the tools that it calls, and repeats until it answers.

    >>> from troth.core.testing import ScriptedModel
    >>> Agent(ScriptedModel(["Hello."])).run_sync("Hi").output
    'Hello.'

    Attributes:
        description: What the agent is for, as another agent that has it as a tool is told.
        tools: Tools, plain functions, other agents, and toolkits (any iterable of those).
        output: The answer's type. Anything but `str` is asked for as JSON, and validated.
        tool_choice: `"required"` or a tool's name forces a call on the first turn only.
        max_turns: The most model requests. The run then stops with the status `limit`.
        max_repairs: How often an answer that does not fit `output` is sent back.
        stall_after: Turns in a row on the same calls and results before the status is `stalled`.
    """

    model: Model
    _: KW_ONLY
    name: str = "agent"
    instructions: str = ""
    description: str = ""
    tools: Sequence[Any] = ()
    middleware: Sequence[Middleware] = ()
    output: Any = str
    tool_choice: str = "auto"
    max_turns: int = 25
    max_repairs: int = 2
    max_parallel_tools: int = 16
    stall_after: int | None = 6
    version: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tools", tuple(_flattened(self.tools)))
        object.__setattr__(self, "middleware", tuple(self.middleware))
        _check(self)
        _ = self._loop  # Builds the schemas, so that a bad one fails here.

    def __call__(self, prompt: Prompt) -> Any:
        """Inside a run, give the agent's answer. Async code awaits it."""

        async def answer() -> Any:
            return (await self._nested(prompt)).output

        scope = current_scope("Calling an agent, unlike `agent.run`,")
        return from_anywhere(scope, f"agent {self.name!r}", answer)

    async def run(self, prompt: Prompt, **options: Any) -> Result:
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

    def run_sync(self, prompt: Prompt, **options: Any) -> Result:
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
            return await self(task)

        vars(delegate).update({"__troth_recorded__": delegate, AGENT: self})
        delegate.__name__ = self.name
        default = self.description or f"Hand a task to the {self.name} agent, and get its answer."
        return tool(delegate, name=name or self.name, description=description or default)

    @beta
    async def converse(self, messages: Sequence[Message]) -> tuple[Any, list[Message]]:
        """Inside a run, go on from these messages. Gives the answer and the new messages."""
        loop = self._loop_here()
        return await loop.converse(await loop.screened(messages))

    def as_workflow(self) -> Workflow:
        return Workflow(
            name=self.name,
            version=self.version,
            body=self._as_whole_run,
            input=_prompt_codec(),
            output=self._answer_codec,
            converses=True,
        )

    @property
    def __troth_recorded__(self) -> "Agent":
        return self

    @functools.cached_property
    def _answer_codec(self) -> Codec:
        return Codec(self.output, owner=f"The output of agent {self.name!r}")

    @functools.cached_property
    def _loop(self) -> Loop:
        return Loop(self, self._answer_codec)

    def _loop_here(self) -> Loop:
        inherited = INHERITED.get()
        return Loop(self, self._answer_codec, inherited) if inherited else self._loop

    async def _as_whole_run(self, prompt: Prompt, _: Report) -> Any:
        run, new = current(), as_messages(prompt)
        started = run.journal.started
        if started.conversation is None:
            return (await self.converse(new))[0]
        turns = await using_store(read_conversation(run.store, started.conversation))
        # Turns that other runs add while this one is paused are not its past.
        known = record_value("conversation turns", lambda: len(turns))
        loop = self._loop_here()
        new = tuple(await loop.screened(new))
        answer, said = await loop.converse([*(m for t in turns[:known] for m in t), *new])
        if started.forked_from is None:
            turn = [*new, *said]
            await using_store(add_turn(run.store, started.conversation, run.idempotency_key, turn))
        return answer

    async def _nested(self, prompt: Prompt) -> Result:
        messages = as_messages(prompt)

        async def body() -> _Answer:
            answer, _ = await self.converse(messages)
            run = current()
            inside = run.journal.calls[run.call_key or ""].walk()
            usage = sum((inner.usage for inner in inside if inner.usage), NO_USAGE)
            return _Answer(self._answer_codec.store(answer, "The answer")[0], usage)

        identity = canonical(messages)
        spec = CallSpec(kind="agent", name=self.name, effect="none", output=_nested_codec())
        got = await call(spec, body, identity=identity, describe=lambda: stored_arguments(identity))
        output = self._answer_codec.load(got.answer, f"The answer of agent {self.name!r}")
        return Result(run_id=current().run_id, status="done", usage=got.usage, output=output)


class _Answer(msgspec.Struct, frozen=True):
    answer: Any
    usage: Usage


@functools.cache
def _nested_codec() -> Codec:
    return Codec(_Answer)


@functools.cache
def _prompt_codec() -> Codec:
    return Codec(str | Message | list[Message])


def _flattened(given: Any) -> Iterator[Tool]:
    if isinstance(given, Tool):
        yield given
    elif hasattr(given, "as_tool"):
        yield given.as_tool()
    elif isinstance(given, Iterable) and not isinstance(given, str | dict):
        for item in given:
            yield from _flattened(item)
    else:
        yield tool(given)


def _check(agent: Agent) -> None:
    if not isinstance(agent.model, Model):
        raise DefinitionError(
            f"An agent needs a Model, such as `connect('ollama:NAME')`; got {agent.model!r}."
        )
    check_name("An agent's name", agent.name)
    check_count("max_turns", agent.max_turns)
    check_count("max_repairs", agent.max_repairs, least=0)
    check_count("max_parallel_tools", agent.max_parallel_tools)
    if agent.stall_after is not None:
        check_count("stall_after", agent.stall_after, least=2)
    if not isinstance(agent.instructions, str):
        raise DefinitionError("Instructions are text. To vary them, use `Middleware.on_model`.")
    check_middleware([*agent.middleware, *(m for t in agent.tools for m in t.middleware)])
    names = [item.name for item in agent.tools]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DefinitionError(f"Agent {agent.name!r} has two tools named {twice!r}. Rename one.")
    choices = ["auto", "none", *(["required"] if names else []), *names]
    if agent.tool_choice not in choices:
        hint = choices_hint(agent.tool_choice, choices)
        raise DefinitionError(f"tool_choice={agent.tool_choice!r} is not allowed. {hint}")
