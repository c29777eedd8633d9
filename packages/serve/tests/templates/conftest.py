"""Each template as `troth new` writes it. The model is scripted, and all else is real."""

import sys
from pathlib import Path

import pytest

from troth.contract_verifier import verify
from troth.core import Runner
from troth.core.loading import load_object
from troth.core.models import AssistantMessage, ToolResult
from troth.core.testing import ScriptedModel
from troth.evals import Suite
from troth.serve import load_spec, write_template


class Made:
    """`turns` has each input's script. A turn may be a function of the last tool's result.

    The last turn is repeated, as by a model that will not be corrected.
    """

    def __init__(self, name, folder, runner):
        self.folder, self.runner, self.turns = folder, runner, {}
        write_template(name, folder)
        (folder / "scripted.py").write_text("class Slot:\n    model = None\n")
        self.model = self.get("scripted.py:Slot").model = ScriptedModel(self._turn)
        self.edit("agent.yaml", '"ollama:qwen3"', "{python: scripted.py:Slot.model}")
        self.spec = None

    def _turn(self, request):
        asked = max(at for at, message in enumerate(request.messages) if message.text in self.turns)
        turns = self.turns[request.messages[asked].text]
        taken = sum(isinstance(message, AssistantMessage) for message in request.messages[asked:])
        turn = turns[min(taken, len(turns) - 1)]
        results = [message.text for message in request.messages if isinstance(message, ToolResult)]
        return turn(results[-1]) if callable(turn) else turn

    def get(self, reference):
        return load_object(reference, folder=self.folder)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def load(self):
        self.spec = self.spec or load_spec(self.folder / "agent.yaml")
        return self.spec

    def start(self, *turns, text="Help me.", conversation=None):
        self.turns[text] = turns
        return self.runner.run_sync(self.load(), text, conversation=conversation)

    def answer(self, paused, answer):
        answers = {question.id: answer for question in paused.pending}
        return self.runner.resume_sync(self.load(), paused.run_id, answers=answers)

    def verdict(self, result):
        """The outcome, and then the rules that do not hold. An unknown one has a `?`."""
        verdict = verify(self.runner.journal_sync(result.run_id), rules=self.load().contract.rules)
        print(verdict)
        assert "The rule raised" not in str(verdict)
        unmet = [rule for rule in verdict.rules if rule.status != "pass"]
        return [verdict.outcome, *(rule.id + "?" * (rule.status == "unknown") for rule in unmet)]

    @property
    def told(self):
        """What the model had been shown by its last turn."""
        return "\n".join(message.text for message in self.model.requests[-1].messages)

    def failing_cases(self, scripts):
        suite = Suite.load(self.folder / "evals.yaml")
        assert {case.id for case in suite.cases} == set(scripts)
        self.turns = {case.input: scripts[case.id] for case in suite.cases}
        report = suite.run_sync()
        print(report)
        failing = {result.id for result in report.results if result.outcome != "passed"}
        assert report.ok == (not failing)
        return failing


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    made, before = [], set(sys.modules)

    def make(name):
        made.append(Made(name, tmp_path / f"{name} {len(made)}", runner))
        return made[-1]

    with Runner() as runner:
        yield make
    for one in made:
        if one.spec:
            one.spec.close()
    for name in set(sys.modules) - before:  # The next test has other files by the same names.
        if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(tmp_path):
            del sys.modules[name]
