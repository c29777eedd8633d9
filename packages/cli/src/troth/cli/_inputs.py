"""Reads what people type: a run's input, and answers."""

import codecs
import json
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

from troth.cli._terminal import BadInput
from troth.core.errors import InvalidValue
from troth.core.journal import Question
from troth.core.kernel import Workflow

PLACEHOLDER = "ANSWER"
_MAX_INPUT_BYTES = 64 * 1024 * 1024
_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_JSON_TYPES: dict[type, list[str]] = {
    str: ["string"],
    int: ["integer", "number"],
    float: ["number"],
    bool: ["boolean"],
    list: ["array"],
    dict: ["object"],
    type(None): ["null"],
}


def read_text(file: BinaryIO) -> str:
    data, name = file.read(_MAX_INPUT_BYTES + 1), getattr(file, "name", "The input")
    if len(data) > _MAX_INPUT_BYTES:
        raise BadInput(f"{name} is over {_MAX_INPUT_BYTES:,} bytes. Pass its path as the input.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not text at byte {error.start}. Save it as UTF-8.") from None
    if "\0" in text:
        raise BadInput(f"{name} is not text: it holds NUL bytes. Save it as UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    # Blank lines go, and the first line keeps its indent.
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def parse_input(workflow: Workflow, text: str | None) -> Any:
    """JSON if the workflow takes that: `42` is a number for one, and a prompt for another."""
    if text is None:
        if workflow.converses:
            raise BadInput("An agent needs a prompt. Add it as INPUT, or with --input-file.")
        return None
    try:
        return workflow.input.load(_json(text), "The input")
    except InvalidValue as error:
        fault = str(error)
    except ValueError as error:
        fault = f"The input is not valid JSON: {error}."
        is_untyped = text.lstrip().startswith(("{", "[")) and _takes(workflow, 0)
        if is_untyped or (text.lstrip().startswith("{") and _takes(workflow, {"any key": 0})):
            # Untyped, so nothing else would notice that this was meant as JSON.
            raise BadInput(f"{fault} To pass it as text, write it as a JSON string.") from None
    if not _takes(workflow, text):
        raise BadInput(fault)
    return workflow.input.load(text, "The input")


def parse_answers(pairs: Iterable[str], questions: Mapping[str, Question]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for pair in pairs:
        id, equals, text = pair.partition("=")
        if not equals:
            raise BadInput("Write --answer ID=ANSWER. `troth show` lists the open questions' ids.")
        if text == PLACEHOLDER:
            raise BadInput(f"Replace {PLACEHOLDER} with your answer to {id}. Nothing was stored.")
        answer = parse_answer(questions.get(id.strip()), text)
        if answers.setdefault(id.strip(), answer) != answer:
            raise BadInput(f"Question {id!r} is given two answers. Give one.")
    return answers


def parse_answer(question: Question | None, text: str) -> Any:
    schema = (question and question.schema) or {}
    word = text.strip().lower()
    if schema.get("type") == "string" and "enum" not in schema:
        return text
    if schema.get("type") == "boolean" and word in _YES_OR_NO:
        return _YES_OR_NO[word]
    if text in (choices := choices_of(schema)):
        return text
    if len(alike := [choice for choice in choices if choice.lower() == word]) == 1:
        return alike[0]
    if word in _YES_OR_NO and {"yes", "no"} <= set(choices):
        return "yes" if _YES_OR_NO[word] else "no"
    try:
        value = _json(text)
    except ValueError:
        return text
    kinds = {option.get("type") for option in schema.get("anyOf", ())}
    takes_it = not kinds.isdisjoint([None, *_JSON_TYPES[type(value)]])
    return text if "string" in kinds and not takes_it else value


def choices_of(schema: Mapping[str, Any]) -> list[str]:
    options = [schema, *schema.get("anyOf", ())]
    return [c for option in options for c in option.get("enum", ()) if isinstance(c, str)]


def _takes(workflow: Workflow, value: Any) -> bool:
    try:
        workflow.input.load(value, "The input")
    except InvalidValue:
        return False
    return True


def _json(text: str) -> Any:
    def refuse(name: str) -> Any:
        raise ValueError(f"{name} is no JSON value")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
