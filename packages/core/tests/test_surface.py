"""The public names, their stability markers, and what importing and logging do."""

import importlib
import inspect
import logging
import subprocess
import sys

import pytest
import structlog

from troth.core import Agent, beta, deprecated, stable
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

EXPORTS = {
    "troth.core": """END START Agent AgentGraph Budget ContextMode InterruptRequest
        MergePolicy Middleware Parking Result Retry Runner Tool
        ToolRequest ask beta cache_step compose current deprecated now
        parallel retry sleep stable step tool uuid workflow""",
    "troth.core.errors": """AnswerRejected DefinitionError Diverged FormatTooNew GaveUp
        InvalidValue LimitReached MemberFailed MergeConflict ModelError OutcomeUnknown OwnershipLost
        ReadOnlyState RunBusy RunExists RunNotFound Stalled StoreClosed StoreDamaged
        StoreError StoreFull TimedOut TrothError UsageError""",
    "troth.core.evidence": """Artifact Citation CommandRun Evidence Fetched FileChanged
        FileDifference FileRead FolderScanned Passage Retrieved attach find_citations""",
    "troth.core.journal": """Answered Asked Call CallFailed CallFinished CallStarted
        CallSuspended CallsReopened ContentStored DivergenceAccepted
        EvidenceAttached Failure Journal Question Record RunQueued RunResumed
        RunStarted RunStopped Standing Status Stop TextDelta ValueRecorded masked_copy
        recorded_request""",
    "troth.core.kernel": """CallSpec Codec JsonShape RunContext SharedValues Workflow call
        fail_until_retried held_back record_value run_generator tool_chain with_approval""",
    "troth.core.diagnostics": """check_count check_seconds choices_hint displayable located log
        missing_extra told_to_a_model user_frames""",
    "troth.core.loading": "is_document load_module load_object",
    "troth.core.sync": "block_on blocking blocking_iterator sync_view",
    "troth.core.models": """AssistantMessage Embedder Embeddings Image Message Model ModelRequest
        Native OnDelta Price Purpose Reply ToolCall ToolResult ToolSchema Usage
        UserMessage last_messages""",
    "troth.core.scheduling": "Progress RunQueue Tail due_at has_result",
    "troth.core.stores": """Channel CopyReport Lease MemoryStore RunInfo SQLiteStore Store
        StoredValue copy_runs enter_wal open_store prune_runs run_pages""",
    "troth.core.teams": """CostLine Costs Plan PlanAndExecute Subtask Team TeamAgent TeamResult
        Turn""",
    "troth.core.testing": """CrashReport ScriptedModel StoreConformance check_crashes""",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_are_pinned_and_marked(name):
    module = importlib.import_module(name)
    assert module.__all__ == EXPORTS[name].split()
    values = [getattr(module, export) for export in module.__all__]
    defined = [value for value in values if inspect.isclass(value) or inspect.isfunction(value)]
    assert [value for value in defined if "__stability__" not in vars(value)] == []


def test_markers_leave_their_target_as_it_is():
    def function(): ...

    assert (stable(function) is function, function.__stability__) == (True, "stable")
    assert (beta(function) is function, function.__stability__) == (True, "beta")


async def test_deprecated_things_work_and_warn_their_caller():
    mark = deprecated("0.2", "new()")

    @mark
    def old():
        return 1

    @mark
    async def older():
        return 2

    @mark
    class Old:
        n = 3

    with pytest.warns(DeprecationWarning, match=r"since 0\.2; use new\(\)") as caught:
        values = [old(), await older(), Old().n]
    assert (values, [warning.filename for warning in caught]) == ([1, 2, 3], [__file__] * 3)


def run_a_failing_tool():
    def leak(text: str) -> str:
        raise ValueError(text)

    model = ScriptedModel([ToolCall("leak", {"text": "private"}), "private"])
    Agent(model, tools=[leak]).run_sync("private")


def test_logs_reach_standard_logging_without_prompts_or_arguments(caplog):
    with caplog.at_level(logging.INFO, "troth"):
        run_a_failing_tool()
    assert "call_failed" in caplog.text
    assert "private" not in caplog.text


def test_logs_reach_a_configured_structlog():
    structlog.configure(processors=[capture := structlog.testing.LogCapture()])
    try:
        run_a_failing_tool()
    finally:
        structlog.reset_defaults()
    assert [e["event"] for e in capture.entries] == ["run_started", "call_failed", "run_stopped"]


def test_a_plain_program_prints_nothing_and_loads_nothing_heavy(unmeasured):
    program = (
        "import sys, threading, troth.core as core\n"
        "assert threading.active_count() == 1\n"
        "heavy = {'anyio', 'attrs', 'docstring_parser', 'pydantic', 'sqlite3', 'structlog'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)\n"
        "assert core.Runner().run_sync(core.step(lambda: 1 / 0)).status == 'failed'"
    )
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
