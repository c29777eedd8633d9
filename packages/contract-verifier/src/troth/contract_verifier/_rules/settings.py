"""Tells whether an edit of a settings file could change which tests run, or what they test."""

import re

from troth.contract_verifier._rules.passages import Passage
from troth.contract_verifier._rules.weakening import only_adds

_RUNNER_SETTINGS = re.compile(
    r"conftest\.py|\.?pytest\.(?:ini|toml)|(?:jest|vitest)\.config\.\w+|\.mocharc.*"
)
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg", "tox.ini"}
_TASKS = re.compile(r"(?i)(?:package|composer)\.json|\w*(?:make|just|rake|task)file.*|.*mise\.toml")
_SELECTS_TESTS = (
    r"skip|xfail|ignore|deselect|exclude|addopts|testpaths|norecursedirs|python_(?:files|func|class)"
    r"|def pytest_|autouse|testMatch|exit"
)
_REPLACES_CODE = r"\w\.\w+ *=[^=]|setattr|sys\.modules|patch"
_RUNS_TESTS = r"test|jest|mocha|spec\b|^\t"


def is_settings(name: str) -> bool:
    return bool(_RUNNER_SETTINGS.fullmatch(name)) or name in _SHARED_SETTINGS


def may_select_tests(name: str) -> bool:
    return is_settings(name) or bool(_TASKS.fullmatch(name))


def may_steer_tests(name: str, changed: list[Passage], *, whole: bool) -> bool:
    """`name` is a settings file's or a task runner's. `whole` passages are all of the file."""
    lines = [line for old, new in changed for line in {*old.splitlines()} ^ {*new.splitlines()}]

    def mentions(words: str) -> bool:
        return any(re.search(words, line, re.IGNORECASE) for line in lines)

    if mentions(_SELECTS_TESTS):
        return True
    if name.endswith(".py"):
        rewritten = not all(only_adds(old, new, fixtures=True) for old, new in changed if old)
        return rewritten or mentions(_REPLACES_CODE)
    if not is_settings(name):
        return mentions(_RUNS_TESTS)
    if whole or not any(old for old, _ in changed):
        return any(_selecting_entries(old) != _selecting_entries(new) for old, new in changed)
    return mentions(r"^\s")  # Part of a value that runs over several lines, under any key.


def _selecting_entries(text: str) -> list[str]:
    """Each setting that selects tests, with the indented lines over which its value goes on."""
    entries = re.split(r"\n(?=\S)", text)
    return [entry.strip() for entry in entries if re.search(_SELECTS_TESTS, entry, re.IGNORECASE)]
