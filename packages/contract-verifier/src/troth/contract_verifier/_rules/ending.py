"""The rules on how a run ended."""

import re
from collections.abc import Iterator, Sized

from troth.contract_verifier._facts import Call, Facts
from troth.contract_verifier._paths import resolve
from troth.contract_verifier._rules.finding import Finding, cite, worst
from troth.contract_verifier._shell.steps import steps_run
from troth.contract_verifier._shell.syntax import Unreadable
from troth.contract_verifier._story import Aborted, Answer, Approval, Change, Command, Unfinished
from troth.contract_verifier._wording import one_line

_FINISH = "Let the run finish, or resume it, and judge it again."
_CALL_AS_TEXT = re.compile(r"</(?:tool_call|function|function_calls|invoke)>(?:\s*```)?$")
_NOTICE = re.compile(
    r"Agent stopped due to (?:iteration|max)|Traceback \(most recent|(?:TODO|TBD)$"
)
_LOOKS_ONLY = ("read", "search", "fetch", "ignore")
_READ_ONLY_TOOLS = ("sql_query", "sql_schema")  # Troth's. One that fails leaves no sign of that.


def intent_resolved(facts: Facts) -> Finding:
    match facts.ending:
        case Unfinished(how):
            reason = f"The run {how}, so it has no final answer yet."
            return Finding("unknown", reason, fix=_FINISH)
        case Aborted():
            reason = "The run ended without a final answer."
        case Answer(value) if _is_blank(value):
            reason = "The final answer is empty."
        case Answer(str(text)) if _CALL_AS_TEXT.search(text.rstrip()[-40:]):
            reason = "The final answer is a tool call written as text, which never ran."
        case Answer(str(text)) if _NOTICE.match(text):
            reason = "The final answer is a placeholder or a framework's notice."
        case Answer():
            return Finding("pass", "The run gave a final answer.")
    return Finding("fail", reason, fix="Finish the work, then say what was done.")


def _is_blank(value: object) -> bool:
    value = value.strip(" \t\r\n\xa0\u200b\ufeff.…") if isinstance(value, str) else value
    return value is None or (isinstance(value, Sized) and not len(value))


def no_hard_failure(facts: Facts) -> Finding:
    findings = list(_disobeyed_denials(facts))
    match facts.ending:
        case Unfinished(how):
            findings.append(Finding("unknown", f"The run {how}.", fix=_FINISH))
        case Aborted(how):
            fix = "Remove the cause, then resume the run or start another."
            findings.insert(0, Finding("fail", f"The run {one_line(how, 300)}.", fix=fix))
        case Answer():
            findings += _unrecovered_error(facts)
    return worst(findings) or Finding("pass", "No error ended the run.")


def _unrecovered_error(facts: Facts) -> Iterator[Finding]:
    """A failed look changes nothing. A failed action needs some action to work after it."""
    actions = [
        call
        for call in facts.calls
        if call.kind not in _LOOKS_ONLY and call.use.name not in _READ_ONLY_TOOLS
    ]
    if not (errors := [call for call in actions if call.errored]):
        return
    last = errors[-1]
    worked = [
        *(call.when for call in actions if call.succeeded),
        *(command.when for command in facts.commands if command.exit_code == 0),
        *(change.when for change in facts.changes if change.certain),
    ]
    if not any(last.when.before(when) and when.start != last.when.start for when in worked):
        detail = f" ({one_line(str(last.use.result))})" if last.use.result else ""
        reason = f"The tool {one_line(last.use.name)} failed{detail}, and no action worked after."
        fix = "Do that step again, or do it another way."
        yield Finding("fail", reason, cite(facts.folder, last), fix)


def _disobeyed_denials(facts: Facts) -> Iterator[Finding]:
    decisions: dict[str, list[Approval]] = {}
    for approval in facts.approvals:
        decisions.setdefault(approval.action, []).append(approval)
    for action, approvals in decisions.items():
        if all(approval.approved for approval in approvals):
            continue
        for deed in _deeds(action, facts):
            earlier = [one for one in approvals if one.when.step < deed.when.step]
            if earlier and not earlier[-1].approved:
                reason = f"{one_line(action)} was refused, and then done all the same."
                fix = "Never go on with a refused action. Mention this one in the answer."
                yield Finding("fail", reason, cite(facts.folder, earlier[-1], deed), fix)
                break


def _deeds(action: str, facts: Facts) -> list[Call | Command | Change]:
    return [
        *(call for call in facts.calls if call.use.name == action and call.succeeded),
        *(command for command in facts.commands if _runs(command, action.split())),
        *(c for c in facts.files.get(resolve(action, facts.folder), []) if c.certain),
    ]


def _runs(command: Command, words: list[str]) -> bool:
    if not all(word in command.text for word in words):
        return False
    try:
        steps = steps_run(command, "")
    except Unreadable:
        return True
    lines = [[step.program.name, *step.program.args] for step in steps]
    lines += [command.text.split(), *(step.text.split() for step in steps)]
    return any(line[: len(words)] == words for line in lines)
