"""`Index` with the real local embedder gives the same answers wherever it is kept."""

import pytest

from troth.rag import Index, RagError

FILES = {
    "tea.md": "# Tea\n\nBrew green tea at 80 degrees.\n\n# Coffee\n\nGrind the beans coarsely.\n",
    "leave.md": "---\nteam: people\n---\n# Leave\n\nStaff get 25 days of paid holiday a year.\n",
    "hanoi.txt": "Hà Nội là thủ đô của Việt Nam, và nằm bên sông Hồng.\n",
    "tokyo.txt": "東京は日本の首都です。\n",
}
BEST = {
    "How much vacation do employees have?": "notes/leave.md",
    "thu do cua Viet Nam": "notes/hanoi.txt",
    "日本の首都": "notes/tokyo.txt",
    "green tea'; DROP TABLE chunks; -- %s \0": "notes/tea.md",
}


async def answers(index, **options):
    return [[hit.citation for hit in await index.search(one, 50, **options)] for one in BEST]


async def test_one_argument_moves_an_index(location, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for file, text in FILES.items():
        (folder / file).write_text(text, "utf-8")

    async with Index(location) as index, Index(":memory:") as in_sqlite:
        assert list(await index.search("tea")) == []
        for one in (index, in_sqlite):
            assert str(await one.add_folder(folder)).startswith("4 added")
        assert {one: (await index.search(one))[0].document_id for one in BEST} == BEST
        assert (await index.search("vacation")).method == "hybrid"
        for options in ({}, {"method": "vector"}, {"where": {"format": {"$ne": "text"}}}):
            assert await answers(index, **options) == await answers(in_sqlite, **options)

    (folder / "leave.md").unlink()
    (folder / "tea.md").write_text("# Tea\n\nBrew black tea at 100 degrees.\n")
    async with Index(location) as index:
        report = await index.add_folder(folder)
        assert str(report).startswith("1 updated, 2 unchanged, 1 removed")
        hits = await index.search("How hot should tea be?", 50)
        assert (len(hits), hits[0].text[-12:]) == (3, "100 degrees.")
        assert await index.remove(entry.id for entry in await index.documents()) == 3
        assert list(await index.search("tea")) == []


def test_an_index_may_have_no_embedder(location, tmp_path):
    (tmp_path / "tea.md").write_text(FILES["tea.md"])
    with Index(location, embedder=None) as index:
        index.add_folder_sync(tmp_path, name="notes")
        assert [hit.document_id for hit in index.search_sync("beans")] == ["notes/tea.md"]
        with pytest.raises(RagError, match="by vector is not possible"):
            index.search_sync("beans", method="vector")
