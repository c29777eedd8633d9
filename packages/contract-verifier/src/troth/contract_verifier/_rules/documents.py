"""Checks an answer's citations of documents against the passages that the run retrieved."""

import bisect
import re
import unicodedata
from dataclasses import dataclass, field
from urllib.parse import unquote

from troth.contract_verifier._facts import Facts
from troth.contract_verifier._rules.finding import Finding, cite, listed
from troth.contract_verifier._story import Fetch, Retrieval
from troth.contract_verifier._urls import page_of, urls_in
from troth.contract_verifier._wording import one_line
from troth.core.evidence import Citation, Passage, find_citations
from troth.core.journal import masked_copy

# Passages are trimmed, so the blank line between two neighbours belongs to neither.
_GAP_BETWEEN_NEIGHBOURS = {"line": 1, "page": 0, "paragraph": 0}
_MARKDOWN_ESCAPE = re.compile(r"\\([_*~.()\[\]-]|\Z)")
_FIX = "Cite a passage exactly as it was labelled, search for it first, or take the citation out."


@dataclass
class _Source:
    """`has_unknown_parts`: some of its text came with no record of which."""

    name: str
    visits: list[Retrieval | Fetch] = field(default_factory=list)
    passages: dict[Passage, None] = field(default_factory=dict)
    has_unknown_parts: bool = False
    _ranges: dict[tuple[str, int], list[tuple[int, int]]] = field(default_factory=dict)

    def covers(self, citation: Citation) -> bool:
        if (unit := citation.unit) is None:
            return True
        first, last = citation.first, citation.last
        return (
            self._holds(unit, first, first, 0)
            and self._holds(unit, last, last, 0)
            and self._holds(unit, first, last, _GAP_BETWEEN_NEIGHBOURS[unit])
        )

    def _holds(self, unit: str, first: int, last: int, gap: int) -> bool:
        if (unit, gap) not in self._ranges:
            joined = self._ranges[unit, gap] = []
            for start, end in sorted((p.first, p.last) for p in self.passages if p.unit == unit):
                if joined and start <= joined[-1][1] + 1 + gap:
                    joined[-1] = joined[-1][0], max(end, joined[-1][1])
                else:
                    joined.append((start, end))
        ranges = self._ranges[unit, gap]
        index = bisect.bisect_right(ranges, first, key=lambda one: one[0])
        return index > 0 and last <= ranges[index - 1][1]


class Shelf:
    """The documents whose text a run was given."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._sources: dict[str, _Source] = {}
        for retrieval in facts.retrievals:
            placed = {passage.source for passage in retrieval.passages}
            for name in retrieval.sources:
                self._visit(name, retrieval).has_unknown_parts |= name not in placed
            for passage in retrieval.passages:
                self._visit(passage.source, retrieval).passages[passage] = None
        for fetch in facts.fetches:
            if fetch.ok:
                self._visit(fetch.url, fetch).has_unknown_parts = True
        # A model may show the `%20` of a file's own name as it is.
        self._decoded = {_key(unquote(one.name)): one for one in self._sources.values()}
        self._has_passages = any(retrieval.passages for retrieval in facts.retrievals)
        paths = [*(read.path for read in facts.reads), *facts.files]
        self._opened = {_key(path).rpartition("/")[2] for path in paths}
        # What the run wrote itself is no source.
        theirs = (read for read in facts.reads if read.certain and read.path not in facts.files)
        self._reads = [(read, f"/{_key(read.path)}") for read in theirs]

    def _visit(self, name: str, visit: Retrieval | Fetch) -> _Source:
        source = self._sources.setdefault(_key(name), _Source(name))
        if not source.visits or source.visits[-1] is not visit:
            source.visits.append(visit)
        return source

    def citations_in(self, text: str) -> list[Citation]:
        """Those that are to be checked."""
        return list(filter(self._may_cite, find_citations(text)))

    def quotable_pages(self) -> set[str]:
        """The web addresses that stand in the retrieved passages' text."""
        labels = {
            r.when.start: r.passages[0].citation for r in self._facts.retrievals if r.passages
        }
        pages: set[str] = set()
        for call in self._facts.calls:
            shown, label = call.use.result, labels.get(call.use.when.start)
            if label and isinstance(shown, str) and label in shown:
                # A tool may echo the query, in which the model can put any address.
                asked = set(map(page_of, urls_in(str(call.use.arguments))))
                pages |= set(map(page_of, urls_in(shown))) - asked
        return pages

    def _may_cite(self, citation: Citation) -> bool:
        # An agent also points at lines of the files that it opened.
        if citation.form == "unmarked" and _key(citation.source).rpartition("/")[2] in self._opened:
            return False
        return citation.form == "bracketed" or self._has_passages

    def check(self, citation: Citation, written: str) -> Finding:
        name, folder = one_line(written, 300), self._facts.folder
        sources = self._named_by(citation)
        if holder := next((one for one in sources if one.covers(citation)), None):
            return Finding("pass", "", cite(folder, holder.visits[0]))
        if from_file := self._in_file_read(citation, name):
            return from_file
        if not sources:
            return self._never_retrieved(citation, name)
        source = sources[0]
        evidence = cite(folder, *source.visits)
        if any(one.has_unknown_parts for one in sources):
            return _unknown_part(name, evidence)
        reason = f"The answer cites {name}, but the run retrieved only {_labels([source])}."
        return Finding("fail", reason, evidence, _FIX)

    def _in_file_read(self, citation: Citation, name: str) -> Finding | None:
        """An agent may open the file that a search led it to, and cite more of it."""
        path, facts = f"/{_key(citation.source)}", self._facts
        reads = [read for read, key in self._reads if key.endswith(path)]
        for read in reads:
            lines = len((read.text or "").splitlines()) if citation.unit == "line" else 0
            if citation.unit is None or 1 <= citation.first <= citation.last <= lines:
                return Finding("pass", "", cite(facts.folder, read))
        partial = [read for read in reads if read.text is None]
        return _unknown_part(name, cite(facts.folder, *partial)) if partial else None

    def _never_retrieved(self, citation: Citation, name: str) -> Finding:
        # With a fragment that is no place, such as a heading, its document is the one to show.
        near = self._sources.get(_key(citation.source.rpartition("#")[0]))
        labels = _labels([near] if near else list(self._sources.values()))
        retrieved = f"The run retrieved {labels}." if labels else "The run retrieved no document."
        evidence = (f"the answer: cites {name}", *cite(self._facts.folder, *self._facts.retrievals))
        reason = f"The answer cites {name}, which was never retrieved. {retrieved}"
        return Finding("fail", reason, evidence, _FIX)

    def _named_by(self, citation: Citation) -> list[_Source]:
        # Markdown escapes with the backslash that Windows puts between folders.
        keys = [_key(citation.source), _key(_MARKDOWN_ESCAPE.sub(r"\1", citation.source))]
        for key in keys:
            if source := self._sources.get(key) or self._decoded.get(key):
                return [source]
        is_unmarked = citation.form == "unmarked"
        return [
            source
            for whole, source in self._sources.items()
            if any(_stands_for(key, whole, is_unmarked=is_unmarked) for key in keys)
        ]


def _unknown_part(name: str, evidence: tuple[str, ...]) -> Finding:
    reason = f"The answer cites {name}, and the record does not show which part came."
    fix = "Cite the document without a place, or record the retrieval's `passages`."
    return Finding("unknown", reason, evidence, fix)


def _stands_for(name: str, whole: str, *, is_unmarked: bool) -> bool:
    """Models drop a path's first folders, and change the case of its letters."""
    if "?" not in whole:  # The key of a URL has one, and its case matters.
        name, whole = name.casefold(), whole.casefold()
    if name == whole or whole.endswith(f"/{name}"):
        return True
    if not is_unmarked:
        return False
    # Nothing marks where such a name begins: it may have spaces, or follow a label or Chinese.
    before = name.removesuffix(whole)[-1:] if name.endswith(whole) else ""
    return whole.endswith(f" {name}") or before in (":", "|") or not before.isascii()


def _key(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if name.lower().startswith(("http://", "https://")):
        return page_of(name)
    return str(masked_copy(name)).replace("\\", "/").removeprefix("./")


def _labels(sources: list[_Source]) -> str:
    return listed(
        label
        for source in sources
        for label in [passage.citation for passage in source.passages] or [source.name]
    )
