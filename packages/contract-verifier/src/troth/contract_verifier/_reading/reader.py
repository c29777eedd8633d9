"""Reads a story from start to end, and gathers its facts."""

import math
import re

from msgspec.structs import replace

from troth.contract_verifier import _paths as paths
from troth.contract_verifier import _story as s
from troth.contract_verifier._checks.finder import CheckFinder
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._reading.events import spelt_out
from troth.contract_verifier._reading.folder import working_folder
from troth.contract_verifier._reading.novelty import Novelty
from troth.contract_verifier._reading.observation import reconcile
from troth.contract_verifier._reading.roles import Uses, roles_of
from troth.contract_verifier._reading.tidying import Tidying
from troth.contract_verifier._reading.window import Window
from troth.contract_verifier._shell import effects
from troth.contract_verifier._shell.steps import Step, steps_run
from troth.contract_verifier._shell.syntax import Unreadable
from troth.contract_verifier._tools.data import posix

_DIFFED = re.compile(r"\n\+\+\+ b/([^\t\r\n]{1,500})")  # A diff shows part of each file.
_INTERPRETERS = {"node", "bun", "deno", "tsx", "ts-node", "ruby", "php", "perl", "java", "go"}


def gather_facts(story: s.Story, contract: ExecutionContract) -> Facts:
    events, calls = spelt_out(story, contract)
    folder, is_guess = working_folder(events, story.folder)
    facts = Facts(contract, story.ending, folder, is_guess, story.unwatched, calls=calls)
    reader = _Reader(facts, f"{contract.goal}\n{story.task}")
    for event in events:
        reader.take(event)
    reader.finish()
    return facts


def _files_run(step: Step) -> list[str]:
    program = step.program
    if program.name not in _INTERPRETERS:
        return [program.file] if program.file else []
    return [paths.resolve(arg, program.cwd) for arg in program.args[:3] if "." in arg[1:]]


class _Reader:
    def __init__(self, facts: Facts, task: str) -> None:
        self._facts, contract = facts, facts.contract
        self._finder = CheckFinder(facts.folder, contract.checks, contract.runners, facts.files)
        self._uses, self._tidying = Uses(), Tidying(facts)
        self._rewrites: dict[str, bool] = {}  # What the latest command's output says of its steps.
        self._novelty = Novelty(facts.folder, task)
        self._window = Window()

    def take(self, event: s.Event) -> None:
        facts = self._facts
        match event:
            case s.Read():
                self._read(replace(event, path=self._resolved(event.path)))
            case s.Change():
                moved_to = event.moved_to and self._resolved(event.moved_to)
                path = event.path and self._resolved(event.path)
                self._report(replace(event, path=path or None, moved_to=moved_to))
            case s.Command():
                self._follow(event)
            case s.ToolUse():
                self._window.call = event.when
                self._novelty.show(event.result)
            case s.Scan():
                self._observe(event)
            case s.Gap():
                facts.gaps.append(event)
                self._add(s.Change(event.when, None, cause="unseen", certain=False))
            case s.Product():
                facts.products.append(replace(event, path=self._resolved(event.path)))
            case s.Fetch():
                facts.fetches.append(event)
            case s.Retrieval():
                facts.retrievals.append(event)
            case s.ModelUse():
                facts.model_uses.append(event)
            case s.Approval():
                facts.approvals.append(event)
            case s.Probe():
                facts.probes.append(event)

    def finish(self) -> None:
        facts = self._facts
        for read in facts.reads:
            if (changes := facts.files.get(read.path)) and read.when.before(changes[0].when):
                known = facts.first_reads.get(read.path, read)
                fullest = known.text if read.text is None else read.text
                sha256 = known.sha256 or read.sha256
                facts.first_reads[read.path] = replace(known, text=fullest, sha256=sha256)
        facts.existed = {
            path
            for path, changes in facts.files.items()
            if changes[0].kind == "modify"
            or changes[0].original_sha256
            or (changes[0].kind != "create" and path in facts.first_reads)
        }
        facts.roles = roles_of(facts, self._uses, self._novelty.folders)
        facts.required = list(self._finder.required)

    def _resolved(self, path: str) -> str:
        return paths.resolve(posix(path), self._facts.folder)

    def _read(self, read: s.Read) -> None:
        self._facts.reads.append(read)
        self._novelty.note_read(read)

    def _report(self, change: s.Change) -> None:
        if change.kind == "delete":
            for removal in self._tidying.spelt_out(change):
                self._add(removal)
        else:
            is_first = change.path not in self._facts.files
            self._add(self._novelty.settled(change) if is_first else change)

    def _add(self, change: s.Change) -> None:
        self._window.changes.append(change)
        self._facts.changes.append(change)
        if change.path is not None:
            self._facts.files.setdefault(change.path, []).append(change)

    def _follow(self, command: s.Command) -> None:
        facts = self._facts
        facts.commands.append(command)
        self._window.call = command.when
        self._window.commands.append(command)
        try:
            steps = steps_run(command, self._resolved(command.cwd or "."), facts.folder)
        except Unreadable:
            self._add(s.Change(command.when, None, certain=False, by=command.text))
            return
        logged: set[int] = set()
        self._rewrites = effects.stated_rewrites(steps, command.output or "")
        for step in steps:
            self._step(step, steps, command, logged)
        self._novelty.note_listing(steps, command)
        if any(map(effects.shows_something, steps)):
            facts.inquiries.append(command)
            self._novelty.show(command.output, of_project=True)

    def _step(self, step: Step, steps: list[Step], command: s.Command, logged: set[int]) -> None:
        """`logged` holds the places in the command whose output is a check's."""
        facts, output = self._facts, command.output or ""
        when = replace(command.when, part=step.order)
        for read in effects.reads_of(step, when, output):
            self._read(read)
        if step.program.name in ("git", "gh") and step.place.stdout is None:
            for path in dict.fromkeys(_DIFFED.findall(output)):
                self._read(s.Read(when, self._resolved(path)))
        if step.program.name == "mkdir":
            self._novelty.note_folders(step)
        facts.fetches += effects.fetches_of(step, when, output)
        changes = list(effects.redirected_changes(step, when))
        if check := self._finder.check(step, steps, command):
            facts.checks.append(check)
            self._window.checks.append(check)
            logged.add(step.order)
        else:
            self._uses.scripts.update(_files_run(step))
            facts.side_checks += self._finder.side_checks(step, steps, command)
            own = effects.program_changes(step, when, facts.files, self._rewrites.get(step.text))
            self._window.trusted += [] if own else effects.taken_on_trust(step, when)
            changes += own
        for change in changes:
            if step.order in logged and change.kind == "write" and change.path:
                self._uses.logs.add(change.path)
            if step.place.background and change.cause != "unseen":
                forever = replace(when, part=math.inf, end=math.inf)
                change = replace(change, when=forever, certain=False)
            self._report(change)

    def _observe(self, scan: s.Scan) -> None:
        facts, window = self._facts, self._window
        if scan.changes is None:
            self._add(s.Change(scan.when, None, certain=False, by="a pause in the recording"))
        else:
            for change in reversed(window.changes):
                facts.changes.pop()
                if change.path is not None:
                    facts.files[change.path].pop()
                    if not facts.files[change.path]:
                        del facts.files[change.path]
            seen = [replace(c, path=self._resolved(c.path or "")) for c in scan.changes]
            standing, refuted = reconcile(window, seen, facts, scan)
            facts.unconfirmed += refuted
            self._window = Window()
            for change in standing:
                self._add(change)
            if {c.path for c in standing} - {None} != {c.path for c in window.changes} - {None}:
                self._finder.reindex()
        self._window = Window() if scan.scope else Window(opened=scan.when.end)
