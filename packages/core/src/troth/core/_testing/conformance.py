"""The tests that every store must pass."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable
from typing import Any

from troth.core._stability import stable
from troth.core._stores.protocol import Lease, RunInfo, Store, StoredValue
from troth.core.errors import OwnershipLost, RunBusy, RunExists, RunNotFound


@stable
class StoreConformance:
    """Subclass this as a pytest class, and write `connect`. It needs no pytest plugin."""

    def connect(self) -> Store:
        """A new handle on this test's database, which starts empty."""
        raise NotImplementedError("Return a Store from `connect`.")

    def __init_subclass__(cls) -> None:
        for name, check in vars(_Checks).items():
            if name.startswith("test_") and not hasattr(cls, name):
                setattr(cls, name, _as_test(check))


def _as_test(check: Any) -> Any:
    @contextlib.asynccontextmanager
    async def opened(suite: StoreConformance) -> AsyncIterator[Store]:
        store = suite.connect()
        try:
            yield store
        finally:
            await store.aclose()

    async def run(suite: StoreConformance) -> None:
        async with opened(suite) as store, opened(suite) as other:
            await check(_Checks(store, other))

    def test(self: StoreConformance) -> None:
        asyncio.run(run(self))

    return test


async def _refused(error: type[Exception], operation: Awaitable[object]) -> None:
    try:
        await operation
    except error:
        return
    raise AssertionError(f"Expected {error.__name__}.")


def _same(found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"Expected {expected!r}, and found {found!r}.")


class _Checks:
    def __init__(self, store: Store, other: Store) -> None:
        self.store, self.other = store, other

    def _add(self, lease: Lease, position: int, *entries: bytes) -> Awaitable[None]:
        return self.store.append(lease, position, entries, status=None, sync=False)

    async def _ids(self, status: Any = None, limit: int = 100, **options: Any) -> list[str]:
        runs = await self.other.list_runs(status=status, limit=limit, **{"before": None} | options)
        return [run.id for run in runs]

    async def test_entries_come_back_whole_and_in_order(self) -> None:
        entries = [b"0", "é\u2028'\"".encode(), b"x" * 2_000_000, *(b"%d" % n for n in range(300))]
        lease = await self.store.create("r", "flow", entries[:1])
        await self._add(lease, 1, *entries[1:3])
        await self.store.append(lease, 3, entries[3:], status="done", sync=True)
        _same(await self.other.read("r"), entries)
        _same(await self.other.read("r", 301), entries[301:])
        _same(await self.other.read("r", 999), [])

    async def test_run_ids_are_text_and_never_patterns(self) -> None:
        ids = ["a", "A", "a%", "a_", "a'; DROP TABLE runs; --", "../a", "é 日本"]
        for id in ids:
            await self.store.create(id, "flow", [id.encode()])
        _same([await self.other.read(id) for id in ids], [[id.encode()] for id in ids])

    async def test_an_id_is_used_once(self) -> None:
        await self.store.create("r", "flow", [b"first"])
        await _refused(RunExists, self.other.create("r", "flow", [b"second"]))
        _same(await self.store.read("r"), [b"first"])

    async def test_a_missing_run_is_named_as_such(self) -> None:
        await _refused(RunNotFound, self.store.read("r"))
        await _refused(RunNotFound, self.store.info("r"))
        await _refused(RunNotFound, self.store.acquire("r"))
        await _refused(RunNotFound, self.store.request_cancel("r"))
        await _refused(RunNotFound, self._ids(before="r"))

    async def test_one_of_many_racers_owns_a_run(self) -> None:
        await self.store.release(await self.store.create("r", "flow", [b"0"]))
        racers = [store.acquire("r") for store in (self.store, self.other) * 8]
        outcomes = await asyncio.gather(*racers, return_exceptions=True)
        _same(sorted(type(o).__name__ for o in outcomes), ["Lease", *[RunBusy.__name__] * 15])

    async def test_a_stale_lease_is_fenced_off(self) -> None:
        stale = await self.store.create("r", "flow", [b"0"])
        await self.store.release(stale)
        await _refused(OwnershipLost, self._add(stale, 1, b"late"))
        current = await self.store.acquire("r")
        _same(current.epoch > stale.epoch, True)
        await _refused(OwnershipLost, self._add(stale, 1, b"late"))
        await _refused(OwnershipLost, self.store.delete(stale))
        await self.store.release(stale)
        await self._add(current, 1, b"1")
        _same(await self.other.read("r"), [b"0", b"1"])

    async def test_a_repeated_append_adds_only_what_is_new(self) -> None:
        lease = await self.store.create("r", "flow", [b"0"])
        await self._add(lease, 1, b"1")
        await self._add(lease, 1, b"1")
        await self._add(lease, 1, b"1", b"2")
        _same(await self.other.read("r"), [b"0", b"1", b"2"])

    async def test_concurrent_runs_keep_their_own_entries(self) -> None:
        async def fill(id: str) -> None:
            lease = await self.store.create(id, "flow", [id.encode()])
            for position in range(1, 6):
                await self._add(lease, position, f"{id}.{position}".encode())

        await asyncio.gather(*(fill(str(n)) for n in range(40)))
        for n in range(40):
            _same(await self.other.read(str(n), 1), [b"%d.%d" % (n, i) for i in range(1, 6)])

    async def test_closing_gives_up_runs(self) -> None:
        await self.store.create("r", "flow", [b"0"])
        await self.store.aclose()
        _same((await self.other.acquire("r")).run_id, "r")

    async def test_a_deleted_run_leaves_nothing_behind(self) -> None:
        old = await self.store.create("r", "flow", [b"old", b"older"])
        await self.store.delete(old)
        _same(await self._ids(), [])
        await self.store.create("r", "flow", [b"new"])
        await _refused(OwnershipLost, self._add(old, 1, b"late"))
        _same(await self.other.read("r"), [b"new"])

    async def test_runs_are_listed_by_status_and_in_pages(self) -> None:
        leases = [await self.store.create(id, "flow", [b"0"]) for id in "abcd"]
        await self.store.append(leases[0], 1, [b"1"], status="paused", sync=False)
        await self.store.append(leases[1], 1, [b"1"], status="done", sync=False)
        for lease in leases[:3]:
            await self.store.release(lease)
        for status, id in [("paused", "a"), ("done", "b"), ("interrupted", "c"), ("running", "d")]:
            _same(await self._ids(status), [id])
            _same((await self.other.info(id)).status, status)
        _same(await self._ids(limit=3), ["d", "c", "b"])
        _same(await self._ids(before="c"), ["b", "a"])

    async def test_an_inserted_run_keeps_its_status_and_times(self) -> None:
        statuses: list[Any] = ["done", "queued", "sleeping", "interrupted"]
        infos = [
            RunInfo(
                id=status, workflow=f"w{n % 2}", status=status, created_at=n, updated_at=n + 0.5
            )
            for n, status in enumerate(statuses, 1000)
        ]
        for info in infos:
            await self.store.insert(info, [b"0", b"1"])
        await _refused(RunExists, self.other.insert(infos[0], [b"other"]))
        _same(await self.other.list_runs(status=None, limit=9, before=None), infos[::-1])
        _same(await self._ids(workflow="w1"), ["interrupted", "queued"])
        _same(await self._ids(updated_before=1001.5), ["done"])
        _same(await self._ids("sleeping", workflow="w0", updated_before=2000), ["sleeping"])
        await self._add(await self.store.acquire("queued"), 2, b"2")
        _same(await self.other.read("queued"), [b"0", b"1", b"2"])
        _same((await self.store.info("queued")).status, "running")

    async def test_a_cancel_request_reaches_only_the_present_owner(self) -> None:
        lease = await self.store.create("r", "flow", [b"0"])
        _same(await self.store.cancel_requests(), set())
        await self.other.request_cancel("r")
        _same(await self.store.cancel_requests(), {"r"})
        await self.store.release(lease)
        await self.other.request_cancel("r")
        await self.store.acquire("r")
        _same(await self.store.cancel_requests(), set())

    async def test_shared_values_keep_their_order_and_expire(self) -> None:
        for key, value in [("z", b"1"), ("a", b"2"), ("z", b"3")]:
            await self.store.put("space", key, value, expires_at=None)
        await self.store.put("space", "later", b"4", expires_at=time.time() + 3600)
        await self.store.put("elsewhere", "z", b"5", expires_at=None)
        await self.store.put("space", "gone", b"6", expires_at=time.time() - 3600)
        _same(await self.other.scan("space"), [b"3", b"2", b"4"])
        _same([await self.other.get("space", k) for k in ("z", "gone", "no")], [b"3", None, None])
        await self.store.clear("space")
        _same([await self.other.scan(space) for space in ("space", "elsewhere")], [[], [b"5"]])

    async def test_all_shared_values_can_be_walked(self) -> None:
        later = float(int(time.time()) + 3600)
        kept = [StoredValue("é'", f"{999 - n}", b"\0%d" % n, None) for n in range(450)]
        kept.append(StoredValue("s" * 4000, "k" * 4000, b"", later))
        for value in [*kept, StoredValue("é'", "gone", b"", 1.0)]:
            await self.store.put(value.space, value.key, value.value, expires_at=value.expires_at)
        found = [value async for value in self.other.values()]
        _same(sorted(found, key=lambda value: len(value.space)), kept)

    async def test_updates_of_a_shared_value_take_turns(self) -> None:
        def add_one(value: bytes | None) -> bytes:
            return (value or b"") + b"x"

        await self.store.put("space", "key", b"old", expires_at=time.time() - 3600)
        handles = [self.store, self.other] * 20
        await asyncio.gather(*(h.update("space", "key", add_one, expires_at=None) for h in handles))
        await self.store.update("space", "key", lambda _: None, expires_at=time.time() - 3600)
        _same(await self.other.get("space", "key"), b"x" * 40)
