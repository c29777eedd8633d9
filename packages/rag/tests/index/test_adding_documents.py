"""`Index.add` and `remove`, with a scripted embedder."""

import asyncio
from types import SimpleNamespace

import pytest

from troth.core.errors import ModelError
from troth.core.models import Embeddings
from troth.rag import Chunk, Document, Index, MarkdownChunker, Place, RagError, RecursiveChunker
from troth.rag.stores import SQLiteIndexStore


def sections(*bodies):
    return Document(id="a", text="".join(f"# Part {n}\n\n{b}\n\n" for n, b in enumerate(bodies)))


async def test_a_document_is_found_after_reopening_with_its_source_and_place(path, embedder):
    text = "# Pets\n\nThe cat sleeps.\n\n# Money\n\nThe tax is due.\n"
    async with Index(path, embedder=embedder, chunker=MarkdownChunker()) as index:
        report = await index.add([Document(id="a", text=text, source="a.md", metadata={"n": 1})])
    assert (report.added, report.chunks, report.usage.cost) == (("a",), 2, 2e-6)
    async with Index(path, embedder=embedder) as index:
        hit = (await index.search("When is the tax due?"))[0]
    assert (hit.document_id, hit.text) == ("a", "# Money\n\nThe tax is due.")
    assert (hit.source, hit.place, hit.metadata) == (
        "a.md",
        Place("line", 5, 7, ("Money",)),
        {"n": 1},
    )


async def test_reading_creates_no_file(path, embedder):
    async with Index(path, embedder=embedder) as index:
        hits = await index.search("cat")
        assert (hits, hits.note) == ([], "Nothing has been indexed here.")
        assert [await index.documents(), await index.describe()] == [[], None]
        assert [await index.remove("a"), str(await index.add([]))] == [0, "no documents"]
    assert not path.exists()


async def test_an_unchanged_document_costs_nothing(index, embedder):
    await index.add(sections("cat", "tax"))
    embedder.texts.clear()
    report = await index.add(sections("cat", "tax"))
    assert (report.unchanged, report.chunks, embedder.texts) == (("a",), 0, [])


async def test_a_change_pays_only_for_the_chunks_that_changed(index, embedder):
    await index.add(sections("cat", "tax"))
    embedder.texts.clear()
    assert (await index.add(sections("cat", "car"))).updated == ("a",)
    assert [text.split()[-1] for text in embedder.texts] == ["car"]
    assert await index.search("tax", method="keyword") == []


async def test_new_metadata_is_stored_and_embeds_nothing(index, embedder):
    await index.add(Document(id="a", text="cat", metadata={"team": "red"}))
    await index.add(Document(id="a", text="cat", metadata={"team": "blue"}))
    assert embedder.texts == ["cat"]
    assert [entry.metadata for entry in await index.documents()] == [{"team": "blue"}]


async def test_another_chunker_cuts_the_documents_again(path):
    document = Document(id="a", text="The cat sleeps all day long. " * 40)
    async with Index(path, embedder=None) as index:
        before = await index.add(document)
    async with Index(path, embedder=None, chunker=RecursiveChunker(tokens=32, overlap=0)) as index:
        after = await index.add(document)
    assert after.updated == ("a",)
    assert after.chunks > before.chunks


async def test_a_removed_document_is_not_found(index):
    await index.add([Document(id="a", text="cat"), Document(id="b", text="cat")])
    assert await index.remove(["a", "a", "unknown"]) == 1
    assert [hit.document_id for hit in await index.search("cat")] == ["b"]


async def test_a_blank_document_replaces_the_old_text(index):
    await index.add(Document(id="a", text=" \n"))
    await index.add(Document(id="a", text="cat"))
    await index.add(Document(id="a", text=""))
    assert await index.search("cat") == []
    assert [entry.chunks for entry in await index.documents()] == [0]


async def test_a_refused_document_keeps_its_old_version_and_stops_no_other(index):
    await index.add(Document(id="b", text="old cat"))
    texts = {"a": "cat", "b": "forbidden cat", "c": "cat and car"}
    with pytest.raises(RagError, match=r"refused 1 .*\n- 'b': That text is forbidden"):
        await index.add([Document(id=id, text=text) for id, text in texts.items()])
    assert {hit.text for hit in await index.search("cat")} == {"cat", "old cat", "cat and car"}


async def test_after_an_outage_finished_batches_are_not_paid_for_again(index, embedder):
    documents = [Document(id=f"d{n}", text=f"word{n}.") for n in range(200)]
    embedder.down_for = ["word199."]
    with pytest.raises(ModelError, match="down"):
        await index.add(documents)
    embedder.down_for = ()
    report = await index.add(documents)
    assert (len(report.unchanged), len(report.added), len(embedder.texts)) == (128, 72, 200)


async def test_a_long_document_appears_whole_and_keeps_its_finished_vectors(index, embedder):
    long = sections(*(f"word{n}." for n in range(300)))
    embedder.down_for = ["word299."]
    with pytest.raises(ModelError, match="down"):
        await index.add(long)
    assert await index.search("word0", method="keyword") == []
    embedder.down_for = ()
    assert (await index.add(long)).chunks == len(embedder.texts) == 300
    assert (await index.search("Part 7 word7", method="vector"))[0].score > 0.8


async def test_searches_during_writes_see_one_version_of_a_document(path, embedder):
    async def write():
        for version in range(15):
            await writer.add(sections(*[f"cat v{version}"] * 3))

    writer = Index(path, embedder=embedder, chunker=MarkdownChunker())
    async with writer, Index(path, embedder=embedder) as reader:
        writing = asyncio.create_task(write())
        while not writing.done():
            assert len({hit.text.split()[-1] for hit in await reader.search("cat")}) <= 1
        await writing
        assert [hit.text[-3:] for hit in await reader.search("cat")] == ["v14"] * 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("a text", "got a str.*add_folder"),
        ({"id": "a"}, "got a dict"),
        ([Document(id="a", text="cat"), "b"], "Item 1 .* is a str"),
        ([Document(id="a", text="cat"), Document(id="a", text="car")], "Two documents .* 'a'"),
    ],
)
async def test_bad_documents_are_refused_before_any_is_written(index, given, cause):
    with pytest.raises(RagError, match=cause):
        await index.add(given)
    assert await index.documents() == []


@pytest.mark.parametrize(
    ("vectors", "cause"), [([], "did not give 1"), ([[float("nan")]], "NaN"), ([["x"]], "did not")]
)
async def test_an_embedders_bad_vectors_are_not_stored(index, embedder, vectors, cause):
    async def compute(texts, purpose):
        return Embeddings(vectors)

    embedder.compute = compute
    with pytest.raises(RagError, match=cause):
        await index.add(Document(id="a", text="cat"))
    assert await index.documents() == []


@pytest.mark.parametrize(
    "location",
    [
        "host=db user=me password=secret",
        '"postgresql://me:secret@db/app"',
        "pgvector:postgresql://me:secret@db/app",
        "jdbc:postgresql://db/app?password=secret",
        "postgresql:/me:secret@db/app",
        "postgresql+psycopg:/me:secret@db/app",
        "postgres//me:secret@db/app",
        "me:secret@db/app",
        "chroma:localhost:8000",
    ],
)
def test_a_mistyped_server_is_not_taken_for_a_file(location):
    with pytest.raises(RagError, match=r"chroma\+http://") as raised:
        Index(location)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["data/host=web1/a.db", "sqlite:///host=a/a.db", "me@work/a.db"])
def test_an_odd_file_name_is_a_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Index(name, embedder=None) as index:
        index.add_sync(Document("a", "cat"))
    assert (tmp_path / name.removeprefix("sqlite:///")).is_file()


async def test_a_store_needs_only_the_methods_and_is_left_open():
    inner = SQLiteIndexStore(":memory:")
    own = SimpleNamespace(**{name: getattr(inner, name) for name in dir(inner) if name[0] != "_"})
    async with Index(own, embedder=None) as index:
        await index.add(Document("a", "cat"))
    assert [entry.id for entry in inner.entries()] == ["a"]


async def test_a_chunk_outside_its_document_is_refused():
    class Overreaching:
        fingerprint = "overreaching"

        async def split(self, document, bench):
            return [Chunk(0, 99)]

    with pytest.raises(RagError, match="within the text's 3 characters"):
        await Index(":memory:", embedder=None, chunker=Overreaching()).add(Document("a", "cat"))


@pytest.mark.parametrize(
    ("location", "options", "cause"),
    [
        ("", {}, "cannot name an index"),
        (3, {}, "cannot hold an index"),
        ("mysql://me:secret@host/db", {}, r"^No store is known for mysql://\. "),
        (":memory:", {"embedder": "ollama:all-minilm"}, "connect_embedder"),
        (":memory:", {"chunker": RecursiveChunker}, "must be a chunker"),
    ],
)
def test_bad_arguments_are_refused_at_once(location, options, cause):
    with pytest.raises(RagError, match=cause):
        Index(location, **options)
