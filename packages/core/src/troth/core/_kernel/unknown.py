"""What to do about a call that a crash cut off, when it may have had its effect."""

from typing import Any

import msgspec

from troth.core._journal.failures import failure_of
from troth.core._journal.journal import Call
from troth.core._journal.records import Failure, Question
from troth.core._kernel.asks import Posed, question_id
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import Scope
from troth.core._values.codec import Codec
from troth.core._values.schema import Schema, object_with, schema_of
from troth.core.errors import InvalidValue, OutcomeUnknown


class Supplied(msgspec.Struct, frozen=True):
    output: Any


def ask_outcome(scope: Scope, spec: CallSpec, call: Call) -> Supplied | Failure | None:
    """The operator's ruling, where None means to run the call again. Raises `Paused` for one."""

    def read(answer: Any) -> Supplied | Failure | None:
        if answer == "retry":
            return None
        if answer == "fail":
            reason = f"A crash cut off {spec}, and its outcome is unknown."
            return failure_of(OutcomeUnknown(reason))
        if "result" in answer:
            return Supplied(spec.output.store(answer["result"], "The supplied result")[0])
        try:
            return msgspec.convert(answer["failure"], Failure)
        except msgspec.ValidationError as error:
            raise InvalidValue(f"The supplied failure is malformed: {error}.") from None

    question = Question(
        id=question_id(call.key, call.entries),
        kind="outcome_unknown",
        prompt=(
            f"Outcome unknown: {spec} was cut off, and may or may not have had its effect. "
            'Answer "retry" to run it again, {"result": …} to supply what it returned, or "fail".'
        ),
        payload={
            "key": call.key,
            "name": call.name,
            "input": call.input,
            "idempotency_key": f"{scope.frame.run.token}-{call.key}",
        },
        schema=_answer_schema(spec),
    )
    ruling: Supplied | Failure | None = Posed(question, read).resolve(scope)
    return ruling


def _answer_schema(spec: CallSpec) -> Schema:
    result = schema_of(spec.output) if isinstance(spec.output, Codec) else {}
    definitions = {"$defs": result.pop("$defs")} if "$defs" in result else {}
    options = [
        {"enum": ["retry", "fail"]},
        object_with("result", result),
        object_with("failure", {}),
    ]
    return {"anyOf": options, **definitions}
