"""Reads and writes a release's folder in `stored/`.

To add a release whose formats differ, copy the last folder's program and specs, and run
`python tests-integration/stored_samples.py FOLDER`.
"""

import contextlib
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

from troth.core import Runner
from troth.core.diagnostics import displayable
from troth.core.journal import CallStarted
from troth.core.loading import load_module
from troth.trace import Trace, TraceStore


def program_of(folder):
    """Loaded as its specs load it, so that they share one `WORK`."""
    return load_module("program.py", folder=str(folder))


def restore(dump, path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(dump.read_text("utf-8"))
    return f"sqlite:///{path}"


def finish(program, runner, run_id, workflow):
    """Answer a run's questions until it ends. Gives how it ended, and the work that this took."""
    program.WORK.clear()
    result = runner.resume_sync(workflow, run_id)
    while result.pending:
        answers = {question.id: program.answer(question) for question in result.pending}
        result = runner.resume_sync(workflow, run_id, answers=answers)
    output = displayable(getattr(result.output, "answer", result.output))
    return {"status": result.status, "output": output, "work": sorted(program.WORK)}


def _dump(path, file):
    """JSON is kept as text, where SQLite's own dump would give hex."""

    def literal(value):
        if isinstance(value, bytes):
            return f"CAST({literal(value.decode())} AS BLOB)"
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return "NULL" if value is None else repr(value)

    with contextlib.closing(sqlite3.connect(path)) as db:
        pragmas = ("application_id", "user_version")
        lines = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]}" for name in pragmas
        ]
        parts = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"
        for kind, name, sql in db.execute(parts).fetchall():
            rows = db.execute(f"SELECT * FROM {name}") if kind == "table" else ()
            lines.append(sql)
            lines += [f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))})" for row in rows]
    file.write_text(";\n".join(["BEGIN", *lines, "COMMIT;\n"]), "utf-8")


def _crash_in_a_step(runner, workflow, run_id):
    """Closing a stream cuts the run off, as a killed process would."""
    with contextlib.closing(runner.stream_sync(workflow, run_id=run_id)) as events:
        next(event for event in events if isinstance(event, CallStarted))


def _write(folder, scratch):
    program = program_of(folder)
    runs = program.runs()
    with Runner(store := f"sqlite:///{scratch}/runs.db") as runner:
        runner.run_sync(program.greeter, "I am Ada.", conversation="ada", run_id="greeting")
        for run_id, (workflow, given) in runs.items():
            if run_id == "crashed":
                _crash_in_a_step(runner, workflow, run_id)
            else:
                conversation = "ada" if run_id == "agent" else None
                result = runner.run_sync(workflow, given, run_id=run_id, conversation=conversation)
                assert result.status == "paused", (run_id, result.error)
    program.suite.run_sync(store=store, run_id="evaluation").save(folder / "baseline.json")
    _dump(scratch / "runs.db", folder / "runs.sql")
    with Runner(store) as runner:
        endings = {id: finish(program, runner, id, workflow) for id, (workflow, _) in runs.items()}
        (folder / "export.jsonl").write_text(runner.export_sync("agent"), "utf-8")
        trace = Trace.from_journal(runner.journal_sync("agent"))
    lines = ",\n".join(f"  {json.dumps(id)}: {json.dumps(end)}" for id, end in endings.items())
    (folder / "endings.json").write_text(f"{{\n{lines}\n}}\n")
    for url in (f"sqlite:///{scratch}/traces.db", scratch / "traces.jsonl"):
        with TraceStore(url) as traces:
            traces.save_sync(trace)
    _dump(scratch / "traces.db", folder / "traces.sql")
    (folder / "traces.jsonl").write_bytes((scratch / "traces.jsonl").read_bytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _write(Path(sys.argv[1]).resolve(), Path(scratch))
