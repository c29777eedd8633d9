"""Says what each changed file is for: by its name, except where the run shows better."""

import posixpath
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from msgspec import Struct

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.runners import PYTEST
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._file_kinds import (
    Role,
    is_built,
    is_code,
    is_litter,
    is_test_file,
    role_of,
)

_IMPORT = re.compile(r"\b(?:from|import|require)\b.{0,200}")
_TRIAL = re.compile(
    r"(?i:(?:tests?|check|verify|validate|debug|try|demo|example|quick|final|te?mp|fix|apply|patch"
    r"|edge|minimal|simple|comprehensive|investigate|explore|issue|bug|sandbox|summary|original"
    r"|repro\w*))(?![a-z])[^/]*$|[^/]*(?:[_.-](?:test|repro|demo|check)|Test|Repro|Demo)[^/]*$"
)
_REMOVABLE = re.compile(
    r"(?i)(?:^|/)(?:node_modules|\.?venv|\.tox|\.nox)$|^test\w*\.(?:db|sqlite3?|png|jpe?g|svg|pdf)$"
    r"|^(?:\w+_)?(?:out|output|results?|debug|repro|te?mp|dump|report|coverage)(?:[_\d]\w*)?"
    r"\.(?:db|sqlite3?|png|jpe?g|svg|pdf|csv|txt|xml|html|zip|out|prof|pkl|bin|fits|nc|h5)$"
)
_SAVED = re.compile(r"\.(?:png|jpe?g|svg|pdf|db|sqlite3?|pkl|fits|nc|h5)$")
_LOADED_BY_NAME = re.compile(r"conf|customize|setup|settings|^__|^build\.|\.go$")
_MAX_SWEPT = 100  # Each one is looked for in all that the run wrote.
_MODULES = (".py", ".js", ".mjs", ".ts", ".rb")


class Uses(Struct):
    """What the run showed of its files.

    Attributes:
        logs: They hold a check's output.
        scripts: They were run.
    """

    logs: set[str] = set()
    scripts: set[str] = set()


def roles_of(facts: Facts, uses: Uses, made_folders: set[str]) -> dict[str, Role]:
    folder, existed = facts.folder, facts.existed
    results = {product.path for product in facts.products}
    results |= {paths.resolve(path, folder) for path in facts.contract.artifacts}
    # A caller's "changed" is no proof that `scratch.py` was there before.
    known = {p for p in existed if p in facts.first_reads or facts.files[p][0].original_sha256}
    roles = {path: role_of(path, folder, existed=path in known) for path in facts.files}
    for log in (uses.logs - existed) & roles.keys():
        is_data = roles[log] == "test" and not is_test_file(log)
        if not is_data and posixpath.splitext(log)[1] in ("", ".txt", ".xml", ".json"):
            roles[log] = "scratch"
    if facts.contract.profile == "file_task":  # Its result may well be `/tmp/output.txt`.
        results |= {path for path in roles if not is_litter(path)}
    else:
        roles |= dict.fromkeys(_leftovers(facts, made_folders), "scratch")
        roles |= dict.fromkeys(_scaffolding(facts, roles, uses.scripts), "scratch")
        roles |= dict.fromkeys(_swept_up(facts, roles), "scratch")
    roles |= {path: "docs" for path in results if roles.get(path) == "scratch"}
    roles |= dict.fromkeys(_imported_scratch(facts, roles), "source")
    for selection in {check.selection for check in facts.checks}:
        if selection.runner is PYTEST and not any("doctest" in o for o in selection.options):
            roles |= {f: "test" for f in selection.python_files if roles.get(f) == "source"}
    return roles


def _leftovers(facts: Facts, made_folders: set[str]) -> Iterator[str]:
    """What builds and checks leave behind, and the trials that the run tidied away."""
    for path, changes in facts.files.items():
        short, first = paths.relative(path, facts.folder), changes[0]
        only_removed = first.kind == "delete" and first.by and path not in facts.first_reads
        above = islice(accumulate(path.split("/"), "{}/{}".format), 50) if made_folders else ()
        in_trial = any(f in made_folders and _TRIAL.match(posixpath.basename(f)) for f in above)
        is_removable = is_built(f"{short}/") and not is_code(short.removesuffix("*"))
        is_removable |= bool(_REMOVABLE.search(short)) and not first.original_sha256
        was_source = is_code(short) and first.kind != "create"
        is_product = is_built(short) and not was_source
        if (
            all(change.by_product for change in changes)
            or (is_product and all(change.cause != "edit" for change in changes))
            or (only_removed and is_removable and not first.moved_to)
            or (in_trial and changes[-1].kind == "delete")
        ):
            yield path


def _scaffolding(facts: Facts, roles: dict[str, Role], scripts: set[str]) -> set[str]:
    """Scripts that the run wrote to try something out, or to make its edits for it."""
    tested = {f for c in facts.checks if c.selection.is_python for f in c.selection.python_files}
    own = {
        path
        for path in (scripts & roles.keys()) - facts.existed - tested
        if facts.files[path][0].may_create
    }
    removed = {path for path in own if facts.files[path][-1].kind == "delete"}
    named_so = {path for path in own if _TRIAL.match(paths.relative(path, facts.folder))}
    # If nothing else changed, such a script is the work itself.
    has_other_work = any(role == "source" and path not in named_so for path, role in roles.items())
    return removed | named_so if has_other_work else removed


def _swept_up(facts: Facts, roles: dict[str, Role]) -> Iterator[str]:
    """Removed from the top: the run's own code that nothing uses, and what its scripts saved."""
    gone = [
        path
        for path, changes in facts.files.items()
        if roles[path] == "source" and changes[-1].kind == "delete" and not changes[-1].moved_to
        if "/" not in paths.relative(path, facts.folder) and path not in facts.first_reads
    ][:_MAX_SWEPT]
    if not gone:
        return
    edits = [c for c in facts.changes if c.path and c.kind != "delete"]
    trials = "\n".join(c.text or "" for c in edits if roles[c.path or ""] == "scratch")
    work = [c for c in edits if roles[c.path or ""] != "scratch" and c.path not in gone]
    written = "\n".join(c.text or c.by for c in work)
    is_all_known = all(c.text is not None or c.by.startswith("sed ") for c in work)
    for path in gone:
        name = posixpath.basename(path)
        if facts.files[path][0].kind == "create":
            is_unused = is_all_known and name.partition(".")[0] not in written
            if is_unused and is_code(name) and not _LOADED_BY_NAME.search(name):
                yield path
        elif _SAVED.search(name) and trials and (name in trials or ".sqlite" in name):
            yield path


def _imported_scratch(facts: Facts, roles: dict[str, Role]) -> list[str]:
    modules = [p for p, role in roles.items() if role == "scratch" and p.endswith(_MODULES)]
    if not modules:
        return []
    code = [c.text for c in facts.changes if c.path and roles[c.path] in ("source", "test")]
    lines = _IMPORT.findall("\n".join(filter(None, code)))
    imported = set(re.findall(r"[\w-]+", " ".join(lines)))
    return [path for path in modules if posixpath.basename(path).rpartition(".")[0] in imported]
