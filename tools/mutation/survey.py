"""Runs the tests on the unchanged code, to learn how long each takes and which lines it runs."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import coverage
import msgspec
import pytest

from mutation.children import ToolError, forked
from mutation.mutants import digest_of
from mutation.targets import Target

SLOW_SECONDS = 1.5
Lines = dict[str, set[int]]


class Test(msgspec.Struct):
    seconds: float = 0.0
    lines: Lines = {}


class FileSurvey(msgspec.Struct):
    digest: str
    tests: dict[str, Test] = {}


class Survey(msgspec.Struct):
    files: dict[str, FileSurvey] = {}
    slow: dict[str, str] = {}  # The digest of each one's file. They are left out until it changes.
    on_import: Lines = {}
    libraries: list[str] = []

    def tests(self) -> dict[str, Test]:
        return {id: test for file in self.files.values() for id, test in file.tests.items()}


def file_of(test: str) -> str:
    return test.partition("::")[0]


def run_pytest(files: Sequence[str], plugin: object, *options: str) -> int:
    plugins = ("xdist", "asyncio", "timeout", "_hypothesis_pytestplugin", "no:cacheprovider")
    arguments = [
        *("-q", "-o", "addopts=", "-o", "timeout=0", "--import-mode=importlib"),
        # Imported before the fork, these plugins are too early to be rewritten.
        *("-W", "ignore::pytest.PytestAssertRewriteWarning", "--disable-plugin-autoload"),
        *(f"-p{name}" for name in plugins),
        f"--basetemp={os.environ['TMPDIR']}/pytest",
    ]
    return pytest.main([*arguments, *options, *files], plugins=[_Quick(), plugin])


class _Quick:
    def pytest_plugin_registered(self, plugin: Any) -> None:
        """The root conftest compiles every package at each start, and once is enough."""
        if compiler := getattr(plugin, "compileall", None):
            compiler.compile_dir = lambda *args, **options: True


def take_survey(target: Target, *, fresh: bool) -> Survey:
    """Only test files that have changed are run again, unless the target has changed too."""
    kept, log = target.home / "survey.json", target.home / "survey.log"
    survey = Survey()
    if kept.exists() and not fresh:
        survey = msgspec.json.decode(kept.read_bytes(), type=Survey)
    sources = digest_of(*(path.read_text() for path in target.sources()))
    digests = {file: sources + digest_of(Path(file).read_text()) for file in target.test_files()}
    survey.files = {f: known for f, known in survey.files.items() if digests.get(f) == known.digest}
    survey.slow = {t: d for t, d in survey.slow.items() if digests.get(file_of(t), "").endswith(d)}
    if new := {file: FileSurvey(d) for file, d in digests.items() if file not in survey.files}:
        print(f"Running {len(new)} test files on the unchanged code.", file=sys.stderr)
        survey.files |= new
        with forked(lambda send: _Surveyor(target, survey).run(list(new), send), log) as child:
            try:
                survey = child.recv()
                kept.write_bytes(msgspec.json.encode(survey))
            except EOFError:
                survey.files.clear()
        if len(survey.files) < len(digests):
            raise ToolError(f"The unchanged code fails.\n{log.read_text()[-4000:]}")
    return survey


class _Surveyor:
    def __init__(self, target: Target, survey: Survey) -> None:
        self._target, self._survey = target, survey
        self._paths = [str(path) for path in target.sources()]
        self._coverage = coverage.Coverage(data_file=None, config_file=False, include=self._paths)
        self._coverage.set_option("run:core", "ctrace")
        self._coverage.set_option("run:disable_warnings", ["no-data-collected"])
        self._seconds: dict[str, float] = {}
        self._skipped: set[str] = set()
        self._failed: set[str] = set()
        self._caches: list[Any] = []

    def run(self, files: list[str], send: Callable[[Survey], None]) -> None:
        self._coverage.start()
        if run_pytest(files, self, "--tb=short", "-o", "timeout=120") not in (0, 1, 5):
            return
        self._coverage.stop()
        for id, seconds in self._seconds.items():
            if seconds > SLOW_SECONDS:
                self._survey.slow[id] = digest_of(Path(file_of(id)).read_text())
            elif id not in self._skipped:
                self._survey.files[file_of(id)].tests[id] = Test(seconds)
        self._note_lines(is_whole=len(files) == len(self._survey.files))
        for file in self._failed:  # The rest need not run again.
            del self._survey.files[file]
        send(self._survey)

    def _note_lines(self, *, is_whole: bool) -> None:
        data, tests = self._coverage.get_data(), self._survey.tests()
        if not data.measured_files():
            raise ToolError(f"The tests did not import the copy in {self._target.copy}.")
        if is_whole:
            self._survey.on_import = {}
        for path in self._paths:
            for line, contexts in data.contexts_by_lineno(path).items():
                for context in contexts:
                    if context in tests:
                        tests[context].lines.setdefault(path, set()).add(line)
                    elif not context:
                        self._survey.on_import.setdefault(path, set()).add(line)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self._survey.slow]
        libraries = set(self._survey.libraries)
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") or ""
            if file in self._paths:
                self._caches += [v for v in vars(module).values() if hasattr(v, "cache_clear")]
            elif file and not file.startswith(str(self._target.copy)):
                if name.startswith(("troth.", "packages.")):
                    raise ToolError(f"{name} came from {file}, and not from the copy.")
                libraries.add(name)
        self._survey.libraries = sorted(libraries)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._coverage.switch_context(item.nodeid)
        for cache in self._caches:  # Or only the first test would seem to run a cached function.
            cache.cache_clear()
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._seconds[report.nodeid] = self._seconds.get(report.nodeid, 0) + report.duration
        if report.failed:
            self._failed.add(file_of(report.nodeid))
        if report.skipped:
            self._skipped.add(report.nodeid)
