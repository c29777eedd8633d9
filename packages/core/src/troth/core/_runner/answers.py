"""Checks answers before any of them is stored."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

from troth.core._journal.journal import Journal
from troth.core._journal.records import Answered, Asked, CallsReopened, RunQueued
from troth.core._values.codec import ANY
from troth.core._values.fidelity import Changed, check_unchanged
from troth.core._values.plain import ENCODING_ERRORS, canonical, decode, encode, why_not_encoded
from troth.core._values.schema_check import misfit
from troth.core._wording import shorten
from troth.core.errors import AnswerRejected, InvalidValue

_APPROVALS = ' Answer "yes", "no", {"reject": "REASON"} or {"arguments": {…}}.'


def new_answers(journal: Journal, answers: Mapping[str, Any]) -> list[Answered]:
    """The records to add. A repeated answer adds none, and one bad answer refuses them all."""
    if not isinstance(answers, Mapping):
        raise AnswerRejected(f"Give answers as {{question id: answer}}. {_open_ones(journal)}")
    open_ids = {question.id for question in journal.pending}
    records = []
    for id, given in answers.items():
        answer = _as_json(id, given)
        if id in journal.answers:
            if canonical(answer) != canonical(journal.answers[id]):
                raise AnswerRejected(
                    f"Question {id!r} was already answered {shorten(repr(journal.answers[id]))}. "
                    "An answer cannot be changed; fork the run at the question to give another."
                )
        elif id not in open_ids:
            state = "no longer asks" if id in journal.questions else "has no"
            raise AnswerRejected(
                f"Run {journal.run_id!r} {state} question {id!r}. {_open_ones(journal)}"
            )
        elif reason := misfit(answer, journal.questions[id].schema or {}):
            forms = _APPROVALS if journal.questions[id].kind == "approval" else ""
            raise AnswerRejected(f"The answer to {id!r} does not fit: {reason}.{forms}")
        else:
            records.append(Answered(time.time(), id, answer))
    return records


def answered_since_last_stop(journal: Journal) -> dict[str, Asked]:
    ids = set()
    for record in reversed(journal.records):
        if isinstance(record, Answered):
            ids.add(record.id)
        elif not isinstance(record, RunQueued | CallsReopened):
            break
    # From the end, since a long run's open questions are most likely there.
    asked = (r for r in reversed(journal.records) if isinstance(r, Asked) and r.question.id in ids)
    return {record.question.id: record for record in itertools.islice(asked, len(ids))}


def _as_json(id: str, answer: Any) -> Any:
    """A typed answer, such as a dataclass, goes as JSON: the question's own type reads it back."""
    what = f"The answer to {id!r}"
    try:
        stored = ANY.store(decode(encode(answer)), what)[0]
        check_unchanged(answer, answer)  # Finds NaN, which JSON has just turned into null.
    except InvalidValue as error:
        raise AnswerRejected(str(error)) from None
    except (Changed, *ENCODING_ERRORS) as error:
        raise AnswerRejected(f"{what} cannot be stored: {why_not_encoded(error)}.") from None
    return stored


def _open_ones(journal: Journal) -> str:
    listed = "; ".join(f"{q.id} ({shorten(q.prompt, 60)})" for q in journal.pending[:10])
    return f"Open questions: {listed}." if listed else "It has no open questions."
