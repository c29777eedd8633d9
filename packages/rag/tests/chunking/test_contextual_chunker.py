"""The model is scripted."""

import asyncio
import re

import pytest

from troth.core import Runner, workflow
from troth.core.errors import ModelError
from troth.core.models import AssistantMessage, Price, Reply
from troth.core.testing import ScriptedModel
from troth.rag import Chunk, Chunker, ContextualChunker, MarkdownChunker, RecursiveChunker
from troth.rag._document import Document
from troth.rag._errors import RagError

NOTES = Document(
    "a", "".join(f"# Part {n}\nText {{chunk}} {{{n}}}.\n" for n in range(6)), title="T"
)
PROMPT = "{document}@{chunk}"


def about(request):
    return "About " + request.messages[0].text.split("@# ")[1][:6]


def chunker_of(model, **options):
    return ContextualChunker(model, **{"chunker": MarkdownChunker(), "prompt": PROMPT, **options})


async def test_each_reply_is_context_and_is_paid_for_once(bench_of):
    model, bench = ScriptedModel(about, price=Price(input=1, output=1)), bench_of()
    chunks = await chunker_of(model).split(NOTES, bench)
    assert [chunk.context for chunk in chunks] == [f"T\nAbout Part {n}" for n in range(6)]
    assert model.requests[0].messages[0].text == NOTES.text + "@# Part 0\nText {chunk} {0}."
    assert model.requests[0].options == {"max_tokens": 200}
    assert await chunker_of(model).split(NOTES, bench) == chunks
    assert len(model.requests) == sum(usage.cost > 0 for usage in bench.spent) == 6
    await chunker_of(ScriptedModel(about, name="other")).split(NOTES, bench)
    assert len(bench.kept) == 12


async def test_a_failure_is_raised_as_itself_and_calls_under_way_are_kept(bench_of):
    failed, bench = asyncio.Event(), bench_of()

    async def fail_once(request):
        if about(request) == "About Part 2" and not failed.is_set():
            failed.set()
            raise ModelError("overloaded")
        await failed.wait()
        return about(request)

    chunker = chunker_of(model := ScriptedModel(fail_once), concurrency=3)
    with pytest.raises(ModelError, match="overloaded"):
        await chunker.split(NOTES, bench)
    assert sorted(bench.kept.values()) == ["About Part 0", "About Part 1"]
    assert (len(await chunker.split(NOTES, bench)), len(model.requests)) == (6, 7)


async def test_concurrency_is_shared_by_documents():
    running, seen = [], []

    async def count(request):
        running.append(request)
        await asyncio.sleep(0)
        seen.append(len(running))
        return about(running.pop())

    chunker = chunker_of(ScriptedModel(count), concurrency=2)
    await asyncio.gather(chunker.split(NOTES), chunker.split(NOTES))
    assert max(seen) == 2


async def test_twin_chunks_share_a_call():
    model = ScriptedModel(about)
    chunks = await chunker_of(model).split(Document("a", "# Part 1\nText.\n" * 3))
    assert ([chunk.context for chunk in chunks], len(model.requests)) == (["About Part 1"] * 3, 1)


async def test_a_chunker_of_your_own_needs_only_a_fingerprint_and_split():
    class FirstLine:
        async def split(self, document, bench=None):
            return [Chunk(0, 8)]

    own = FirstLine()
    assert not isinstance(own, Chunker)
    own.fingerprint = "first line"
    chunks = await chunker_of(ScriptedModel(about), chunker=own).split(NOTES)
    assert chunks == [Chunk(0, 8, "About Part 0")]


async def test_a_long_document_is_shown_around_the_chunk():
    model, text = ScriptedModel(["word " * 99]), "".join(f"Line {n}.\n" for n in range(400))
    inner = RecursiveChunker(tokens=60, overlap=0)
    chunker = chunker_of(model, chunker=inner, document_chars=1000)
    chunks = await chunker.split(Document("a", text))
    shown = [request.messages[0].text.split("@") for request in model.requests]
    assert all(len(document) == 1000 and chunk in document for document, chunk in shown)
    assert len({document for document, _ in shown}) < len(shown) / 4
    assert all(len(chunk.context.split()) >= 20 for chunk in chunks)


async def test_a_refusal_adds_nothing_and_an_empty_cut_off_reply_is_an_error(bench_of):
    refusing = ScriptedModel([Reply(AssistantMessage("I cannot."), finish="refusal")])
    assert {chunk.context for chunk in await chunker_of(refusing).split(NOTES)} == {"T"}
    thinking, bench = ScriptedModel([Reply(AssistantMessage(""), finish="length")]), bench_of()
    with pytest.raises(RagError, match="Raise ContextualChunker's `max_tokens`"):
        await chunker_of(thinking).split(NOTES, bench)
    assert bench.kept == {}


async def test_a_run_records_none_of_its_calls():
    @workflow
    async def cut() -> int:
        return len(await chunker_of(ScriptedModel(about)).split(NOTES))

    async with Runner() as runner:
        result = await runner.run(cut)
    assert (result.output, result.usage.requests) == (6, 0)


def test_the_fingerprint_follows_what_changes_chunks():
    model = ScriptedModel(about)
    changes = [{}, {"prompt": PROMPT + "!"}, {"context_tokens": 9}, {"chunker": RecursiveChunker()}]
    assert len({chunker_of(model, **change).fingerprint for change in changes}) == 4
    assert chunker_of(model, concurrency=9).fingerprint == chunker_of(model).fingerprint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "{document}"}, "has no {chunk}"),
        ({"prompt": "{{document}} {chunk}"}, "has no {document}"),
        ({"prompt": PROMPT + '{"a": 1}'}, 'field {"a": 1}, and may have only'),
        ({"prompt": PROMPT + "{chunk.__class__}"}, "field {chunk.__class__}"),
        ({"prompt": PROMPT + "{chunk[0]}"}, "field {chunk[0]}"),
        ({"prompt": PROMPT + "{chunk!r}"}, "field {chunk!r}"),
        ({"prompt": PROMPT + "{}"}, "double it"),
        ({"prompt": PROMPT + "}"}, "double it"),
        ({"concurrency": 0}, "concurrency=0"),
        ({"chunker": MarkdownChunker}, "must be a chunker"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(RagError, match=re.escape(message)):
        chunker_of(ScriptedModel(about), **options)
