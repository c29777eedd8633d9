"""The state of one run that is being recorded: its file, its workspace and its end."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError, error_text
from troth.contract_verifier._judge import judge
from troth.contract_verifier._recording.masking import masked_data, masked_text
from troth.contract_verifier._recording.run_file import RunFile
from troth.contract_verifier._recording.workspace import Workspace
from troth.contract_verifier._stored import records as r
from troth.contract_verifier._stored.telling import story_of_entries
from troth.contract_verifier._story import Answer
from troth.contract_verifier._verdict import Verdict
from troth.core import stable

RECORDED: object = type("Recorded", (), {"__repr__": lambda _: "<the recorded output>"})()


@stable
@dataclass(frozen=True, slots=True)
class FinishedRun:
    """A finished run.

    Attributes:
        path: The file that holds it.
        digest: The hash on that file's last line. Kept elsewhere, it shows any later rewrite.
    """

    run_id: str
    verdict: Verdict
    path: Path
    digest: str


class Session:
    """Every method may be called from any thread."""

    def __init__(
        self, run_id: str, contract: ExecutionContract, file: RunFile, workspace: Workspace | None
    ) -> None:
        self.run_id, self.contract, self.file, self.workspace = run_id, contract, file, workspace
        self.result: FinishedRun | None = None
        self.file_probes: dict[tuple[str, str], Callable[[], str]] = {}
        self._finished = False
        self._lock = threading.RLock()

    def mark(self, record: r.ToolStarted | None = None) -> int:
        with self._lock:
            self._require_open()
            self._scan()
            if record is None:
                return self.file.next_tick()
            self.add(record)
            return self.file.tick

    def add(self, record: r.Evidence, *, since: object = None, observed: bool = False) -> None:
        with self._lock:
            self._require_open()
            if not (since is None or (type(since) is int and 0 < since <= self.file.tick)):
                raise VerifierError(f"started is what this run's mark() gave; got {since!r}.")
            origin = "observed" if observed else "reported"
            self.file.append(msgspec.structs.replace(record, since=since, origin=origin))
            if isinstance(record, r.CommandRun | r.ToolCalled):
                self._scan(since)

    def answer(self, final_output: object) -> None:
        with self._lock:
            self._require_open()
            self.file.append(r.Answered(masked_data(final_output)))

    def verdict(self, final_output: object) -> Verdict:
        """The verdict if the run ended now."""
        with self._lock:
            self._require_open()
            self._observe()
            entries = [*self.file.entries, (0, r.RunFinished())]
        story = story_of_entries(entries, str(self.file.path))
        if final_output is not RECORDED:
            story = replace(story, ending=Answer(masked_data(final_output)))
        return judge(story, self.contract)

    def finish(self, final_output: object, error: BaseException | str | None) -> FinishedRun:
        if isinstance(error, BaseException):
            error = error_text(error)
        with self._lock:
            self._require_open()
            self._observe()
            if final_output is not RECORDED:
                self.answer(final_output)
            self.file.append(r.RunFinished(None if error is None else masked_text(str(error))))
            self._finished = True
            verdict = judge(story_of_entries(self.file.entries, str(self.file.path)), self.contract)
            statuses = {rule.id: rule.status for rule in verdict.rules}
            self.file.append(r.Judged(verdict.outcome, statuses), sync=True)
            self.result = FinishedRun(self.run_id, verdict, self.file.path, self.file.digest)
            return self.result

    @property
    def is_open(self) -> bool:
        return not self._finished

    def _require_open(self) -> None:
        if self._finished:
            raise VerifierError(f"Run {self.run_id} has finished. Start another to record more.")

    def _scan(self, since: int | None = None) -> None:
        if self.workspace:
            differences = self.workspace.differences()
            scan = r.Scanned(self.workspace.digest, differences, since=since, origin="observed")
            self.file.append(scan)

    def _observe(self) -> None:
        """Look again at the tree, the probed files, and those that are meant to be results."""
        if self.workspace is None:
            return
        self._scan()
        for (name, question), fault in list(self.file_probes.items()):
            self.file.append(r.Probed(name, question, fault(), origin="observed"))
        named = [entry.path for _, entry in self.file.entries if isinstance(entry, r.Artifact)]
        for path in dict.fromkeys([*named, *self.contract.artifacts]):
            found = _exists(self.workspace.root, path)
            self.file.append(r.Artifact(path, found, origin="observed"))


def _exists(root: Path, path: str) -> bool:
    try:
        is_pattern = "*" in path and not Path(path).is_absolute()
        return (root / path).exists() or (is_pattern and any(root.glob(path)))
    except (OSError, ValueError):
        return False
