"""A journal, put as clients see it."""

import json
from datetime import UTC, datetime
from typing import Any

import msgspec

from troth.core import beta
from troth.core.journal import Asked, Failure, Journal, Status, masked_copy
from troth.serve._service import shapes

_LONGEST_LISTED = 8 * 1024
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


def run_view(journal: Journal, status: Status, output: Any) -> shapes.Run:
    stopped = journal.stopped
    return shapes.Run(
        id=journal.run_id,
        workflow=journal.workflow,
        status=status,
        created_at=moment(journal.started.at),
        updated_at=moment(journal.records[-1].at),
        conversation=journal.started.conversation,
        input=journal.started.input,
        output=output,
        text=text_of(journal, output) if status == "done" else None,
        error=error_view(stopped.failure if stopped else None),
        pending=open_questions(journal) if status == "paused" else [],
        usage=usage_view(journal),
        seconds=round(journal.seconds, 6),
        wake_at=wake_at(journal),
    )


def open_questions(journal: Journal) -> list[shapes.Question]:
    asked = {record.question.id: record for record in journal.records if isinstance(record, Asked)}
    return [question_view(journal, asked[question.id]) for question in journal.pending]


def question_view(journal: Journal, asked: Asked) -> shapes.Question:
    """The payload is never masked or cut: an answer is given to all of it."""
    question = asked.question
    return shapes.Question(
        **{name: getattr(question, name) for name in question.__struct_fields__},
        run_id=journal.run_id,
        conversation=journal.started.conversation,
        asked_at=moment(asked.at),
    )


def usage_view(journal: Journal) -> shapes.Usage:
    usage = journal.usage
    return shapes.Usage(usage.requests, usage.input_tokens, usage.output_tokens, usage.cost)


def error_view(failure: Failure | None) -> shapes.RunError | None:
    if failure is None:
        return None
    return shapes.RunError(failure.type_name, masked_copy(failure.message))


def wake_at(journal: Journal) -> datetime | None:
    return None if journal.wake_at is None else moment(min(journal.wake_at, _LAST_DAY))


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@beta
def answer_text(output: Any, *, is_state: bool = False) -> str:
    """What a run's output, given as JSON data, comes to in a chat.

    That is a team's answer with its caveats, a graph state's `output` or last message, or JSON.

    >>> answer_text({"input": "Hi", "output": "Hello."}, is_state=True)
    'Hello.'
    """
    match output:
        case {"type": "troth.team_result", "answer": answer, "caveats": list(caveats)}:
            return "\n\n".join([_as_text(answer), *(f"[{caveat}]" for caveat in caveats)])
        case {"output": answer} if is_state:
            return _as_text(answer)
        case {"messages": [*_, {"role": _, "text": str(text)}]} if is_state:
            return text
    return _as_text(output)


def text_of(journal: Journal, output: Any) -> str:
    return answer_text(output, is_state=any(call.kind == "node" for call in journal.top_calls))


def input_text(input: Any) -> str:
    match input:
        case [*_, {"role": "user", "text": str(text)}] | {"role": "user", "text": str(text)}:
            return text
    return _as_text(input)


def abridged(run: shapes.Run) -> shapes.Run:
    """For a list, which would otherwise grow with every picture and document in its runs."""
    cut = {
        name: input_text(value)[:_LONGEST_LISTED] + "…"
        for name in ("input", "output", "text")
        if len(msgspec.json.encode(value := getattr(run, name))) > _LONGEST_LISTED
    }
    return msgspec.structs.replace(run, **cut)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
