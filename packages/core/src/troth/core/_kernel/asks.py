"""Questions: the one way in which a run pauses."""

import time
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from hashlib import blake2b
from typing import Any, Literal

import msgspec

from troth.core._journal.records import Asked, Question
from troth.core._kernel.run import Halted
from troth.core._kernel.scope import Scope, current_scope
from troth.core._kernel.threads import from_anywhere
from troth.core._stability import stable
from troth.core._values.codec import ANY, Codec
from troth.core._values.plain import canonical, displayable
from troth.core._values.schema import schema_of
from troth.core.errors import InvalidValue, UsageError


@stable
@dataclass(frozen=True, slots=True)
class InterruptRequest:
    """`ask`, as a generator node spells it: `answer = yield InterruptRequest("Approve?")`."""

    prompt: str
    payload: Any = None
    _: KW_ONLY
    expect: Any = Any
    choices: Sequence[str] | None = None


@stable
def ask(
    prompt: str, payload: Any = None, *, expect: Any = Any, choices: Sequence[str] | None = None
) -> Any:
    """Pause the run until a person answers, and give the answer. Async code awaits it.

    The pause unwinds the code around it, and a resume runs that code again with its recorded
    calls replayed. So put effects that come before a question in steps.

    Args:
        prompt: The question.
        payload: What the person needs to see. An answer holds only for this exact payload.
        expect: The answer's type. An answer that does not fit is refused.
        choices: The only answers allowed, instead of `expect`.
    """
    scope = current_scope("ask()")
    request = InterruptRequest(prompt, payload, expect=expect, choices=choices)

    async def work() -> Any:
        return prepare(scope, request).resolve(scope)

    return from_anywhere(scope, "ask()", work)


vars(ask)["__troth_recorded__"] = ask  # So it needs no thread, as a branch of `parallel`.


@dataclass(frozen=True, slots=True)
class Posed:
    """A question with its identity fixed, and the way to read its answer."""

    question: Question
    read: Callable[[Any], Any]

    def resolve(self, scope: Scope) -> Any:
        """The answer, or else raise `Paused`."""
        run, question = scope.frame.run, self.question
        while question.id in run.journal.answers:
            run.fresh_answers.pop(question.id, None)
            try:
                return self.read(run.journal.answers[question.id])
            except InvalidValue as error:
                # It fitted the stored schema but not the real type, and cannot be taken back.
                question = msgspec.structs.replace(
                    question, id=question_id(question.id), note=str(error)
                )
        if scope.frame.closed:
            raise Halted
        if question.id not in run.journal.questions:
            run.write(Asked(time.time(), scope.id, _with_reason_for_repeat(scope, question)))
        raise scope.pause([question.id])


def question_id(*parts: object) -> str:
    return "q-" + blake2b(repr(parts).encode(), digest_size=7).hexdigest()


def prepare(scope: Scope, request: InterruptRequest) -> Posed:
    if not isinstance(request.prompt, str):
        raise UsageError(f"A question's prompt must be text, not {type(request.prompt).__name__}.")
    codec = _answer_codec(request)
    try:
        shown = canonical([request.prompt, request.payload])
    except InvalidValue as error:
        raise InvalidValue(f"The question {request.prompt!r} cannot be stored: {error}.") from None
    schema = None if codec is ANY else schema_of(codec)
    if schema is not None and request.choices is not None:
        # A type's own schema sorts them, and they are offered in the order of this list.
        schema = schema | {"enum": list(dict.fromkeys(request.choices))}
    question = Question(
        id=question_id(scope.next_key("ask", "", shown)),
        prompt=request.prompt,
        payload=displayable(request.payload),
        schema=schema,
    )
    return Posed(question, lambda answer: codec.load(answer, "The answer"))


def _answer_codec(request: InterruptRequest) -> Codec:
    if request.choices is None:
        return ANY if request.expect is Any else Codec(request.expect, owner="The answer")
    if isinstance(request.choices, str) or not request.choices or request.expect is not Any:
        raise UsageError("`choices` needs a list of one or more answers, and replaces `expect`.")
    return Codec(Literal[tuple(request.choices)], owner="The answer")


def _with_reason_for_repeat(scope: Scope, question: Question) -> Question:
    """Tell a person why a question that they have just answered is back."""
    run = scope.frame.run
    for earlier in run.fresh_answers.values():
        if (earlier.scope, earlier.question.prompt) == (scope.id, question.prompt):
            note = (
                "This is asked again because its payload changed after it was answered. "
                "To keep a payload the same across a resume, compute it in a step."
            )
            return msgspec.structs.replace(question, note=note)
    return question
