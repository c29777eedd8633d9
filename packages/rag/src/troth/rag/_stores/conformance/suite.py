"""Turns the checks into the methods of a pytest class."""

import contextlib
from collections.abc import Callable

from troth.core import beta
from troth.rag._stores.conformance import searching, sharing, storing
from troth.rag._stores.conformance.samples import same, unit
from troth.rag._stores.protocol import IndexStore

Check = Callable[[IndexStore, IndexStore], None]


@beta
class IndexStoreConformance:
    """Subclass this as a pytest class, and write `connect`. It needs no pytest plugin."""

    def connect(self) -> IndexStore:
        """A new handle on this test's index, which does not exist at first."""
        raise NotImplementedError("Return an IndexStore from `connect`.")

    def is_created(self) -> bool | None:
        """Whether the database holds anything of this test's index. None leaves that untested."""
        return None

    def test_reading_creates_nothing(self) -> None:
        with contextlib.closing(self.connect()) as store:
            same(store.settings(), None)
            same([store.entries(), store.entries(["a"]), store.chunks("a")], [[], [], []])
            same([store.nearest(unit(1), 3, None), store.matching({1: 1.0}, 3, None)], [[], []])
            same(store.notes("a"), {})
            store.remove(["a"])
            if self.is_created() is not None:
                same(self.is_created(), False)
                store.claim("settings", 0)
                same(self.is_created(), True)

    def __init_subclass__(cls) -> None:
        for module in (storing, searching, sharing):
            for name, check in vars(module).items():
                if name.startswith("test_") and not hasattr(cls, name):
                    setattr(cls, name, _as_test(check))


def _as_test(check: Check) -> Callable[[IndexStoreConformance], None]:
    def test(self: IndexStoreConformance) -> None:
        with contextlib.closing(self.connect()) as one, contextlib.closing(self.connect()) as other:
            check(one, other)

    return test
