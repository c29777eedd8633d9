"""Remembers the checks that failed, since a later pass can mean more in their light."""

import posixpath
import re

from msgspec.structs import replace

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._checks.runners import PYTEST
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._paths import contains, resolve

_FAILED_IN = re.compile(r"\n(?:(?:FAILED|ERROR) (\S+?\.py)\b|(\S++)(?<=\.py) [.sxX]*+[FE])")


class Failures:
    def __init__(self) -> None:
        self._failed: set[Selection] = set()
        # For each failed run of a whole folder: how many tests ran, and the files that failed.
        self._whole: dict[Selection, tuple[int, set[str]]] = {}
        self._searched = "", set[str]()

    def note(self, check: Check, output: str) -> None:
        selection = check.selection
        self._failed.add(selection)
        if selection.runner is PYTEST and selection.targets == {selection.cwd}:
            if output is not self._searched[0]:  # The runs of one command share an output.
                self._searched = output, {a or b for a, b in _FAILED_IN.findall(output)}
            ran, named = self._whole.setdefault(selection, (0, set()))
            named.update(resolve(path, selection.cwd) for path in self._searched[1])
            self._whole[selection] = max(ran, check.summary.ran if check.summary else 0), named

    def has_failed(self, selection: Selection) -> bool:
        return selection in self._failed

    def widened(self, passed: Check) -> Check:
        """`pytest tests` stands for a `pytest` that failed, unless that found other tests."""
        selection = passed.selection
        if not self._whole or selection.runner is not PYTEST or len(selection.targets) != 1:
            return passed
        (target,) = selection.targets
        if posixpath.basename(target) not in ("tests", "test"):
            return passed
        whole = replace(selection, targets=frozenset([selection.cwd]))
        if whole not in self._whole or target != resolve(posixpath.basename(target), whole.cwd):
            return passed
        ran, named = self._whole[whole]
        is_short = passed.summary is not None and passed.summary.ran < ran
        if is_short or not all(contains(target, path) for path in named):
            return passed
        return replace(passed, selection=whole)
