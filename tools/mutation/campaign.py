"""Tries many mutants, each in the cheapest way that is true to it."""

import contextlib
import gc
import importlib
import itertools
import re
import sys

import pytest

from mutation.children import ToolError
from mutation.mutants import Mutant
from mutation.results import Results
from mutation.survey import Survey
from mutation.targets import Target
from mutation.trials import IMPORT, Ending, Importing, Swapping, can_swap, with_collected_tests


class Campaign:
    def __init__(
        self, target: Target, survey: Survey, results: Results, seconds: float | None, pattern: str
    ) -> None:
        self._survey, self._results, self._seconds = survey, results, seconds
        self._tests, self._log = survey.tests(), target.home / "trial.log"
        self._pattern = pattern
        self._sound = {IMPORT}
        self._settled: set[str] = set()
        self._count = 0

    def run(self, mutants: list[Mutant]) -> None:
        self._count = len(mutants)
        for name in self._survey.libraries:
            if not name.startswith("_"):  # Imported before `asyncio`, `_asyncio` breaks it.
                with contextlib.suppress(ImportError):
                    importlib.import_module(name)
        if swappable := [mutant for mutant in mutants if mutant.in_body and can_swap(mutant)]:
            self._swap_each(swappable)
        gc.freeze()
        self._sound = {IMPORT}
        importing = Importing(self._tests, self._log)
        for mutant in mutants:
            if mutant.name not in self._settled:
                self._settle(mutant, *self._try(mutant, importing))

    def _swap_each(self, mutants: list[Mutant]) -> None:
        def work(session: pytest.Session) -> None:
            swapping = Swapping(session, self._tests, self._log)
            for mutant in mutants:
                ending, is_complete = self._try(mutant, swapping)
                # A swap comes too late to change what the function did on import.
                if ending.status != "survived" or not self._results.runs_on_import(mutant):
                    self._settle(mutant, ending, is_complete)

        before = set(sys.modules)
        with_collected_tests(list(self._survey.files), work)
        for name in set(sys.modules) - before:
            if name.partition(".")[0] in ("troth", "packages", "conftest"):
                del sys.modules[name]

    def _try(self, mutant: Mutant, trials: Importing | Swapping) -> tuple[Ending, bool]:
        """How it ended, and whether it met every test that covers it."""
        every = self._results.tests_for(mutant)
        tests = [test for test in every if re.search(self._pattern, test)]
        if self._seconds is not None:
            spent = itertools.accumulate((self._tests[test].seconds for test in tests), initial=0.0)
            tests = [test for test, at in zip(tests, spent, strict=False) if at < self._seconds]
        ending = trials.run(mutant, tests) if tests else Ending("survived")
        if ending.status != "survived" and ending.test not in self._sound:
            if trials.run(None, [ending.test]).status != "survived":
                said = self._log.read_text()[-4000:]
                raise ToolError(f"{ending.test} fails alone on the unchanged code.\n{said}")
            self._sound.add(ending.test)
        return ending, len(tests) == len(every)

    def _settle(self, mutant: Mutant, ending: Ending, is_complete: bool) -> None:
        self._results.add(mutant, ending, is_complete=is_complete)
        self._settled.add(mutant.name)
        if (left := self._count - len(self._settled)) and not left % 50:
            self._results.save()
            print(f"{left} mutants to go.", file=sys.stderr)
