"""Tries one mutant against some tests, in a forked child."""

import functools
import gc
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, Literal

import pytest

from mutation.children import ToolError, forked
from mutation.mutants import Mutant
from mutation.survey import Test, file_of, run_pytest

Status = Literal["killed", "timed out", "survived"]
Send = Callable[[tuple[str, str]], None]
IMPORT = "(import)"
_START_SECONDS = 30.0


@dataclass(frozen=True)
class Ending:
    status: Status
    test: str = ""


def _watch(work: Callable[[Send], object], known: dict[str, Test], log: Path) -> Ending:
    test, limit, is_mutated = IMPORT, _START_SECONDS, False
    with forked(work, log) as child:
        while child.poll(limit):
            try:
                word, subject = child.recv()
            except EOFError:
                word, subject = "failed", ""
            if word == "mutated":
                is_mutated = True
            elif word == "starting":
                test, limit = subject, 1.5 + 5 * known[subject].seconds
            elif not is_mutated:
                raise ToolError(f"The mutant was never loaded.\n{log.read_text()[-4000:]}")
            else:
                return Ending("survived") if word == "passed" else Ending("killed", test)
    return Ending("timed out", test)


class _FirstFailure:
    """Leaves at once, because pytest takes longer to describe a failure than to run a test."""

    def __init__(self, tests: Sequence[str], send: Send) -> None:
        self._tests, self._send = tests, send

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if session.testsfailed:
            os._exit(1)
        by_id = {item.nodeid: item for item in session.items}
        items = [by_id[id] for id in self._tests if id in by_id]
        for item, following in itertools.zip_longest(items, items[1:]):
            self._send(("starting", item.nodeid))
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        self._send(("passed", ""))
        os._exit(0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            print(call.excinfo.exconly(), flush=True)
            os._exit(1)


class Importing:
    """Imports the project anew for each trial. Only so can code that runs on import be changed."""

    def __init__(self, known: dict[str, Test], log: Path) -> None:
        self._known, self._log = known, log

    def run(self, mutant: Mutant | None, tests: Sequence[str]) -> Ending:
        # Collecting every file costs more than most trials, so the likeliest file goes alone.
        first = [test for test in tests if file_of(test) == file_of(tests[0])]
        ending = self._run(mutant, first)
        if ending.status == "survived" and (rest := [t for t in tests if t not in first]):
            return self._run(mutant, rest)
        return ending

    def _run(self, mutant: Mutant | None, tests: Sequence[str]) -> Ending:
        def work(send: Send) -> None:
            get_code = SourceFileLoader.get_code

            def get_mutated_code(loader: SourceFileLoader, name: str) -> CodeType | None:
                if mutant is None or loader.path != mutant.path:
                    return get_code(loader, name)
                code = _compiled(mutant)
                send(("mutated", ""))
                return code

            setattr(SourceFileLoader, "get_code", get_mutated_code)  # noqa: B010 - for mypy
            if mutant is None:
                send(("mutated", ""))
            files = list(dict.fromkeys(map(file_of, tests)))
            run_pytest(files, _FirstFailure(tests, send), "--tb=no", "-s")

        return _watch(work, self._known, self._log)


class Swapping:
    """Forks from collected tests, and swaps the code of the mutated function."""

    def __init__(self, session: pytest.Session, known: dict[str, Test], log: Path) -> None:
        self._session, self._known, self._log = session, known, log
        self._functions: dict[tuple[str, str], list[FunctionType]] = {}
        gc.unfreeze()
        for value in gc.get_objects():
            if type(value) is FunctionType:
                code = value.__code__
                place = code.co_filename, code.co_qualname.partition(".<locals>")[0]
                self._functions.setdefault(place, []).append(value)
        gc.freeze()

    def run(self, mutant: Mutant | None, tests: Sequence[str]) -> Ending:
        def work(send: Send) -> None:
            if mutant is not None:
                self._swap_in(mutant)
            send(("mutated", ""))
            plugin = _FirstFailure(tests, send)
            self._session.config.pluginmanager.register(plugin)
            plugin.pytest_runtestloop(self._session)

        return _watch(work, self._known, self._log)

    def _swap_in(self, mutant: Mutant) -> None:
        """Closures that the function has already made get their new code too."""
        codes = _codes_of(mutant.function, _compiled(mutant))
        for function in self._functions[mutant.path, mutant.function]:
            old = function.__code__
            alike = [code for code in codes if code.co_qualname == old.co_qualname]
            new = min(alike, key=lambda code: abs(code.co_firstlineno - old.co_firstlineno))
            function.__code__ = new


def can_swap(mutant: Mutant) -> bool:
    """A closure cannot take code that uses other variables than it holds."""

    def closures(module: CodeType) -> list[tuple[str, tuple[str, ...]]]:
        codes = _codes_of(mutant.function, module)
        return [(code.co_name, code.co_freevars) for code in codes if code.co_name[0] != "<"]

    return closures(_compiled(mutant)) == closures(_original(mutant.path))


def with_collected_tests(files: Sequence[str], work: Callable[[pytest.Session], Any]) -> None:
    errors: list[BaseException] = [ToolError("The tests could not be collected.")]

    class Plugin:
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            if not session.testsfailed:
                errors.clear()
                try:
                    work(session)
                except (ToolError, KeyboardInterrupt) as error:
                    errors.append(error)
            return True

    status = run_pytest(files, Plugin(), "-qq", "--tb=short", "-s")
    if errors or status:
        raise errors[0] if errors else ToolError(f"pytest ended with status {status}.")


def _compiled(mutant: Mutant) -> CodeType:
    return compile(mutant.source(), mutant.path, "exec", dont_inherit=True)


@functools.cache
def _original(path: str) -> CodeType:
    return compile(Path(path).read_text(), path, "exec", dont_inherit=True)


def _codes_of(function: str, code: CodeType) -> list[CodeType]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    found = [each for constant in inner for each in _codes_of(function, constant)]
    return [code, *found] if code.co_qualname.partition(".<locals>")[0] == function else found
