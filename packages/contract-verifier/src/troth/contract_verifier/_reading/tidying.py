"""Works out what `rm debug_*.py` and `rm -r trial/` took away."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._facts import Facts
from troth.contract_verifier._story import Change

_MAX_SWEEPS = 50  # Each one looks at every file that the run has changed.


class Tidying:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._sweeps = facts, 0

    def spelt_out(self, removal: Change) -> Iterator[Change]:
        """The run's own files that a removal takes in, and then what is left of it."""
        target, own = removal.path or "", []
        is_many = not removal.exact or "." not in posixpath.basename(target)[1:]
        if is_many and target and not removal.moved_to and self._sweeps < _MAX_SWEEPS:
            self._sweeps += 1
            own = [
                path
                for path, changes in self._facts.files.items()
                if changes[0].may_create and changes[-1].kind != "delete"
                if path != target and (paths.contains(target, path) or paths.matches(path, target))
            ]
        yield from (replace(removal, path=path, exact=True) for path in own)
        if not own or removal.exact or self._may_take_others(target):
            yield removal

    def _may_take_others(self, pattern: str) -> bool:
        """A pattern at the top that begins with a word is aimed at the run's own scripts."""
        folder = self._facts.folder
        short = paths.relative(pattern, folder)
        if "/" in short or paths.is_pattern(short[:3]):
            return True
        older = (
            read.path for read in self._facts.reads[:1000] if read.path not in self._facts.files
        )
        if any(paths.matches(path, pattern) for path in older):
            return True
        tested = (t for check in self._facts.checks[-20:] for t in check.selection.targets)
        tests_lie_below = any("/" in paths.relative(target, folder) for target in tested)
        return short.startswith(("test*", "test_*")) and not tests_lie_below
