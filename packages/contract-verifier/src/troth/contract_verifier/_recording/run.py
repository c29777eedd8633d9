"""A run that is being recorded."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Literal, Self, get_args

import anyio
from msgspec.structs import replace

from troth.contract_verifier._checks.required import required_steps
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording import arguments as given
from troth.contract_verifier._recording import masking, probes
from troth.contract_verifier._recording.arguments import PathLike
from troth.contract_verifier._recording.session import RECORDED, FinishedRun, Session
from troth.contract_verifier._stored import records as r
from troth.contract_verifier._tools.returned import on_record
from troth.contract_verifier._verdict import Verdict
from troth.core import stable
from troth.core.evidence import Passage

_NOT_KEPT: object = type("NotKept", (), {"__repr__": lambda _: "<not kept>"})()


@stable
class Run:
    """Takes the evidence of one run, and writes each piece to disk before returning.

    Get one from `Harness.start_run`. It is safe to share between threads. As a context manager,
    sync or async, it finishes itself, and records an exception as the run's failure.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def id(self) -> str:
        """Its id, for `Harness.resume_run`."""
        return self._session.run_id

    @property
    def path(self) -> Path:
        """The file that holds the run."""
        return self._session.file.path

    @property
    def contract(self) -> ExecutionContract:
        """The contract by which it is judged."""
        return self._session.contract

    @property
    def result(self) -> FinishedRun:
        """Raises `VerifierError` until the run has finished."""
        if self._session.result is None:
            raise VerifierError(f"Run {self.id} has no result yet. Finish it first.")
        return self._session.result

    def mark(self) -> int:
        """Call this as a command or tool begins, and pass what it gives as `started`.

        Without it, a call is taken to have begun after everything recorded before it.
        """
        return self._session.mark()

    def record_file_read(
        self, path: PathLike, *, byte_count: int | None = None, text: str | None = None
    ) -> None:
        """`text` is the file's whole contents. It lets a later rewrite of tests be compared."""
        _, kept = masking.masked_pair(None, given.optional_text("text", text))
        size = given.number("byte_count", byte_count)
        self._session.add(r.FileRead(given.path("path", path), size, kept))

    def record_file_changed(
        self,
        path: PathLike,
        *,
        change: r.ChangeKind = "modify",
        old: str | None = None,
        new: str | None = None,
    ) -> None:
        """`new` took the place of the passage `old`, or without `old` is the whole file."""
        kind = given.choice("change", change, get_args(r.ChangeKind))
        texts = given.optional_text("old", old), given.optional_text("new", new)
        self._session.add(
            r.FileChanged(given.path("path", path), kind, *masking.masked_pair(*texts))
        )

    def record_command(
        self,
        command: str | Sequence[str],
        *,
        exit_code: int | None,
        output: str | None = None,
        kind: Literal["verification"] | str | None = None,
        cwd: PathLike | None = None,
        started: int | None = None,
    ) -> None:
        """A shell command, or a program with its arguments.

        Args:
            exit_code: None if it never finished.
            output: Both stdout and stderr, since runners report on either.
            kind: `verification` says that this is the project's own check. Other labels are
                stored, and mean nothing. Never let the agent choose it.
        """
        if isinstance(command, list | tuple):
            command = shlex.join(map(str, command))
        label = given.optional_text("kind", kind)
        record = _command_run(
            given.text("command", command),
            given.number("exit_code", exit_code, least=None),
            given.optional_text("output", output),
            None if cwd is None else given.path("cwd", cwd),
            label and masking.storable(label.strip().lower()),
        )
        self._session.add(record, since=started)

    def record_web_fetch(
        self, url: str, *, status_code: int | None, final_url: str | None = None
    ) -> None:
        """`status_code` is None if no response came. `final_url` is where redirects led."""
        ended = None if final_url is None else masking.masked_text(_url("final_url", final_url))
        status = given.number("status_code", status_code)
        self._session.add(r.Fetched(masking.masked_text(_url("url", url)), status, ended))

    def record_retrieval(
        self, query: str, *, sources: Sequence[str] = (), passages: Sequence[Passage] = ()
    ) -> None:
        """`sources` are the paths, ids or URLs of the documents whose text came back.

        `passages` say which parts came, so that a citation's lines or pages can be checked.
        Their documents need not be repeated in `sources`.
        """
        if not isinstance(sources, list | tuple):
            raise VerifierError(f"sources is a list of names or URLs; got {sources!r:.80}.")
        if not isinstance(passages, list | tuple) or any(type(p) is not Passage for p in passages):
            raise VerifierError(
                f"passages is a list of `troth.core.evidence.Passage`; got {passages!r:.80}."
            )
        parts = tuple(replace(one, source=masking.masked_text(one.source)) for one in passages)
        named = [masking.masked_text(given.text("A source", name)) for name in sources]
        names = tuple(dict.fromkeys([*named, *(one.source for one in parts)]))
        asked = masking.masked_text(given.text("query", query))
        self._session.add(r.Retrieved(asked, names, parts))

    def record_model_call(
        self, model: str, *, input_tokens: int | None = None, output_tokens: int | None = None
    ) -> None:
        """Note a call of a model, and its tokens if they are known."""
        self._session.add(
            r.ModelCalled(
                masking.masked_text(given.text("model", model)),
                given.number("input_tokens", input_tokens),
                given.number("output_tokens", output_tokens),
            )
        )

    def record_tool_start(self, name: str, arguments: object = None) -> int:
        """As `mark`, but on record: the call is unfinished until `record_tool_call` ends it."""
        tool = masking.storable(given.text("name", name))
        return self._session.mark(r.ToolStarted(tool, masking.masked_data(arguments)))

    def record_tool_call(
        self,
        name: str,
        arguments: object = None,
        *,
        result: object = _NOT_KEPT,
        status: r.CallStatus = "ok",
        explained: bool = False,
        started: int | None = None,
    ) -> None:
        """A tool that is well known, or named in the contract's `tools`, needs no other record.

        Args:
            result: What it returned, or with the status `error` what went wrong.
            status: A `denied` call never ran. An `unfinished` one was cut off.
                A `paused` one will be made again from its start, and counts only then.
            explained: Other records say what it did, so its name and arguments are not read.
        """
        record = r.ToolCalled(
            masking.storable(given.text("name", name)),
            masking.masked_data(arguments),
            None if result is _NOT_KEPT else masking.masked_data(on_record(result)),
            given.choice("status", status, get_args(r.CallStatus)),
            given.choice("explained", explained, (True, False)),
        )
        self._session.add(record, since=started)

    def record_approval(self, action: str, *, approved: bool, by: str | None = None) -> None:
        """`action` is a tool's name, a command or a path. Doing it once refused fails the run."""
        decided = given.choice("approved", approved, (True, False))
        who = None if by is None else masking.masked_text(given.text("by", by))
        self._session.add(
            r.Decided(masking.masked_command(given.text("action", action)), decided, who)
        )

    def record_artifact(self, path: PathLike) -> None:
        """A file that is a result of the run. With a workspace, it is looked for at the end."""
        self._session.add(r.Artifact(given.path("path", path)))

    def record_final_output(self, final_output: object) -> None:
        """The answer that the run finishes with, unless a later one is given."""
        self._session.answer(final_output)

    def probe_command(self, command: str, *, timeout: float = 600) -> bool:
        """Run a check in the workspace now, with bash. The run is BLOCKED unless it exits with 0.

        It counts as the project's own check. It is no sandbox: the agent's code runs as you.
        """
        folder = self._workspace("probe_command")
        required_steps(command, "")
        if isinstance(timeout, bool) or not (isinstance(timeout, int | float) and timeout > 0):
            raise VerifierError(f"timeout is a number of seconds above 0; got {timeout!r}.")
        started = self.mark()
        status, output = probes.run_command(command, folder, timeout)
        ran = _command_run(command, status, output, given.path("cwd", folder), "verification")
        self._session.add(ran, since=started, observed=True)
        fault = f"timed out after {timeout:g} s" if status is None else f"exited with {status}"
        probe = r.Probed(f"`{ran.command}`", "exits with 0", "" if status == 0 else fault)
        self._session.add(probe, observed=True)
        return status == 0

    def probe_file(
        self,
        path: PathLike,
        *,
        exists: bool = True,
        contains: str | None = None,
        sha256: str | None = None,
    ) -> bool:
        """Check a file now, and again for each verdict. It has to be as described."""
        name = given.path("path", path)
        given.choice("exists", exists, (True, False))
        wanted = {"contains": contains, "sha256": sha256}
        asked = [f"{k} {given.text(k, v)!r}" for k, v in wanted.items() if v is not None]
        if asked and not exists:
            raise VerifierError("A file that must not exist has no contents to check.")
        file = self._workspace("probe_file") / path
        look = partial(probes.file_fault, file, exists=exists, contains=contains, sha256=sha256)
        fault = look()
        question = masking.masked_text(", ".join(asked) or ("exists" if exists else "is absent"))
        self._session.add(r.Probed(name, question, fault), observed=True)
        self._session.file_probes[name, question] = look
        return not fault

    def judge(self, final_output: object = RECORDED) -> Verdict:
        """What the verdict would be if the run finished now. The run goes on."""
        return self._session.verdict(final_output)

    def _workspace(self, method: str) -> Path:
        if self._session.workspace is None:
            raise VerifierError(f"{method} needs a folder. Pass `workspace=` to start_run.")
        return self._session.workspace.root

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._session.is_open:
            self._session.finish(RECORDED, error)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.__exit__, kind, error, traceback)


def require_run(run: object) -> Session:
    if not isinstance(run, Run):
        raise VerifierError(f"Expected a run from `Harness.start_run`; got {type(run).__name__}.")
    return run._session


def _url(name: str, url: object) -> str:
    """HTTP clients have URL classes of their own."""
    return given.text(name, str(url) if "url" in type(url).__name__.lower() else url)


def _command_run(
    command: str, exit_code: int | None, output: str | None, cwd: str | None, kind: str | None
) -> r.CommandRun:
    cut = output is not None and len(output) > masking.MAX_TEXT
    kept = output and masking.masked_text(output)
    return r.CommandRun(masking.masked_command(command), exit_code, kept, cwd, kind, cut)
