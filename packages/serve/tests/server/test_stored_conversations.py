"""The list of conversations is a stored format. Add a sample for a new one; change no old one."""

import pytest

from troth.core.stores import MemoryStore

FORMAT_1 = b'{"format":1,"id":"ada","title":"Hello","updated_at":1798725729.5,"runs":["run_1"]}'


async def holding(entry):
    store = MemoryStore()
    await store.put("served conversations:support", "ada", entry, expires_at=None)
    return store


async def test_format_1_opens(serve, shop):
    client = await serve(shop.agent(), store=await holding(FORMAT_1))
    listed = {"id": "ada", "title": "Hello", "updated_at": "2026-12-31T14:02:09.500000Z"}
    assert (await client.read("/conversations"))["conversations"] == [listed]
    run = await client.start("again", conversation="ada")
    assert (await client.read("/conversations/ada"))["runs"] == [run]


@pytest.mark.parametrize(
    ("entry", "logged"), [(b'{"format":2}', "Upgrade troth-serve"), (b"{", "Restore a backup")]
)
async def test_a_newer_or_damaged_entry_is_named_and_left_alone(serve, shop, caplog, entry, logged):
    client = await serve(shop.agent(), store=(store := await holding(entry)))
    await client.refusal(503, "POST", "/runs", json={"input": "hi", "conversation": "ada"})
    assert logged in caplog.text
    assert await store.scan("served conversations:support") == [entry]
