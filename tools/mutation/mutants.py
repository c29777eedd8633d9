"""Every mutant of a file, named so that the name outlasts edits elsewhere in the file."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import libcst as cst
import msgspec
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider

from mutation import operators

MODULE = "<module>"
_CONTEXT_CHARACTERS = 24
_LONGEST_CHANGE = 60


class Mutant(msgspec.Struct, frozen=True):
    path: str
    function: str  # The outermost one, or else the class or `MODULE`.
    change: str  # One line, and unique in the function.
    span: tuple[int, int]
    replacement: str
    lines: tuple[int, int]  # Of its statement, or of a compound statement's head.
    in_body: bool  # If not, it takes effect when the module is imported.
    digest: str  # Of the function, or else of the file.

    @property
    def place(self) -> str:
        return f"{Path(self.path).name}:{self.function}"

    @property
    def name(self) -> str:
        return f"{self.place}: {self.change}"

    def source(self) -> str:
        text = Path(self.path).read_text()
        return text[: self.span[0]] + self.replacement + text[self.span[1] :]


def digest_of(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=8).hexdigest()


def mutants_of(path: Path, cache: Path) -> list[Mutant]:
    recipe = (Path(file).read_text() for file in (__file__, operators.__file__))
    kept = cache / f"{digest_of(str(path), path.read_text(), *recipe)}.json"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(msgspec.json.encode(list(_File(path).mutants())))
    return msgspec.json.decode(kept.read_bytes(), type=list[Mutant])


class _File:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, path.read_text()
        wrapper = MetadataWrapper(cst.parse_module(self._text), unsafe_skip_copy=True)
        self._module = wrapper.module
        self._ranges = wrapper.resolve(WhitespaceInclusivePositionProvider)
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self._text))]

    def mutants(self) -> Iterator[Mutant]:
        sources, names = {self._text}, Counter[str]()
        for mutant in self._below(self._module, ()):
            if (source := mutant.source()) not in sources:
                sources.add(source)
                names[mutant.name] += 1
                suffix = f" #{names[mutant.name]}" if names[mutant.name] > 1 else ""
                yield msgspec.structs.replace(mutant, change=mutant.change + suffix)

    def _below(self, node: cst.CSTNode, parents: tuple[cst.CSTNode, ...]) -> Iterator[Mutant]:
        if not operators.is_exempt(node):
            for old, new in operators.changes(node, parents):
                yield self._mutant(old, self._module.code_for_node(new), (*parents, node))
            for child in node.children:
                yield from self._below(child, (*parents, node))

    def _mutant(self, old: cst.CSTNode, new: str, nodes: tuple[cst.CSTNode, ...]) -> Mutant:
        function = next((node for node in nodes if isinstance(node, cst.FunctionDef)), None)
        outer = nodes if function is None else nodes[: nodes.index(function) + 1]
        names = [n.name.value for n in outer if isinstance(n, cst.ClassDef | cst.FunctionDef)]
        start, end = self._span(old)
        return Mutant(
            path=str(self._path),
            function=".".join(names) or MODULE,
            change=_describe(self._text, start, end, new),
            span=(start, end),
            replacement=new,
            lines=self._statement_lines(nodes),
            in_body=function is not None and function.body in nodes,
            digest=digest_of(self._text[slice(*self._span(function or self._module))]),
        )

    def _statement_lines(self, nodes: tuple[cst.CSTNode, ...]) -> tuple[int, int]:
        kinds = cst.BaseSmallStatement | cst.BaseCompoundStatement | cst.MatchCase
        statement = next(node for node in reversed(nodes) if isinstance(node, kinds))
        first, last = self._lines(statement)
        if isinstance(body := getattr(statement, "body", None), cst.BaseSuite):
            last = self._lines(body)[0]
        return first, last

    def _lines(self, node: cst.CSTNode) -> tuple[int, int]:
        return self._ranges[node].start.line, self._ranges[node].end.line

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        ends = self._ranges[node].start, self._ranges[node].end
        start, end = (self._line_starts[at.line - 1] + at.column for at in ends)
        return start, end


def _describe(text: str, start: int, end: int, replacement: str) -> str:
    """Such as `if count «< → <=» limit:`."""
    parts = (re.sub(r"\n\s*", "\n", part) for part in (text[start:end], replacement))
    old, new = (re.findall(r"\w+|\s+|[-+<>=!|&]=|.", part) for part in parts)
    head = _shared_start(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _shared_start(old[::-1], new[::-1])[::-1]
    before = (text[:start] + "".join(head)).rpartition("\n")[2]
    after = ("".join(tail) + text[end:]).partition("\n")[0].partition("  #")[0]
    was, now = (" ".join("".join(part[: len(part) - len(tail)]).split()) for part in (old, new))
    change = f"«{was[:_LONGEST_CHANGE]} → {now[:_LONGEST_CHANGE]}»"
    return f"{before[-_CONTEXT_CHARACTERS:]}{change}{after[:_CONTEXT_CHARACTERS]}".strip()


def _shared_start(old: list[str], new: list[str]) -> list[str]:
    pairs = zip(old, new, strict=False)
    return [word for word, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
