"""From what a target returned to the value that is scored."""

import inspect
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from troth.core import Result
from troth.core.diagnostics import choices_hint, displayable
from troth.core.journal import Journal
from troth.core.teams import TeamResult
from troth.evals._errors import EvalError
from troth.evals._sample import quoted

_REPR = re.compile(r"<[\w .<>-]{1,300} at 0x[0-9a-fA-F]+>")


def output_of(returned: Any) -> Any:
    """Refuses what would be scored by its `repr`, as every check for an absence would pass that."""
    if isinstance(returned, Result):
        if returned.status != "done":
            raise returned.error or EvalError(f"The run ended as {returned.status!r}.")
        return returned.output
    kind: Any = type(returned)
    if inspect.isawaitable(returned):
        getattr(returned, "close", bool)()
        raise EvalError(f"The output is a {kind.__name__} that was never awaited. Await it.")
    if isinstance(returned, Iterator | AsyncIterator):
        raise EvalError(f"The output is an unread {kind.__name__}. Make it text or a list.")
    if isinstance(returned, bytes | bytearray):
        return returned.decode(errors="backslashreplace")
    is_bare = (kind.__str__, kind.__repr__) == (object.__str__, object.__repr__)
    if is_bare and isinstance(displayable(returned), str):
        raise EvalError(
            f"The output is an object of type {kind.__name__}, with no text. Return text or data."
        )
    return returned


def recorded_output(journal: Journal) -> Any:
    stopped = journal.stopped
    if stopped is not None and stopped.output_omitted:
        raise EvalError(
            f"The output of run {journal.run_id!r} is too large to be in its journal. Get it from "
            "`runner.resume`, and give it as the case's `output`, or with a target as `expected`."
        )
    return stopped.output if stopped is not None else None


def selected(output: Any, select: Any) -> Any:
    """The part of an output that is scored: a team's answer, and in it what `select` picks."""
    if isinstance(output, TeamResult):
        output = output.answer
    elif isinstance(output, dict) and output.get("type") == "troth.team_result":
        output = output.get("answer")
    if select is None or output is None:
        return _last_reply(output)
    if callable(select):
        return output_of(select(output))
    for key in select.split("."):
        output = _part(output, key)
    return output


def _last_reply(output: Any) -> Any:
    """A state that is only a chat holds the question too, which must not count as the answer."""
    if not (isinstance(output, Mapping) and output.keys() == {"messages"}):
        return output
    match displayable(output["messages"]):
        case [*_, {"text": str(text)}] | [*_, {"content": str(text)}]:
            return text
    return output


def check_has_content(shown: Any) -> None:
    """Of JSON in which whatever had no JSON form has become its `repr`."""
    if isinstance(shown, str) and _REPR.fullmatch(shown):
        raise EvalError(f"The output holds {shown:.80}, and not its content. Return text or data.")
    if isinstance(shown, dict | list):
        for part in shown.values() if isinstance(shown, dict) else shown:
            check_has_content(part)


def _part(whole: Any, key: str) -> Any:
    if isinstance(whole, list | tuple) and key.removeprefix("-").isdecimal():
        if -len(whole) <= int(key) < len(whole):
            return whole[int(key)]
        raise EvalError(f"`select` asks for item {key} of a list of {len(whole)}.")
    fields = whole if isinstance(whole, Mapping) else displayable(whole)
    if not isinstance(fields, Mapping):
        raise EvalError(f"`select` asks for {key!r} of {quoted(whole)}, which has no keys.")
    if key not in fields:
        hint = choices_hint(key, map(str, fields))
        raise EvalError(f"`select` asks for {key!r}, which the output lacks. {hint}")
    return fields[key] if fields is whole else getattr(whole, key, fields[key])
