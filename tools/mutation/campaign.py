"""Tries many mutants, each in the cheapest way that is true to it."""

import contextlib
import gc
import importlib
import itertools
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
        self, target: Target, survey: Survey, results: Results, seconds: float | None
    ) -> None:
        self._survey, self._results, self._seconds = survey, results, seconds
        self._tests, self._log = survey.tests(), target.home / "trial.log"
        self._sound = {IMPORT}
        self._left = 0

    def run(self, mutants: list[Mutant]) -> None:
        self._left = len(mutants)
        for name in self._survey.libraries:
            if not name.startswith("_"):  # Imported before `asyncio`, `_asyncio` breaks it.
                with contextlib.suppress(ImportError):
                    importlib.import_module(name)
        gc.freeze()
        # These go first, because this process has yet to import the project.
        importing, swappable = Importing(self._tests, self._log), []
        for mutant in mutants:
            if self._results.runs_on_import(mutant) or not can_swap(mutant):
                self._try(mutant, importing)
            else:
                swappable.append(mutant)

        def swap_each(session: pytest.Session) -> None:
            swapping = Swapping(session, self._tests, self._log)
            for mutant in swappable:
                self._try(mutant, swapping)

        if swappable:
            with_collected_tests(list(self._survey.files), swap_each)

    def _try(self, mutant: Mutant, trials: Importing | Swapping) -> None:
        tests = every = self._results.tests_for(mutant)
        if self._seconds is not None:
            spent = itertools.accumulate((self._tests[test].seconds for test in every), initial=0.0)
            tests = [test for test, at in zip(every, spent, strict=False) if at < self._seconds]
        ending = trials.run(mutant, tests) if tests else Ending("survived")
        if ending.status != "survived" and ending.test not in self._sound:
            if trials.run(None, [ending.test]).status != "survived":
                said = self._log.read_text()[-4000:]
                raise ToolError(f"{ending.test} fails alone on the unchanged code.\n{said}")
            self._sound.add(ending.test)
        self._results.add(mutant, ending, is_complete=len(tests) == len(every))
        self._left -= 1
        if self._left and not self._left % 50:
            self._results.save()
            print(f"{self._left} mutants to go.", file=sys.stderr)
