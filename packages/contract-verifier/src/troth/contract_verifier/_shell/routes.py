"""Works out from one exit status what became of each program in a command."""

from typing import NamedTuple

Exit = tuple[int, bool]  # A program's number, and whether it succeeded.
START: Exit = (-1, True)


class Fate(NamedTuple):
    """Everything that could have become of a program, given how the command ended."""

    may_pass: bool
    may_fail: bool
    may_skip: bool

    @property
    def passed(self) -> bool:
        return self.may_pass and not (self.may_fail or self.may_skip)

    @property
    def may_run(self) -> bool:
        return self.may_pass or self.may_fail


class Routes:
    """The ways through a command. Programs are numbered in order, and routes only go forward."""

    def __init__(self) -> None:
        self._entries: list[set[Exit]] = []

    def add(self, entered_from: set[Exit]) -> int:
        self._entries.append(entered_from)
        return len(self._entries) - 1

    def fates(self, endings: set[Exit]) -> list[Fate]:
        """Keep only the routes that lead from the start to one of `endings`."""
        count = len(self._entries)
        reached = {-1}
        for number, entries in enumerate(self._entries):
            for source, _ in entries:
                if source in reached:
                    reached.add(number)
                    break
        taken: set[Exit] = set()
        earliest_source = count
        fates = []
        for number in range(count, -1, -1):
            may_pass, may_fail = (number, True) in taken, (number, False) in taken
            fates.append(Fate(may_pass, may_fail, earliest_source < number))
            if number == count or may_pass or may_fail:
                for entry in endings if number == count else self._entries[number]:
                    if entry[0] in reached:
                        taken.add(entry)
                        earliest_source = min(earliest_source, entry[0])
        return fates[:0:-1]
