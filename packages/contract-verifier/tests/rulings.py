"""Scripted stories, told through the Harness or a journal, and how one rule judges each.

A step is as `told` takes it: a method of `Run` without `record_`, its argument and its options.
"""

import re
import tempfile
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract, Harness, verify
from troth.core import Runner, step
from troth.core.evidence import (
    CommandRun,
    FileChanged,
    FileDifference,
    FileRead,
    FolderScanned,
    attach,
)

FOLDER = "/app"


def rulings(*rows):
    """Each row is the start of what `ruling` should give, and a story."""
    return pytest.mark.parametrize(("expected", "story"), rows, ids=range(len(rows)))


def ruling(rule_id, *story):
    """Such as `fail 2 3: The reason. Fix: The fix.` The numbers are the steps that it cites."""
    rule = rule_of(rule_id, *story)
    assert rule.reason
    assert bool(rule.fix) == (rule.status != "pass")
    assert "None" not in " ".join([rule.reason, rule.fix, *rule.evidence])
    cited = (re.match(r"(?:step |the )?([\w ]+?)(?: \(|:)", line)[1] for line in rule.evidence)
    return f"{' '.join([rule.status, *cited])}: {rule.reason}" + f" Fix: {rule.fix}" * bool(
        rule.fix
    )


def rule_of(rule_id, *story):
    return next(rule for rule in verdict_on(*story).rules if rule.id == rule_id)


def verdict_on(*story):
    options = {"profile": "code_change", "answer": "Done."}
    for method, _, more in story:
        options |= more if method == "given" else {}
    steps = [one for one in story if one[0] != "given"]
    answer, files = options.pop("answer"), options.pop("files", None)
    error = options.pop("error", None)
    contract = ExecutionContract(goal="Do it", **options)
    if any(method == "attach" for method, _, _ in steps):
        return verify(_journal_of(steps, answer), contract)
    with tempfile.TemporaryDirectory() as top:
        workspace = None if files is None else _written(Path(top, "project"), files)
        harness = Harness("tests", artifact_dir=top)
        run = harness.start_run(contract, workspace=workspace)
        _record(run, steps, workspace)
        if not (error or UNFINISHED in steps or GAP in steps):
            return run.judge(answer)
        if UNFINISHED not in steps:
            harness.finish_run_sync(run, answer, error=error)
        run.path.write_text(re.sub(".*unreadable.*", "?", run.path.read_text()))
        return verify(run.path, contract)


def _record(run, steps, workspace):
    marks = []
    for method, subject, options in steps:
        options = dict(options)
        if options.pop("began_earlier", False):
            options["started"] = marks.pop()
        if workspace and options.get("cwd") == FOLDER:
            del options["cwd"]
        if method == "mark":
            marks.append(run.mark())
        elif method == "disk":
            _written(workspace, options)
        elif method == "probe_file":
            run.probe_file(subject, **options)
        elif method != "unfinished":
            getattr(run, f"record_{method}")(subject, **options)


def _written(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)
    return folder


def _journal_of(steps, answer):
    @step
    async def act(number: int, old: str | None, new: str | None) -> None:
        for fact in _facts_of(*steps[number]):
            attach(fact)

    async def work() -> object:
        for number, (_, _, options) in enumerate(steps):
            await act(number, options.get("old"), options.get("new"))
        return answer

    with Runner() as runner:
        return runner.journal_sync(runner.run_sync(work).run_id)


def _facts_of(method, subject, options):
    match method:
        case "file_read":
            return [FileRead(subject)]
        case "file_changed":
            return [FileChanged(subject, options.get("change", "modify"))]
        case "command":
            return [CommandRun(subject, options["exit_code"], options["output"], options["cwd"])]
    assert method == "attach"
    return subject


def given(**options):
    """The contract's options, the `answer` or `error`, or the `files` of a workspace."""
    return "given", None, options


def says(answer):
    return given(answer=answer)


def sh(command, output="", code=0, *, cwd=FOLDER, **options):
    return "command", command, {"exit_code": code, "output": output, "cwd": cwd, **options}


def bash(command, output=""):
    """A command that finished, with no exit status on record."""
    return call("bash", {"command": command}, result=output)


def call(name, arguments=None, **options):
    return "tool_call", name, {"arguments": arguments, **options}


def read(path, text=None):
    return "file_read", path, {"text": text}


def edit(path, old=None, new=None):
    return "file_changed", path, {"old": old, "new": new}


def create(path, text=None):
    return "file_changed", path, {"change": "create", "new": text}


def delete(path):
    return "file_changed", path, {"change": "delete"}


def fetch(url, status=200):
    return "web_fetch", url, {"status_code": status}


def found(*passages, sources=()):
    return "retrieval", "rates", {"passages": passages, "sources": sources}


def artifact(path):
    return "artifact", path, {}


def decide(action, approved):
    return "approval", action, {"approved": approved}


def disk(files):
    """Writes in the workspace, or with None deletes, and records nothing."""
    return "disk", None, files


def beside(earlier):
    """The step, as a call that began at the latest `MARK`."""
    return earlier[0], earlier[1], earlier[2] | {"began_earlier": True}


def attached(*facts, **arguments):
    """A call in a journal, with its evidence."""
    return "attach", facts, arguments


def in_one_call(*steps):
    return attached(*(fact for one in steps for fact in _facts_of(*one)))


def scanned(command, changes, *, ignored=()):
    """A command with a scan around it. `changes` has each file's text before and after."""
    differences = {
        path: FileDifference(
            "create" if old is None else "delete" if new is None else "modify",
            *(None if text is None else f"hash of {text}" for text in (old, new)),
            old,
            new,
        )
        for path, (old, new) in changes.items()
    }
    return attached(*_facts_of(*command), FolderScanned(FOLDER, differences, ignored))


def perhaps(command):
    """The record does not show whether it ran."""
    return sh(f"test -e x && {command}; true")


def report(passed=5, failed=0, skipped=0):
    counts = {"failed": failed, "passed": passed, "skipped": skipped}
    return f"=== {', '.join(f'{n} {word}' for word, n in counts.items() if n)} in 0.10s ===\n"


def passes(command="pytest", count=5, skipped=0, **options):
    return sh(command, report(count, 0, skipped), **options)


def fails(command="pytest", count=5, skipped=0, **options):
    return sh(command, report(count - 1, 1, skipped), 1, **options)


MARK, UNFINISHED = ("mark", None, {}), ("unfinished", None, {})
GAP = ("model_call", "unreadable", {})
FIX, PASS, FAIL = edit("src/calc.py"), passes(), fails()
