"""Says what each changed file is for: by its name, except where the run shows better."""

import posixpath
import re

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.runners import PYTEST
from troth.contract_verifier._facts import Facts

_IMPORT = re.compile(r"\b(?:from|import|require)\b.{0,200}")
_TRIAL = re.compile(
    r"(?i)(?:test|check|verify|validate|debug|try|demo|example|quick|final|temp|fix|apply|patch"
    r"|edge|minimal|simple|comprehensive|investigate|explore|issue|bug)[^/]*$"
    r"|[^/]*(?:test|repro|demo|check)[^/]*$"
)
_MODULES = (".py", ".js", ".mjs", ".ts", ".rb")


def roles_of(facts: Facts, logs: set[str], scripts: set[str]) -> dict[str, paths.Role]:
    """`logs` are the files that hold a check's output, and `scripts` those that were run."""
    folder, existed = facts.folder, facts.existed
    results = {product.path for product in facts.products}
    results |= {paths.resolve(path, folder) for path in facts.contract.artifacts}
    any_name = facts.contract.profile == "file_task"  # Its result may well be `output.txt`.
    roles = {
        path: paths.role_of(path, folder, existed=any_name or path in existed)
        for path in facts.files
    }
    for log in (logs - existed) & roles.keys():
        is_data = roles[log] == "test" and not paths.is_test_file(log)
        if not is_data and posixpath.splitext(log)[1] in ("", ".txt", ".xml", ".json"):
            roles[log] = "scratch"
    if not any_name:
        roles |= dict.fromkeys(_scaffolding(facts, roles, scripts), "scratch")
    roles |= {path: "docs" for path in results if roles.get(path) == "scratch"}
    roles |= dict.fromkeys(_imported_scratch(facts, roles), "source")
    for selection in {check.selection for check in facts.checks}:
        if selection.runner is PYTEST and not any("doctest" in o for o in selection.options):
            roles |= {f: "test" for f in selection.python_files if roles.get(f) == "source"}
    return roles


def _scaffolding(facts: Facts, roles: dict[str, paths.Role], scripts: set[str]) -> set[str]:
    """Scripts that the run wrote to try something out, or to make its edits for it."""
    tested = {f for c in facts.checks if c.selection.is_python for f in c.selection.python_files}
    own = {
        path
        for path in (scripts & roles.keys()) - facts.existed - tested
        if facts.files[path][0].kind in ("create", "write")
    }
    removed = {path for path in own if facts.files[path][-1].kind == "delete"}
    named_so = {path for path in own if _TRIAL.match(paths.relative(path, facts.folder))}
    # If nothing else changed, such a script is the work itself.
    has_other_work = any(role == "source" and path not in named_so for path, role in roles.items())
    return removed | named_so if has_other_work else removed


def _imported_scratch(facts: Facts, roles: dict[str, paths.Role]) -> list[str]:
    modules = [p for p, role in roles.items() if role == "scratch" and p.endswith(_MODULES)]
    if not modules:
        return []
    code = [c.text for c in facts.changes if c.path and roles[c.path] in ("source", "test")]
    lines = _IMPORT.findall("\n".join(filter(None, code)))
    imported = set(re.findall(r"[\w-]+", " ".join(lines)))
    return [path for path in modules if posixpath.basename(path).rpartition(".")[0] in imported]
