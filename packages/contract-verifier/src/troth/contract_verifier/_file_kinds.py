"""What a file is for, going by its name."""

import posixpath
import re
from typing import Literal

from troth.contract_verifier._paths import is_temporary, relative

Role = Literal["source", "test", "docs", "scratch"]

_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|htmlcov|[^/]*\.egg-info)"
    r"(?:/|$)|(?:^|/)(?:\.coverage|coverage\.xml|\.DS_Store|nohup\.out)$|\.(?:py[co]|class|o)$"
)
_BUILT = re.compile(
    r"(?:(?:packages|apps|crates)/[^/]+/)?(?:_?build|dist|target|out|obj|coverage|\.next|\.cache)/"
    r"|docs?/_build/"
)
_CODE = r"(?:py|[cm]?[jt]sx?|rb|go|rs|php|java|kt|cs|fs|c|cc|cpp|sh|swift|scala|exs?|lua|dart|r|\*)"
_IS_CODE = re.compile(rf"\.{_CODE}$", re.I)
_BACKUP = re.compile(r"\.(?:bak|backup|orig|rej)$")
_LOG = re.compile(r"\.(?:log|tmp)$")
_SCRATCH = re.compile(r"(?i)\.?(?:scratch|scratchpad|tmp)(?:/|$|\.\w+$)")
_THROWAWAY = re.compile(
    r"\.(?:out|patch|diff)$|(?:^|/)(?:patch|diff|out|output|log|te?mp)\.txt$"
    r"|^(?:repro|reproduce|reproduction|scratch|scratchpad)(?:[_.-]|\d)[^/]*$|^te?mp\d*\.\w+$"
    r"|^\.?(?:scratch|scratchpad|te?mp)(?:/|$)",
    re.I,
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?i:tests?|specs?(?!/.*\.(?:py|ya?ml|json|md)$)|__tests__|__snapshots__|fixtures|testdata|tests[_-]\w+|e2e"
    r"|cypress|(?:unit|integration|functional|android)[_-]?tests?)|[\w.]+\.\w*Tests?|\w+Tests)(?:/|$)"
)
_TEST_FILE = re.compile(
    rf"(?i:^test_.*(?:\.{_CODE}|\*)$|^tests?\.{_CODE}$|^conftest\.py$|\.feature$"
    rf"|[._-](?:tests?|spec|cy|e2e)\.{_CODE}$)"
    r"|\w(?:Tests?|IT|Spec)\d*\.(?:java|kt|cs|fs|php|swift|scala)$"
    rf"|^test(?:\*|[A-Z].*\.{_CODE}$)"
)
_NAMED_DOCUMENT = re.compile(
    r"^(?:readme|changelog|changes|news|notes|todo|licen[cs]e|authors|notice|\w*summary)"
    r"(?:\.(?:txt|md|rst))?$|^readme\..*\.md$",
    re.I,
)
_DOCUMENT = re.compile(r"\.(?:mdx?|markdown|rst|adoc)$|^\.gitignore$", re.I)
_DOCS_ASSET = re.compile(
    r"(?:^|/)docs?/.*\.(?:png|jpe?g|gif|svg)$|^docs?/(?!.*req).*\.(?:txt|html|css)$"
    r"|^(?:docs?/)?(?:whatsnew|changelog(?:\.d)?|news(?:fragments)?|release-?notes)/",
    re.I,
)


def is_code(path: str) -> bool:
    return bool(_IS_CODE.search(path))


def is_built(path: str) -> bool:
    """Whether a project's path lies where builds write. Deeper down, `build/` is source."""
    return bool(_BUILT.match(path))


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def is_test_file(path: str) -> bool:
    """Whether the name is that of a file of tests, rather than a helper beside them."""
    return bool(_TEST_FILE.search(posixpath.basename(path)))


def role_of(path: str, folder: str, *, existed: bool) -> Role:
    """What a file is for. One that was there before the run needs a plainer name to be scratch."""
    short, name = relative(path, folder), posixpath.basename(path)
    if _LITTER.search(short) or _SCRATCH.match(short) or is_temporary(path, folder):
        return "scratch"
    # Among tests, an `expected.out` or a `fix.patch` is what they compare with.
    among_tests = _TEST_FOLDER.search(short)
    if not among_tests and (_LOG.search(name) or (not existed and _THROWAWAY.search(short))):
        return "scratch"
    if not existed and _BACKUP.search(name):
        return "scratch"
    if _NAMED_DOCUMENT.search(name) and not (among_tests and name.endswith(".txt")):
        return "docs"
    is_document = _DOCUMENT.search(name) or (_DOCS_ASSET.search(short) and not is_code(name))
    if among_tests:
        return "test"
    return "docs" if is_document else "test" if is_test_file(name) else "source"
