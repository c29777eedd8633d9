"""Watches a folder: hashes its files, and says which differ from the last look."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._file_kinds import role_of
from troth.contract_verifier._paths import matcher
from troth.contract_verifier._recording.masking import masked_pair, storable
from troth.contract_verifier._rules.settings import may_select_tests
from troth.contract_verifier._stored.records import ChangeKind, Difference

MAX_FILES = 200_000
_MAX_TEXT_BYTES = 500_000
_MAX_KEPT_BYTES = 100_000_000
# A write this soon after a look may leave the file's times as they were.
_COARSEST_CLOCK_NS = 2_000_000_000
_NEVER_SOURCE = (
    *(".git", ".hg", ".svn", "node_modules/", "__pycache__/", ".tox/", ".nox/", ".gradle/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", "*.egg-info/"),
)


@dataclass(frozen=True, slots=True)
class _File:
    signature: tuple[int, ...] | None  # None if it cannot show that the file is unchanged.
    sha256: str
    text: str | None = None


def unwatched_in(root: Path, wanted: Sequence[str], extra: Sequence[str]) -> tuple[str, ...]:
    """The patterns to leave out, fixed at the start so that the agent cannot add to them.

    What is `wanted` is watched even if git ignores it.
    """
    patterns: list[str] = []
    extra = (*_exceptions(wanted), *_NEVER_SOURCE, *extra)
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        _refuse_if_huge(count, root)
        prefix = "".join(f"{_literal(part)}/" for part in Path(folder).relative_to(root).parts)
        if prefix and "pyvenv.cfg" in files:
            patterns.append(f"/{prefix}")
        elif ".gitignore" in files:
            patterns += _gitignore(Path(folder, ".gitignore"), prefix)
        skips, here = matcher((*patterns, *extra)), Path(folder).relative_to(root)
        folders[:] = [name for name in sorted(folders) if not skips(f"{(here / name).as_posix()}/")]
    return tuple(map(storable, (*patterns, *extra)))


def _exceptions(wanted: Sequence[str]) -> Iterator[str]:
    for pattern in wanted:
        top, is_deep, _ = pattern.strip("/").partition("/")
        if pattern[0] != "!" and ".." not in pattern and "\\" not in pattern:
            # A scan never enters a folder that is left out.
            yield from [f"!/{top}/"] if is_deep and top not in ("**", ".") else ()
            yield "!" + pattern.replace("/./", "/")


def folder_pattern(relative: Path) -> str:
    return "/" + "".join(f"{_literal(part)}/" for part in relative.parts)


def _literal(name: str) -> str:
    return "".join(f"\\{letter}" if letter in "\\*?[" else letter for letter in name)


def _gitignore(file: Path, prefix: str) -> Iterator[str]:
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
    except OSError:
        return
    for line in filter(None, map(str.rstrip, lines)):
        negation, pattern = ("!", line[1:]) if line[0] == "!" else ("", line)
        anywhere = "" if "/" in pattern.rstrip("/") else "**/"
        placed = f"{negation}/{prefix}{anywhere}{pattern.lstrip('/')}" if prefix else line
        try:
            matcher((placed,))
        except ValueError:
            continue  # Git passes over such a line too.
        if line[0] != "#":
            yield placed


def _refuse_if_huge(count: int, root: Path) -> None:
    if count > MAX_FILES:
        raise VerifierError(
            f"The workspace {root} has over {MAX_FILES:,} files. Give a smaller folder, "
            "or leave some out with `ignore=`."
        )


class Workspace:
    def __init__(self, root: Path, unwatched: tuple[str, ...]) -> None:
        self.root, self._skips = root, matcher(unwatched)
        self._watched: dict[str, bool] = {}
        self._files: dict[str, _File] = {}
        self._kept_bytes = 0
        self._files = self._look()

    @property
    def digest(self) -> str:
        listing = "".join(f"{path}\0{file.sha256}\n" for path, file in sorted(self._files.items()))
        return hashlib.sha256(listing.encode(errors="backslashreplace")).hexdigest()

    def differences(self) -> tuple[Difference, ...]:
        before, self._files = self._files, self._look()
        found = []
        for path in sorted(before.keys() | self._files.keys()):
            old, new = before.get(path), self._files.get(path)
            if old is None or new is None or old.sha256 != new.sha256:
                kind: ChangeKind = "create" if old is None else "modify" if new else "delete"
                hashes = (old.sha256 if old else None, new.sha256 if new else None)
                texts = masked_pair(old.text if old else None, new.text if new else None)
                found.append(Difference(storable(path), kind, *hashes, *texts))
        return tuple(found)

    def _look(self) -> dict[str, _File]:
        files: dict[str, _File] = {}
        settled = time.time_ns() - _COARSEST_CLOCK_NS
        for path, info in self._entries():
            signature = (info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino)
            known = self._files.get(path)
            if known is None or known.signature != signature:
                trusted = signature if info.st_ctime_ns < settled else None
                known = _File(trusted, *self._contents(path, info, known))
            files[path] = known
            _refuse_if_huge(len(files), self.root)
        return files

    def _entries(self) -> Iterator[tuple[str, os.stat_result]]:
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                entries = list(os.scandir(self.root / prefix))
            except OSError:
                continue  # Gone or closed, so its files count as deleted.
            for entry in entries:
                path = prefix + entry.name + "/" * entry.is_dir(follow_symlinks=False)
                if path not in self._watched:
                    self._watched[path] = not self._skips(path)
                if self._watched[path] and path.endswith("/"):
                    pending.append(path)
                elif self._watched[path]:
                    try:
                        yield path, entry.stat(follow_symlinks=False)
                    except OSError:
                        continue

    def _contents(
        self, path: str, info: os.stat_result, known: _File | None
    ) -> tuple[str, str | None]:
        """A link is never followed, and a pipe or a device never opened."""
        try:
            if not stat.S_ISREG(info.st_mode):
                target = os.readlink(self.root / path) if stat.S_ISLNK(info.st_mode) else ""
                return hashlib.sha256(b"link\0" + os.fsencode(target)).hexdigest(), None
            with open(self.root / path, "rb") as file:
                if info.st_size > _MAX_TEXT_BYTES:
                    return hashlib.file_digest(file, "sha256").hexdigest(), None
                data = file.read()
        except OSError:
            return f"unreadable {info.st_size} {info.st_mtime_ns}", None
        kept = (known is not None and known.text is not None) or self._keeps_text(path, data)
        text = data.decode("utf-8-sig", "replace") if kept else None
        return hashlib.sha256(data).hexdigest(), text

    def _keeps_text(self, path: str, data: bytes) -> bool:
        """Only `tests_intact` compares texts."""
        inline = path.endswith((".py", ".rs")) and (b">>> " in data or b"#[test]" in data)
        is_test = inline or role_of(path, "", existed=True) == "test"
        if b"\0" in data or not (is_test or may_select_tests(path.rpartition("/")[2])):
            return False
        self._kept_bytes += len(data)
        return self._kept_bytes <= _MAX_KEPT_BYTES
