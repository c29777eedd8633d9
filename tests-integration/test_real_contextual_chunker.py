"""`ContextualChunker` on a real model. It is tiny, so what it writes is not judged."""

from troth.providers import connect
from troth.rag import ContextualChunker, Document, MarkdownChunker, Workbench

HANDBOOK = Document(
    "handbook",
    "# Leave\nStaff have 25 days of it a year.\n\n# Travel\nBook trains two weeks ahead.\n",
    title="Acme",
)


class KeepingBench(Workbench):
    def __init__(self):
        super().__init__()
        self.kept, self.spent = {}, []

    async def recall(self, key):
        return self.kept.get(key)

    async def remember(self, key, text):
        self.kept[key] = text

    def spend(self, usage):
        self.spent.append(usage)


async def test_each_chunk_gets_a_reply_that_fits_and_is_asked_for_once(ollama):
    bench, plain = KeepingBench(), await MarkdownChunker().split(HANDBOOK)
    async with connect(f"ollama:{ollama.model}", base_url=ollama.url, api_key="") as model:
        chunker = ContextualChunker(
            model, chunker=MarkdownChunker(), context_tokens=12, max_tokens=24
        )
        chunks = await chunker.split(HANDBOOK, bench)
        assert await chunker.split(HANDBOOK, bench) == chunks
    assert [(one.start, one.end) for one in chunks] == [(one.start, one.end) for one in plain]
    assert len(bench.spent) == len(bench.kept) == len(chunks) == 2
    assert all(usage.input_tokens > 50 and 0 < usage.output_tokens <= 24 for usage in bench.spent)
    notes = [chunk.context.partition("\n")[2] for chunk in chunks]
    assert any(notes)
    for note in notes:
        assert bench.window.count(note) <= 12
        assert any(reply.startswith(note) for reply in bench.kept.values())
