"""Shows open questions, and asks them on a terminal."""

import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from troth.cli._inputs import choices_of, parse_answer
from troth.cli._terminal import as_text, brief, printable, tell
from troth.core import Runner
from troth.core.errors import AnswerRejected
from troth.core.journal import Question


def question_lines(question: Question) -> str:
    """The payload is never cut: an answer is given to all of it."""
    parts = [question.note] if question.note else []
    if question.agent not in (None, "agent"):
        parts.append(f"Asked by {question.agent}.")
    if question.payload is not None:
        parts.append(as_text(question.payload))
    if question.kind == "approval":
        parts.append('Answer: yes, no, {"reject": "REASON"} or {"arguments": {…}}')
    elif question.schema and question.kind == "question":
        parts.append(f"Answer: {_forms(question.schema)}")
    details = [textwrap.indent(part, "    ") for part in parts]
    return printable("\n".join([f"{question.id}  {question.prompt}", *details]))


def _forms(schema: Mapping[str, Any]) -> str:
    """Beside words to choose from, a question may take objects, as a plan's takes an edit."""
    if schema.get("type") == "boolean":
        return "yes or no"
    if not (choices := choices_of(schema)):
        return brief(schema, 400)
    shapes = [option["properties"] for option in schema.get("anyOf", ()) if "properties" in option]
    objects = ["{" + ", ".join(f'"{name}": …' for name in shape) + "}" for shape in shapes]
    return " or ".join([*choices, *objects])


def ask_on_terminal(
    runner: Runner,
    run_id: str,
    question: Question,
    store_answer: Callable[[str, Mapping[str, Any]], None] | None = None,
) -> bool:
    """Store the person's answer. Gives False if they left the question open."""
    store_answer = store_answer or runner.answer_sync
    tell()
    tell(question_lines(question), bold=True)
    while True:
        try:
            print("> ", end="", file=sys.stderr, flush=True)
            text = input()
        except (EOFError, KeyboardInterrupt):
            tell()
            return False
        if not text.strip():
            tell("Type an answer, or press Ctrl-D to leave the run paused.")
            continue
        try:
            store_answer(run_id, {question.id: parse_answer(question, text.strip())})
        except AnswerRejected as error:
            tell(str(error), fg="red")
            if question not in runner.journal_sync(run_id).pending:
                return True  # Someone else has answered it meanwhile.
        else:
            return True
