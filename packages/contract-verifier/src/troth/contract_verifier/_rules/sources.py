"""The rules on what an answer rests on."""

from collections.abc import Iterator

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._rules.documents import Shelf
from troth.contract_verifier._rules.finding import MAX_EVIDENCE, Cited, Finding, cite, worst
from troth.contract_verifier._story import Answer, Fetch, Read, Retrieval, Unfinished
from troth.contract_verifier._urls import page_of, urls_in
from troth.contract_verifier._wording import one_line

_MAP_IT = "If a tool of yours gives sources, say so in the contract: tools={'NAME': 'search'}."


def grounded(facts: Facts) -> Finding:
    is_research = facts.contract.profile == "research"
    reads = [read for read in facts.reads if not _is_own_writing(read, facts)]
    sure: list[Cited] = [
        *(read for read in reads if read.certain),
        *(fetch for fetch in facts.fetches if fetch.ok),
        *(found for found in facts.retrievals if found.sources or not is_research),
    ]
    doubtful: list[Cited] = [
        *reads,
        *(fetch for fetch in facts.fetches if fetch.ok is None),
        *facts.retrievals,
        *(c for c in facts.calls if c.kind is None and c.succeeded and c.use.result),
    ]
    if not is_research:
        # `curl` exits with 0 on a 404, and `cat` shows the run its own words.
        judged = {f.when.step for f in facts.fetches} | {r.when.step for r in facts.reads}
        commands = [command for command in facts.inquiries if command.when.step not in judged]
        sure += [command for command in commands if command.exit_code == 0]
        doubtful += [c for c in commands if c.exit_code is None and c.finished]
    if sure:
        return Finding("pass", "The run consulted a source.", cite(facts.folder, *sure))
    if doubtful:
        reason = "The record does not show that a source was read or fetched successfully."
        return Finding("unknown", reason, cite(facts.folder, *doubtful), f"Read one. {_MAP_IT}")
    tried: list[Cited] = [*facts.fetches, *facts.inquiries, *(c for c in facts.calls if c.errored)]
    what = "read or fetched" if is_research else "read, fetched, retrieved or run"
    reason = f"Nothing was {what} successfully, so the answer rests on nothing."
    return Finding("fail", reason, cite(facts.folder, *tried), "Consult a source, then answer.")


def _is_own_writing(read: Read, facts: Facts) -> bool:
    first = facts.files.get(read.path, [None])[0]
    return bool(first and first.may_create and first.when.before(read.when))


def citations_fetched(facts: Facts) -> Finding:
    if isinstance(facts.ending, Unfinished):
        reason = "The run has no final answer yet."
        return Finding("unknown", reason, fix="Let the run finish, and judge it again.")
    answer = facts.ending.value if isinstance(facts.ending, Answer) else None
    shelf = Shelf(facts)
    documents: dict[tuple[object, ...], Finding] = {}
    urls: list[str] = []
    for text in _texts_in(answer):
        at = 0
        for one in shelf.citations_in(text):
            if (claim := (one.source, one.unit, one.first, one.last, one.form)) not in documents:
                documents[claim] = shelf.check(one, text[one.start : one.end])
            # A document may be named by its URL, which the citation has encoded once more.
            urls += urls_in(text[at : one.start])
            at = one.end
        urls += urls_in(text[at:])
    if documents and urls:
        # The document is the source, and its address for a form or a server is what it says.
        quotable = shelf.quotable_pages()
        urls = [url for url in urls if page_of(url) not in quotable]
    found = worst([*documents.values(), *([_urls_fetched(urls, facts)] if urls else [])])
    if found is None:
        return Finding("pass", "The answer cites no URL or document.")
    if found.status != "pass" or not documents:
        return found
    reason = "Every cited passage was retrieved" + ", and every cited URL fetched" * bool(urls)
    return Finding("pass", f"{reason}.", found.evidence)


def _texts_in(answer: object) -> Iterator[str]:
    pending = [answer]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(fields):
                pending += reversed([part for pair in fields.items() for part in pair])
            case list(items) | tuple(items):
                pending += reversed(items)


def _urls_fetched(urls: list[str], facts: Facts) -> Finding:
    cited = {page_of(url): url for url in dict.fromkeys(urls)}
    visits: dict[str, list[Fetch | Retrieval]] = {}
    for fetch in facts.fetches:
        visits.setdefault(page_of(fetch.url), []).append(fetch)
    for retrieval in facts.retrievals:
        for source in retrieval.sources:
            visits.setdefault(page_of(source), []).append(retrieval)
    good = {page: [v for v in visits.get(page, []) if _came(v)] for page in cited}
    missing = [page for page in cited if not good[page]]
    missing.sort(key=lambda page: _may_have_come(visits.get(page, [])))
    findings = [_missing(cited[p], visits.get(p, []), facts) for p in missing[:MAX_EVIDENCE]]
    evidence = cite(facts.folder, *(found[0] for found in good.values() if found))
    return worst(findings) or Finding("pass", "Every cited URL was fetched.", evidence)


def _came(visit: Fetch | Retrieval) -> bool:
    return isinstance(visit, Retrieval) or bool(visit.ok)


def _may_have_come(visits: list[Fetch | Retrieval]) -> bool:
    return any(isinstance(visit, Fetch) and visit.ok is None for visit in visits)


def _missing(url: str, visits: list[Fetch | Retrieval], facts: Facts) -> Finding:
    name, evidence = one_line(url, 300), cite(facts.folder, *visits)
    if _may_have_come(visits):
        reason = f"The answer cites {name}, and the record does not show whether the page came."
        return Finding("unknown", reason, evidence, "Fetch it so that a status shows: `curl -f`.")
    reason = f"The answer cites {name}, which {'could not be' if visits else 'was never'} fetched."
    fix = f"Fetch and read {name}, or take it out of the answer."
    return Finding("fail", reason, evidence or (f"the answer: cites {name}",), fix)
