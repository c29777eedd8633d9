"""Starts, resumes and finishes recorded runs."""

import os
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio

from troth.contract_verifier._contracts.contract import ExecutionContract, require_contract
from troth.contract_verifier._contracts.options import named_rules, path_patterns
from troth.contract_verifier._contracts.stored import contract_data, contract_of
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording import arguments as given
from troth.contract_verifier._recording import masking
from troth.contract_verifier._recording.arguments import PathLike
from troth.contract_verifier._recording.run import Run, require_run
from troth.contract_verifier._recording.run_file import RunFile
from troth.contract_verifier._recording.session import RECORDED, FinishedRun, Session
from troth.contract_verifier._recording.workspace import Workspace, folder_pattern, unwatched_in
from troth.contract_verifier._run_record import Rule
from troth.contract_verifier._stored import records as r
from troth.contract_verifier._stored.telling import start_of
from troth.core import stable

_RUN_ID = re.compile(r"\w[\w.@+=-]{0,149}", re.ASCII)


@stable
class Harness:
    """Records any agent's runs under `artifact_dir/runs/`, one file each, and judges them."""

    def __init__(self, app_name: str, artifact_dir: PathLike = ".troth") -> None:
        self.app_name = masking.storable(given.text("app_name", app_name))
        given.path("artifact_dir", artifact_dir)
        self.artifact_dir = Path(artifact_dir).expanduser().resolve()

    def start_run(
        self,
        contract: ExecutionContract,
        *,
        run_id: str | None = None,
        workspace: PathLike | None = None,
        ignore: Sequence[str] = (),
    ) -> Run:
        """Begin a run's file, with the whole contract.

        Args:
            workspace: The project's folder. Its files are hashed now and after each call, so
                that changes are observed and not believed.
            ignore: Files of the workspace to leave out, beside those in `.gitignore`.
        """
        require_contract(contract)
        if run_id is None:
            run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"
        path, watched, alias = self._path_of(run_id), None, None
        unwatched = path_patterns("ignore", ignore)
        if workspace is not None:
            root = _folder(workspace)
            wanted = [*contract.forbidden_paths, *(f"/{name}" for name in contract.artifacts)]
            unwatched = unwatched_in(root, wanted, [*unwatched, *self._own_files(root)])
            spelt = Path(os.path.abspath(Path(workspace).expanduser()))
            alias = None if spelt == root else given.path("workspace", spelt)
            watched = Workspace(root, unwatched)
        elif unwatched:
            raise VerifierError("`ignore` leaves out files of a workspace. Pass `workspace=` too.")
        stored = _masked(contract_data(contract))
        started = r.RunStarted(
            format=r.FORMAT,
            run_id=run_id,
            app_name=self.app_name,
            contract=stored,
            workspace=given.path("workspace", watched.root) if watched else None,
            workspace_alias=alias,
            unwatched=unwatched,
            tree=watched.digest if watched else None,
        )
        # Judged as stored, since its checks have to match commands that were masked alike.
        judged_by = contract_of(stored, contract.rules)
        return Run(Session(run_id, judged_by, RunFile.create(path, started), watched))

    def resume_run(self, run_id: str, *, rules: Sequence[Rule] | Mapping[str, Rule] = ()) -> Run:
        """Go on with an unfinished run, in any process. `rules` are the contract's own again."""
        file = RunFile.reopen(self._path_of(run_id))
        records = [entry for _, entry in file.entries]
        if any(isinstance(record, r.RunFinished) for record in records):
            raise VerifierError(f"Run {run_id} has finished. Start another to record more.")
        started, watched = start_of(file.entries), None
        contract = contract_of(started.contract, named_rules("rules", rules))
        if started.workspace is not None:
            watched = Workspace(_folder(started.workspace), started.unwatched)
        file.append(r.RunResumed())
        if watched:
            trees = [one.tree for one in records if isinstance(one, r.RunStarted | r.Scanned)]
            if watched.digest != trees[-1]:
                file.append(r.Scanned(watched.digest, None, origin="observed"))
        return Run(Session(run_id, contract, file, watched))

    def finish_run_sync(
        self, run: Run, final_output: object = RECORDED, *, error: BaseException | str | None = None
    ) -> FinishedRun:
        """End a run and judge it. `error` says that it failed."""
        return require_run(run).finish(final_output, error)

    async def finish_run(
        self, run: Run, final_output: object = RECORDED, *, error: BaseException | str | None = None
    ) -> FinishedRun:
        """As `finish_run_sync`, without blocking the event loop."""
        return await anyio.to_thread.run_sync(require_run(run).finish, final_output, error)

    def _path_of(self, run_id: object) -> Path:
        if not (isinstance(run_id, str) and _RUN_ID.fullmatch(run_id)):
            raise VerifierError(
                "A run id names a file, so it is up to 150 letters, digits, dots and dashes; "
                f"got {run_id!r:.80}."
            )
        return self.artifact_dir / "runs" / f"{run_id}.jsonl"

    def _own_files(self, root: Path) -> list[str]:
        runs = self.artifact_dir / "runs"
        if runs == root:
            raise VerifierError(f"The workspace {root} is where runs are stored. Move one of them.")
        return [folder_pattern(runs.relative_to(root))] if runs.is_relative_to(root) else []


def _folder(workspace: PathLike) -> Path:
    given.path("workspace", workspace)
    root = Path(workspace).expanduser().resolve()
    if not root.is_dir():
        raise VerifierError(f"The workspace {root} is no folder. Create it, or correct the path.")
    return root


def _masked(contract: dict[str, object]) -> dict[str, object]:
    """Names and patterns are left alone: masked, they would match nothing."""
    masked = {**contract, "goal": masking.masked_text(str(contract["goal"]))}
    if isinstance(checks := contract.get("checks"), tuple):
        masked["checks"] = [masking.masked_command(check) for check in checks]
    return masked
