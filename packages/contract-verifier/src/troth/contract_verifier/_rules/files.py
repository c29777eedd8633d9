"""The rules on which files were read and changed."""

import re
from collections import Counter, defaultdict

from msgspec.structs import replace

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._paths import contains, is_pattern, is_watched, matches, relative
from troth.contract_verifier._rules.finding import Finding, cite, listed
from troth.contract_verifier._rules.passages import net_passages
from troth.contract_verifier._shell import git
from troth.contract_verifier._story import Change, Read
from troth.contract_verifier._verdict import Status
from troth.contract_verifier._wording import command, file

_USE_FILE_TOOLS = "Change files with a tool that records each change, or give a workspace."
_SCRIPT = re.compile(r"(?:uv run |\S*/)?(?:python|node|ruby)")
_MANIFEST = re.compile(
    r"/(?:package\.json|pyproject\.toml|Cargo\.toml|go\.mod|Gemfile|Pipfile|composer\.json)$"
)
_MANAGES_PACKAGES = re.compile(
    r"(?:npm|pnpm|yarn|bun|uv|poetry|pdm|pipenv|cargo|go|bundle|composer) "
    r"(?:i|install|add|get|require|remove|uninstall|update|upgrade|version|mod)\b[^;&|\n]*$"
)
_MAX_RESTORES = 200
_MAX_SEARCHES = 30  # Each one goes through all the output of the run.
_SHOWS_MANY = re.compile(
    r"(?:-exec|xargs|\bdo)\b.{0,200}?\b(?:cat|sed -n|head|tail|nl)\b", re.DOTALL
)


def read_before_write(facts: Facts) -> Finding:
    reads: dict[str, list[Read]] = defaultdict(list)
    for read in facts.reads:
        reads["" if is_pattern(read.path) else read.path].append(read)
    by_pattern = {read.path: read for read in reversed(reads.pop("", []))}.values()
    unread: dict[Status, list[tuple[Change, str]]] = {"fail": [], "unknown": []}
    known: set[str | None] = set()
    for change in facts.changes:
        is_own_doing = change.cause == "edit" or (change.cause == "unseen" and change.certain)
        if not is_own_doing or facts.role(change) == "scratch" or change.path in known:
            continue
        path = change.path or ""
        if change.incidental and _MANIFEST.search(path) and _MANAGES_PACKAGES.search(change.by):
            continue
        matching = (*reads[path], *(read for read in by_pattern if matches(path, read.path)))
        earlier = [read for read in matching if read.when.before(change.when)]
        if change.kind != "create" and not change.moved_to and not any(r.certain for r in earlier):
            doubt = _doubt(change, maybe_read=bool(earlier))
            if not doubt and len(unread["fail"]) + len(unread["unknown"]) < _MAX_SEARCHES:
                doubt = _doubt(change, maybe_read=_may_have_been_shown(change, facts))
            unread["unknown" if doubt else "fail"].append((change, doubt))
        if change.path and change.certain:
            known.add(change.path)
    return _unread(unread["fail"] or unread["unknown"], facts)


def _may_have_been_shown(change: Change, facts: Facts) -> bool:
    """A gap may hold the read, and a loop shows files that its command does not spell out."""
    if facts.gaps and facts.gaps[0].when.before(change.when):
        return True
    name = (change.path or "").rpartition("/")[2]
    return any(
        ran.output and (name in ran.text or name in ran.output) and _SHOWS_MANY.search(ran.text)
        for ran in facts.commands
        if ran.when.before(change.when)
    )


def _doubt(change: Change, *, maybe_read: bool) -> str:
    """Why an unread change may be none, as a template. Empty if it surely is one."""
    if change.path is None or not change.exact:
        return "{actor} may have changed files that the record does not name."
    if not change.certain or maybe_read:
        return "{actor} may have changed {name} before it was read."
    if change.cause == "unseen":
        return "{actor} changed {name} unread, and may be what generates it."
    if change.kind == "write":
        return "{actor} wrote {name} unread, and the record does not show whether it was new."
    # A file that is only ever deleted may be a folder, or the product of a build.
    removed_by_shell = change.kind == "delete" and change.by
    if change.if_present or (removed_by_shell and "." not in change.path.rpartition("/")[2]):
        return "{actor} deleted {name}, and the record does not show what it held."
    return ""


def _unread(changes: list[tuple[Change, str]], facts: Facts) -> Finding:
    if not changes:
        return Finding("pass", "No existing file was changed without being read.")
    change, doubt = changes[0]
    name = file(change.path, facts.folder)
    evidence = cite(facts.folder, *(change for change, _ in changes))
    if doubt:
        actor = command(change.by, facts.folder) if change.by else "A tool"
        return Finding("unknown", doubt.format(actor=actor, name=name), evidence, _USE_FILE_TOOLS)
    verb = "deleted" if change.kind == "delete" else "changed"
    fix = (
        f"Always read a file first. A later read does not undo this, so check {name} "
        "for lost work and mention it in the answer."
    )
    return Finding("fail", f"{name} was {verb} without being read first.", evidence, fix)


def files_changed(facts: Facts) -> Finding:
    folder = facts.folder
    changes = [
        change
        for change in facts.changes
        if facts.role(change) != "scratch" and _may_be_work(change)
    ]
    undone = {path for path in facts.files if ends_as_it_began(path, facts)}
    lasting = [change for change in changes if change.path not in undone]
    restores = [change for change in facts.changes if change.cause == "restore"]
    recent = restores[-_MAX_RESTORES:]
    made = [replace(c, certain=True) for c in _scripted_edits(lasting, facts)] + lasting
    if sure := [change for change in made if _surely_lasts(change, recent)]:
        names = listed(relative(change.path or "files", folder) for change in sure)
        return Finding("pass", f"Changed {names}.", cite(folder, *sure))
    produced = [product for product in facts.products if product.exists is None]
    if produced and any(change.path is None for change in lasting):
        names = listed(relative(product.path, folder) for product in produced)
        return Finding("pass", f"A program produced {names}.", cite(folder, *produced))
    unscanned = [
        product
        for product in facts.products
        if product.exists and not is_watched(product.path, folder, facts.unwatched)
    ]
    if lasting or unscanned:
        reason = "Files may have changed, but the record does not show a change that lasted."
        evidence = cite(folder, *lasting, *restores, *unscanned)
        return Finding("unknown", reason, evidence, _USE_FILE_TOOLS)
    fix = "Make the change that was asked for."
    if facts.unconfirmed and not changes:
        name = file(facts.unconfirmed[0].path, folder)
        reason = f"{name} was reported as changed, but the workspace shows no change."
        return Finding("fail", reason, cite(folder, *facts.unconfirmed), fix)
    reason = "Every change was undone." if changes else "No file of the project was changed."
    return Finding("fail", reason, cite(folder, *changes), fix)


def _scripted_edits(changes: list[Change], facts: Facts) -> list[Change]:
    """A script that writes, names one file that was read, and succeeds is as sure as `sed -i`."""
    succeeded = {
        ran.when.step for ran in facts.commands if ran.exit_code == 0 and "/tmp/" not in ran.text
    }
    suspects = [c for c in changes if not c.certain and c.cause == "edit" and c.kind != "delete"]
    in_step = Counter(change.when.step for change in suspects)
    return [
        change
        for change in suspects
        if change.when.step in succeeded and in_step[change.when.step] == 1
        if change.path in facts.first_reads and _SCRIPT.match(change.by)
    ]


def _may_be_work(change: Change) -> bool:
    return change.cause != "restore" or change.when.observed or "revert" in change.by


def ends_as_it_began(path: str, facts: Facts) -> bool:
    edits = facts.files[path]
    first, last = edits[0], edits[-1]
    if first.kind == "create":
        return last.kind == "delete" and last.certain
    read = facts.first_reads.get(path)
    known = first.original_sha256 or (read and read.sha256)
    if known and last.sha256:
        return known == last.sha256
    changed = net_passages(edits, original_text(path, facts))
    return bool(changed) and all(old == new for old, new in changed or ())


def original_text(path: str, facts: Facts) -> str | None:
    first, read = facts.files[path][0], facts.first_reads.get(path)
    return first.original if first.original is not None or read is None else read.text


def _surely_lasts(change: Change, restores: list[Change]) -> bool:
    if change.when.observed and change.certain and change.path:
        return not (change.by_product or git.moves_tree(change.by))
    if not change.certain or change.cause != "edit":
        return False
    if len(restores) == _MAX_RESTORES and not restores[0].when.before(change.when):
        return False  # One that was left out may have undone it.
    later = [
        restore
        for restore in restores
        if not restore.when.before(change.when)
        and (restore.path is None or not restore.exact or contains(restore.path, change.path or ""))
    ]
    # `git stash`, a run on the old code, then `git stash pop` puts the change back.
    pairs = zip(later[::2], later[1::2], strict=False)
    return len(later) % 2 == 0 and all(
        "stash" in away.by and back.certain and re.search(r"stash (?:pop|apply)", back.by)
        for away, back in pairs
    )
