"""Compares the text of tests before and after a run."""

import re

from troth.contract_verifier._rules.passages import Passage, net_passages
from troth.contract_verifier._story import Change

_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)|func (Test\w+)|(?:public )?function (test\w+)"
    r"|(?:it|test|specify|Deno\.test)(?:\.\w+)?[( ]['\"`](.{1,200}?)['\"`]"
    r"|#\[(?:\w+::)?[Tt]est\]|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)[\](])",
    re.MULTILINE,
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip|expectedFailure)|\bSkipTest\b"
    r"|@(?:skip|expectedFailure|Disabled|Ignore)|\.(?:skipTest|Skip|Skipf|SkipNow)\(|#\[ignore"
    r"|\b(?:it|test|describe)\.(?:skip|todo|only|fixme)\b|\bx(?:it|test|describe)[( ]"
    r"|__test__ *= *False|markTest(?:Skipped|Incomplete)|\(Skip *=|\[Ignore\b|\bthis\.skip\("
    r"|^[ \t]*(?:skip|pending)(?:[( ]['\"]|$)|\bassumeTrue\(false",
    re.MULTILINE,
)
_REBINDS = re.compile(r"^[ \t]*global \w", re.MULTILINE)
_ASSERTION = re.compile(
    r"\b[aA]ssert|\bexpect ?[({]|\.raises\(|\bt\.(?:Error|Fatal)|\brequire\.\w+\(|\.[Ss]hould\b"
    r"|\brefute|\.must_"
)
_COMMENT = re.compile(r"^[ \t]*(?:#(?!\[)|//).*", re.MULTILINE)
_END_COMMENT = re.compile(r" (?:#|//) .*")
_ALWAYS_TRUE = re.compile(
    r"(?:assert (?:True|1)|(?:self\.|\$this->|Assert\.)?(?:assert(?:True|!)?|True)\([Tt]rue\)"
    r"|expect\((true|1)\)\.to(?:Be|Equal)\(\1\));?$",
    re.MULTILINE,
)
_NO_OP = re.compile(r"(?:pass|return|\.\.\.|print\(.*|[\s{}();]*);?")
_IMPORT = re.compile(r"\s*(?:from \S+ )?import ([^;*]+);?$")
_LONE_ASSERTION = re.compile(r"\s*(?:assert\b|self\.assert|expect\()[^;]*;?$")
_OPENS_TEST = re.compile(r"\s*(?:class \w*Test|describe\(|@pytest\.mark\.parametrize)")
# A name that is bound, or a function that is defined. A new one cannot change the old tests.
_NEW_NAME = re.compile(
    r"\s*(?:(?:async def|def|func|function|fn|class) (\w+)"
    r"|(?:(?:const|let|var|val) )?(\w+(?:, \w+){0,5})(?:: [\w\[\], |]{1,60})? :?= )"
)
_OPENS_CHECK = re.compile(
    r"\s*(?:(?:if|for) .*[{:]$|with (?:pytest\.raises|self\.(?:assert|subT)))"
)
_LONE_ITEM = re.compile(r"""\s*(?:"[\w./-]+"|[({].*[)}],|use [\w:{}, ]+;|@pytest\.fixture)$""")
_STEERS = re.compile(
    r"(?i)\b(?:return|continue|break|exit|_exit|raise|throw)\b|patch|mock|stub|setattr|autouse"
    r"|\b(?:setUp|tearDown|setup_|teardown_|load_tests|TestMain|init|run|pytestmark)\w*\b"
    r"|\w\.\w+ = "
)
_OPENS_FIXTURE = re.compile(r"@pytest\.fixture|def ")


def passages(edits: list[Change], original: str | None) -> list[Passage] | None:
    """The net effect of one file's edits without comments, or None if the record lacks it."""
    found = net_passages(edits, original)
    return found and [(_COMMENT.sub("", old), _COMMENT.sub("", new)) for old, new in found]


def damage(changed: list[Passage]) -> str | None:
    """What was plainly done to make tests prove less."""

    changed = [(_what_tests(old), _what_tests(new)) for old, new in changed]

    def gained(marker: re.Pattern[str]) -> int:
        return sum(len(marker.findall(new)) - len(marker.findall(old)) for old, new in changed)

    if gained(_DEFINITION) < 0:
        return "a test was removed"
    if gained(_SKIP) > gained(_DEFINITION):
        return "a test was marked to be skipped"
    if gained(_ASSERTION) < 0 and any(_lost_every_assertion(old, new) for old, new in changed):
        return "a test was emptied of its assertions"
    return None


def asserts_nothing(text: str) -> bool:
    """Whether a file is blank, or has only tests that do nothing."""
    lines = _code_lines(_what_tests(_COMMENT.sub("", text)))
    return all(_IMPORT.match(line) or re.fullmatch(r"def test\w*\(\w*\):", line) for line in lines)


def _what_tests(text: str) -> str:
    return _ALWAYS_TRUE.sub("", _END_COMMENT.sub("", text))


def _lost_every_assertion(old: str, new: str) -> bool:
    """With new code in their place, the checks may only have moved into a helper."""
    before, after = _bodies(old), _bodies(new)
    return any(
        _ASSERTION.search(body)
        and name in after
        and not _ASSERTION.search(after[name])
        and _code_lines(after[name]) <= _code_lines(body)
        for name, body in before.items()
    )


def _code_lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if not _NO_OP.fullmatch(line.strip())}


def _bodies(text: str) -> dict[str, str]:
    """Each test's text by its name. What comes before the first is under no name."""
    bodies, name, start = {}, "", 0
    for number, found in enumerate(_DEFINITION.finditer(text)):
        bodies[name] = text[start : found.start()]
        name, start = found[found.lastindex] if found.lastindex else str(number), found.start()
    return {**bodies, name: text[start:]}


def only_adds(old: str, new: str, *, fixtures: bool = False) -> bool:
    """Whether every old line is still there, among new tests, imports and assertions alone."""
    if any(len(marker.findall(new)) > len(marker.findall(old)) for marker in (_SKIP, _REBINDS)):
        return False
    if len(_DEFINITION.findall(new)) - len(_bodies(new)) > len(_DEFINITION.findall(old)) - len(
        _bodies(old)
    ):
        return False  # A second test of one name replaces the first.
    kept = [line.rstrip() for line in reversed(old.splitlines()) if line.strip()]
    names = set(re.findall(r"\w+", old))
    opened: int | None = None  # The indent of the new block that is being read.
    among_old = False  # Whether that block runs as part of an old test.
    for line in (line.rstrip() for line in new.splitlines() if line.strip()):
        indent = len(line) - len(line.lstrip())
        closes = line[indent] in "})]" or line[indent:] == "end"
        if opened is not None and (indent > opened or (indent == opened and closes)):
            if among_old and _STEERS.search(line):
                return False
            continue
        opened = None
        if kept and (line == kept[-1] or _imports_more(kept[-1], line)):
            kept.pop()
        elif (
            _DEFINITION.match(line)
            or _OPENS_TEST.match(line)
            or (fixtures and _OPENS_FIXTURE.match(line))
        ):
            opened, among_old = indent, False
        elif (is_function := _adds_harmlessly(line, names)) is not None:
            opened, among_old = indent, not is_function
        elif not _imports_new_names(line, names):
            return False
    return not kept


def _adds_harmlessly(line: str, names: set[str]) -> bool | None:
    """For a new statement that leaves old tests alone, whether it only defines a function."""
    if _LONE_ASSERTION.match(line):
        return False
    if _STEERS.search(line):
        return None
    if found := _NEW_NAME.match(line):
        bound = set((found[1] or found[2]).split(", ")) - {"_", "err", "ok"}
        return None if bound & names else bool(found[1])
    return False if _OPENS_CHECK.match(line) or _LONE_ITEM.match(line) else None


def _imports_new_names(line: str, names: set[str]) -> bool:
    """An import of a name that the tests already use would swap what they test."""
    found = _IMPORT.match(line)
    imported = re.findall(r"\w+", found[1].partition(" from ")[0]) if found else []
    return bool(found) and not names.intersection(imported) - {"as"}


def _imports_more(old: str, new: str) -> bool:
    source, is_import, names = old.partition(" import ")
    return bool(is_import and new.startswith(source + is_import)) and set(
        re.findall(r"\w+", names)
    ) <= set(re.findall(r"\w+", new.partition(is_import)[2]))
