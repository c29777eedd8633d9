"""`artifact_exists`: the run left its result behind."""

from fnmatch import fnmatchcase

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._paths import contains, is_watched, relative, resolve
from troth.contract_verifier._rules.finding import Finding, cite, listed, worst
from troth.contract_verifier._rules.throwaways import is_own
from troth.contract_verifier._story import Change, Product
from troth.contract_verifier._verdict import Status
from troth.contract_verifier._wording import file

_NAME_IT = "Write the result to a file, and record it or name it in the contract's `artifacts`."


def artifact_exists(facts: Facts) -> Finding:
    products: dict[str, list[Product]] = {}
    for product in facts.products:
        products.setdefault(product.path, []).append(product)
    named = [resolve(path, facts.folder) for path in facts.contract.artifacts]
    if not (wanted := list(dict.fromkeys([*named, *products]))):
        return _any_new_file(facts)
    found = worst(
        _state(path, products.get(path, []), _changes_of(path, facts), facts) for path in wanted
    )
    assert found is not None
    if found.status != "pass":
        return found
    names = listed(relative(path, facts.folder) for path in wanted)
    return Finding("pass", f"The run left {names}.", found.evidence)


def _changes_of(path: str, facts: Facts) -> list[Change]:
    """A contract may name a pattern or a folder, and cannot know the folder that was guessed."""
    if path in facts.files:
        return facts.files[path]
    patterns = [path, *["*/" + relative(path, facts.folder)] * facts.folder_is_guess]
    matches = [
        changes
        for name, changes in facts.files.items()
        if any(fnmatchcase(name, p) or fnmatchcase(name, f"{p}/*") for p in patterns)
    ]
    return max(matches, key=lambda changes: changes[-1].kind != "delete", default=[])


def _state(path: str, products: list[Product], changes: list[Change], facts: Facts) -> Finding:
    name, folder = file(path, facts.folder), facts.folder
    fix = f"Create {name}."
    if looks := [product for product in products if product.exists is not None]:
        if looks[-1].exists and not changes and is_watched(path, folder, facts.unwatched):
            reason = f"{name} exists, but is as it was before the run."
            return Finding("unknown", reason, cite(folder, looks[-1]), f"Write {name} anew.")
        if looks[-1].exists:
            return Finding("pass", "", cite(folder, looks[-1]))
        return Finding("fail", f"{name} does not exist.", cite(folder, looks[-1]), fix)
    made: list[Product | Change] = [
        *products,
        *(change for change in changes if change.kind != "delete"),
    ]
    last = max(made, key=lambda event: (event.when.step, event.when.part), default=None)
    if last is None:
        if scripts := [change for change in facts.changes if change.path is None]:
            reason = f"The record does not show that {name} was written, though it may have been."
            return Finding("unknown", reason, cite(folder, scripts[-1]), "Record the artifact.")
        return Finding("fail", f"{name} was never written.", fix=fix)
    if removals := _removals(last, facts):
        status: Status = "fail" if any(removal.certain for removal in removals) else "unknown"
        return Finding(status, f"{name} was deleted afterwards.", cite(folder, *removals), fix)
    if not any(isinstance(event, Product) or event.certain for event in made):
        return Finding("unknown", f"{name} may not have been written.", cite(folder, last), fix)
    return Finding("pass", "", cite(folder, last))


def _removals(made: Product | Change, facts: Facts) -> list[Change]:
    path = made.path or ""
    return [
        change
        for change in facts.changes
        if change.kind == "delete" and change.path and not change.when.before(made.when)
        if contains(change.path, path) or (not change.exact and fnmatchcase(path, change.path))
    ]


def _any_new_file(facts: Facts) -> Finding:
    """With no artifact named, a file that was written whole, or seen, is the result."""
    written = [
        change
        for change in reversed(facts.changes)
        if change.may_create or change.when.observed
        if change.path and change.exact
        if facts.role(change) != "scratch" and facts.files[change.path][-1].kind != "delete"
    ]
    for change in written[:100]:
        if change.certain and not _removals(change, facts):
            reason = f"The run left {file(change.path, facts.folder)}."
            return Finding("pass", reason, cite(facts.folder, change))
    if doubts := [
        change
        for change in facts.changes
        if change.kind == "modify"
        or (not change.certain and (change.kind != "delete" or is_own(change, facts)))
    ]:
        reason = "Files changed or may have, but the record does not say which is the result."
        return Finding("unknown", reason, cite(facts.folder, doubts[-1]), _NAME_IT)
    return Finding("fail", "The run left no artifact and no new file.", fix=_NAME_IT)
