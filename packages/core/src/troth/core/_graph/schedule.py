"""Decides which triggered nodes run now, so that a join waits for every branch and fires once."""

from collections.abc import Sequence
from dataclasses import dataclass

from troth.core._graph.routing import END
from troth.core._graph.shape import Shape

Names = tuple[str, ...]


@dataclass(slots=True)
class _Trigger:
    # Where its branch split from others. A way through one of these starts a new round of the
    # same branches, so it is no reason to wait.
    forks: frozenset[str]
    sources: frozenset[str]
    leads_branch: bool


class Schedule:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._triggered: dict[str, _Trigger] = {}
        self._running: dict[str, _Trigger] = {}
        self._found_in_order: dict[str, set[str]] = {}
        self._found: dict[tuple[str, frozenset[str]], set[str]] = {}

    def advance(self, ways: Sequence[tuple[str, Sequence[str]]]) -> tuple[Names, Names]:
        """All that is triggered once these sources lead to these targets, and what runs next."""
        if len(ways) == 1 and len(targets := ways[0][1]) == 1 and not self._triggered:
            # One line of work, for which `_take` has already forgotten every split.
            only = () if targets[0] == END else (targets[0],)
            return only, only
        for source, targets in ways:
            self._trigger(source, targets)
        return tuple(self._triggered), tuple(self._take())

    def _trigger(self, source: str, targets: Sequence[str]) -> None:
        forks = self._running[source].forks if source in self._running else frozenset()
        if splits := len(targets) > 1:
            forks |= {source}
        for target in targets:
            if (earlier := self._triggered.get(target)) is not None:
                earlier.forks |= forks
                earlier.sources |= {source}
                earlier.leads_branch = False
            elif target != END:
                leads = splits or target == source
                self._triggered[target] = _Trigger(forks, frozenset([source]), leads)

    def _take(self) -> list[str]:
        """The nodes of the next step, in the order in which they were triggered."""
        names = list(self._triggered)
        if len(names) <= 1:
            self._triggered, self._running = {}, {}  # One line of work: every split has joined.
            return names
        # Only what lies ahead of a node can wait for it, so a wide step need not try every pair.
        forks = frozenset.intersection(*(each.forks for each in self._triggered.values()))
        ahead = {name: self._reachable(name, forks) for name in names}
        pairs = ((y, x) for y in names for x in self._triggered.keys() & ahead[y] if x != y)
        fed = {x for y, x in pairs if self._feeds(y, x)}
        free = [x for x in names if x not in fed] or names
        unsure = [y for y in names if any(map(self._shape.is_open_ended, ahead[y]))]
        ready = [x for x in free if not any(self._may_feed(y, x) for y in unsure if y != x)]
        # When each might feed the other, a join is most likely the one declared later.
        ready = ready or [next(name for name in self._shape.nodes if name in free)]
        self._running = {name: self._triggered.pop(name) for name in ready}
        return ready

    def _in_order(self, start: str) -> set[str]:
        if start not in self._found_in_order:
            self._found_in_order[start] = self._shape.reachable_in_order(start)
        return self._found_in_order[start]

    def _reachable(self, start: str, stop_at: frozenset[str]) -> set[str]:
        if (start, stop_at) not in self._found:
            self._found[start, stop_at] = self._shape.reachable(start, stop_at=stop_at)
        return self._found[start, stop_at]

    def _ahead_of(self, name: str, other: str) -> set[str]:
        return self._reachable(name, self._shared_forks(name, other))

    def _shared_forks(self, name: str, other: str) -> frozenset[str]:
        return self._triggered[name].forks & self._triggered[other].forks

    def _feeds(self, feeder: str, name: str) -> bool:
        if name not in self._ahead_of(feeder, name):
            return False
        if feeder in self._ahead_of(name, feeder):
            # Each leads to the other, so one of the two ways goes back round a loop.
            return self._way_forward(feeder, name) > self._way_forward(name, feeder)
        if name in self._in_order(feeder):
            return True
        # A way through a node that follows this one, and need not come back to it, is a repeat.
        after = self._ahead_of(name, feeder) & self._ahead_of(feeder, name)
        loops = {node for node in after if self._can_end_without(node, name)}
        return name in self._reachable(feeder, self._shared_forks(feeder, name) | loops)

    def _way_forward(self, start: str, goal: str) -> tuple[bool, bool, bool]:
        """Signs that the goal comes after the start, the surest first."""
        unavoidable = not self._can_end_without(start, goal)
        repeats_nothing = goal in self._reachable(start, self._triggered[goal].sources - {start})
        return unavoidable, repeats_nothing, goal in self._in_order(start)

    def _can_end_without(self, start: str, name: str) -> bool:
        return any(map(self._shape.may_end_at, self._reachable(start, frozenset([name])) - {name}))

    def _may_feed(self, feeder: str, name: str) -> bool:
        """Whether the feeder's own branch has a router that does not say where it leads."""
        if self._triggered[name].leads_branch:
            return False
        own = self._ahead_of(feeder, name) - self._ahead_of(name, feeder)
        return any(map(self._shape.is_open_ended, own - self._triggered[name].forks))
