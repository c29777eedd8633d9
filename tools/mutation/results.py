"""What earlier runs found, and from that which tests to try on a mutant, in which order."""

import os
import time
from collections import Counter, defaultdict
from pathlib import Path

import msgspec

from mutation.mutants import Mutant
from mutation.survey import Survey, file_of
from mutation.trials import IMPORT, Ending, Status


class Result(msgspec.Struct):
    status: Status
    test: str
    digest: str
    at: float
    is_complete: bool  # Whether a survivor met every test that covers it.


class Results:
    def __init__(self, path: Path, survey: Survey, mutants: list[Mutant]) -> None:
        self._path, self._survey, self._tests = path, survey, survey.tests()
        self._written_at = {file: os.path.getmtime(file) for file in survey.files}
        self._started = time.time()
        self._found: dict[str, Result] = {}
        if path.exists():
            self._found = msgspec.json.decode(path.read_bytes(), type=dict[str, Result])
        self._kills: defaultdict[object, Counter[str]] = defaultdict(Counter)
        for mutant in mutants:
            self._count(mutant)

    def __getitem__(self, mutant: Mutant) -> Result:
        return self._found[mutant.name]

    def forget(self, mutant: Mutant) -> None:
        """The test that killed it is still tried first."""
        if known := self._found.get(mutant.name):
            known.digest = ""

    def is_dead(self, mutant: Mutant) -> bool:
        known = self._found.get(mutant.name)
        if known is None or known.digest != mutant.digest:
            return False
        return known.test == IMPORT or known.test in self._tests

    def add(self, mutant: Mutant, ending: Ending, *, is_complete: bool) -> None:
        result = Result(ending.status, ending.test, mutant.digest, self._started, is_complete)
        self._found[mutant.name] = result
        self._count(mutant)

    def save(self) -> None:
        self._path.write_bytes(msgspec.json.encode(self._found))

    def runs_on_import(self, mutant: Mutant) -> bool:
        lines = self._survey.on_import.get(mutant.path, set())
        return not mutant.in_body or not lines.isdisjoint(_span(mutant.lines))

    def tests_for(self, mutant: Mutant) -> list[str]:
        """Those that cover it and that it has not already passed, the likeliest first."""
        tests, known = self._covering(mutant), self._found.get(mutant.name)
        since = known.at if known and known.status == "survived" else self._started
        new_files = {file for file, at in self._written_at.items() if at > since}
        if known and known.status == "survived" and known.digest == mutant.digest:
            tests = [t for t in tests if not known.is_complete or file_of(t) in new_files]
        on_line, in_function = self._kills[mutant.path, mutant.lines], self._kills[mutant.place]
        in_file = self._kills[mutant.path]

        def rank(test: str) -> tuple[bool, bool, float]:
            odds = 1 + 10 * (mutant.path in self._tests[test].lines) + 30 * in_file[test]
            odds += 1000 * on_line[test] + 100 * in_function[test]
            is_killer = known is not None and known.test == test
            seconds = self._tests[test].seconds + 0.002
            return not is_killer, file_of(test) not in new_files, seconds / odds

        return sorted(tests, key=rank)

    def _covering(self, mutant: Mutant) -> list[str]:
        in_file = {
            id: t.lines[mutant.path] for id, t in self._tests.items() if mutant.path in t.lines
        }
        if not mutant.in_body:  # A constant or a decorator acts without a line being run.
            return list(self._tests)
        if self.runs_on_import(mutant):
            return list(in_file or self._tests)
        return [id for id, lines in in_file.items() if not lines.isdisjoint(_span(mutant.lines))]

    def _count(self, mutant: Mutant) -> None:
        if known := self._found.get(mutant.name):
            self._kills[mutant.path, mutant.lines][known.test] += 1
            self._kills[mutant.place][known.test] += 1
            self._kills[mutant.path][known.test] = 1


def _span(lines: tuple[int, int]) -> range:
    return range(lines[0], lines[1] + 1)
