"""What is said in place of an answer, to clients that know nothing of pauses."""

import json
import re

from troth.serve._service import shapes

_MARK = re.compile(r"\[paused run (run_[0-9a-f]{24})\]\s*\Z")
_LONGEST_PAYLOAD = 1000


def pause_notice(run: shapes.Run, where: str) -> str:
    asked = "\n".join(f"- {question_line(question)}" for question in run.pending)
    return f"This waits for a person's answer.\n\n{asked}\n\n{where} [paused run {run.id}]"


def run_named_in(notice: str) -> str | None:
    found = _MARK.search(notice[-200:])
    return found and found[1]


def question_line(question: shapes.Question) -> str:
    if question.payload is None:
        return question.prompt
    payload = json.dumps(question.payload, ensure_ascii=False)
    cut = payload if len(payload) <= _LONGEST_PAYLOAD else payload[:_LONGEST_PAYLOAD] + "…"
    return f"{question.prompt} {cut}"


def failure_notice(run: shapes.Run) -> str:
    cause = f" {run.error.type}: {run.error.message}" if run.error else ""
    return f"Run {run.id} stopped with the status {run.status}.{cause}"
