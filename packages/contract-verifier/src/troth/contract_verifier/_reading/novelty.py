"""Tells a new file from an overwritten one, where a redirect or a tool does not say.

An agent can overwrite only a file whose name it was shown or could guess.
"""

import posixpath
import re

from troth.contract_verifier._paths import is_test_file, role_of

# Each look searches all that the run was shown, so their number has to be bounded.
_MAX_LOOKS = 40
_USUAL = re.compile(
    r"(?i)readme|changelog|license|makefile|dockerfile|justfile|gemfile|rakefile|setup|conftest"
    r"|__\w+__|main|app|index|lib|mod|utils?|helpers?|config|settings|models|views|urls|types"
    r"|server|cli|core|tests?|pyproject|package|requirements|tsconfig|cargo|go|pom|build|tox|pytest"
    r"|jest|vitest|ci|"
)
_USUAL_FOLDERS = ("src", "pkg", "cmd", "internal", "docs", "doc", "scripts", "spec", "bin", "data")
_TEST_AFFIX = re.compile(r"^test_?|_(?:tests?|spec)$|Tests?$")


class Novelty:
    def __init__(self, task: str) -> None:
        self._shown: list[object] = [task]
        self._listings: dict[str, set[str]] = {}
        self._looks = 0
        self._has_looked_around = False

    def show(self, text: object, *, of_project: bool = False) -> None:
        """Note what the agent saw. `of_project` text came from its files or their listing."""
        if text:
            self._shown.append(text)
            self._has_looked_around |= of_project

    def list_folder(self, folder: str, listing: str) -> None:
        self._listings[folder] = {word.rstrip("*@/") for word in listing.split()}

    def was_listed(self, path: str) -> bool | None:
        """None if no listing would have shown the file."""
        folder, name = posixpath.split(path)
        names = self._listings.get(folder or ".")
        return None if names is None or name[:1] == "." or " " in name else name in names

    def is_new_folder(self, name: str) -> bool:
        return name not in _USUAL_FOLDERS and self.is_new(name.replace(".", "_") + ".py")

    def is_new(self, path: str) -> bool:
        stem = posixpath.basename(path).partition(".")[0]
        if not self._has_looked_around or self._looks >= _MAX_LOOKS or _USUAL.fullmatch(stem):
            return False
        if role_of(path, "", existed=True) == "test" and not is_test_file(path):
            return False  # Expected results often follow a pattern of names.
        self._looks += 1
        # Whoever has seen `calc.py` can guess `test_calc.py`.
        names = [stem, _TEST_AFFIX.sub("", stem) + "."] if is_test_file(path) else [stem]
        self._shown = [shown := "\n".join(map(str, self._shown))]
        return not any(_has_word(shown, name) for name in names)


def _has_word(text: str, name: str) -> bool:
    if name not in text:
        return False
    end = r"[a-z]{1,4}\b(?![.(])" if name.endswith(".") else r"(?!\w)"
    return bool(re.search(rf"{re.escape(name)}(?<!\w{re.escape(name)}){end}", text))
