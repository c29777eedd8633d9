"""Claude Code's Stop hook: hands a BLOCKED verdict back to the agent."""

import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from troth.contract_verifier._adapters.claude_transcript import Transcript, read_transcript
from troth.contract_verifier._contracts.contract import ExecutionContract, require_contract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._judge import judge
from troth.contract_verifier._objection import objection, require_max_blocks
from troth.contract_verifier._reading.reader import gather_facts
from troth.contract_verifier._story import Answer, Story, Unfinished
from troth.contract_verifier._verdict import Verdict

_WAITS = (0.05, 0.15, 0.3, 0.5)  # Seconds, for a transcript that lags behind the session.
_EXPECTED = "Expected the JSON that Claude Code gives a Stop or SubagentStop hook on stdin"


class _Stop(msgspec.Struct, frozen=True):
    transcript_path: str
    hook_event_name: str = "Stop"
    stop_hook_active: bool = False
    last_assistant_message: str | None = None
    agent_transcript_path: str | None = None
    agent_type: str | None = None


def stop_decision(
    hook_input: bytes, contract: ExecutionContract, max_blocks: int
) -> dict[str, Any] | None:
    """The JSON to print: a block, or a note for the user. None lets the agent stop in silence.

    Raises:
        VerifierError: The input, or the transcript that it names, cannot be read.
    """
    require_contract(contract)
    require_max_blocks(max_blocks)
    stop = _stop_in(hook_input)
    if stop.hook_event_name == "SubagentStop" and stop.agent_type == "":
        return None  # Claude Code's own errands are not the user's work.
    transcript, is_current = _settled(stop)
    verdict = _verdict_on_turn(transcript, contract)
    if verdict is None or verdict.outcome == "VERIFIED":
        return None
    # Without a count that can be trusted, another block might be followed by blocks for ever.
    lost_count = stop.stop_hook_active and not (transcript.blocks and is_current)
    blocks_left = 0 if lost_count else max_blocks - transcript.blocks
    if reason := objection(verdict, transcript.objections, blocks_left):
        return {"decision": "block", "reason": reason}
    return {"systemMessage": _note(verdict)}


def _stop_in(hook_input: bytes) -> _Stop:
    try:
        stop = msgspec.json.decode(hook_input.removeprefix(b"\xef\xbb\xbf"), type=_Stop)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise VerifierError(f"{_EXPECTED}. {error}.") from None
    if stop.hook_event_name not in ("Stop", "SubagentStop"):
        raise VerifierError(
            f"{_EXPECTED}; got {stop.hook_event_name!r:.60}. Move the hook in settings.json."
        )
    if stop.hook_event_name == "SubagentStop" and not stop.agent_transcript_path:
        raise VerifierError(f"{_EXPECTED}. It has no agent_transcript_path: update Claude Code.")
    return stop


def _settled(stop: _Stop) -> tuple[Transcript, bool]:
    """The transcript, ending in the agent's answer, and whether the file had got that far."""
    of_subagent = stop.hook_event_name == "SubagentStop" and stop.agent_transcript_path
    path = Path(of_subagent or stop.transcript_path).expanduser()
    answer = (stop.last_assistant_message or "").strip()
    for wait in (0, *_WAITS):
        time.sleep(wait)
        transcript = read_transcript(path)
        if _ends_with(transcript.session, answer):
            return transcript, True
    if answer:
        session, turn = (
            replace(story, ending=Answer(answer)) for story in (transcript.session, transcript.turn)
        )
        transcript = replace(transcript, session=session, turn=turn)
    return transcript, False


def _ends_with(story: Story, answer: str) -> bool:
    if isinstance(story.ending, Answer):
        return not answer or answer.endswith(str(story.ending.value).strip())
    return not isinstance(story.ending, Unfinished)


def _verdict_on_turn(transcript: Transcript, contract: ExecutionContract) -> Verdict | None:
    """Earlier turns count as evidence, but their faults are not held against this one.

    None for a turn that only talked or looked, under a contract that is about changing files.
    """
    facts = gather_facts(transcript.turn, contract)
    roles = {facts.role(c) for c in facts.changes if not c.unlikely} - {"scratch"}
    checks_held = all(check.result == "passed" or check.selection.dry for check in facts.checks)
    if contract.profile in ("code_change", "file_task") and not roles and checks_held:
        return None
    excused = {rule.id for rule in judge(transcript.turn, contract).rules if rule.status == "pass"}
    if not roles and not checks_held:
        excused.add("files_changed")  # The request may have been only to run the tests.
    if roles == {"docs"} and checks_held and not contract.checks:
        excused.add("checks_pass")
    verdict = judge(transcript.session, contract)
    rules = [r for r in verdict.rules if r.status == "pass" or r.id not in excused]
    return Verdict(verdict.source, tuple(rules))


def _note(verdict: Verdict) -> str:
    head = {
        "BLOCKED": "troth-verify gave up: the agent has stopped, and its work is still BLOCKED.",
        "PARTIAL": "troth-verify: PARTIAL. The record does not settle every rule.",
    }[verdict.outcome]
    faults = [f"- {rule.id}: {rule.reason}" for rule in verdict.rules if rule.status != "pass"]
    return "\n".join([head, *faults])
