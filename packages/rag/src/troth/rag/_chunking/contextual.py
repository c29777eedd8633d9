"""Chunks that a model has placed in their document."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from troth.core import beta
from troth.core.models import Model, ModelRequest, Usage, UserMessage
from troth.rag._chunking.automatic import AutomaticChunker
from troth.rag._chunking.context import longest_start
from troth.rag._chunking.prompt import DEFAULT_PROMPT, check_template, rendered
from troth.rag._chunking.protocol import Chunk, Chunker, Workbench, searched_text
from troth.rag._chunking.sized import MAX_TOKENS, check_whole, off_loop
from troth.rag._document import MAX_DOCUMENT_CHARS, Document
from troth.rag._errors import RagError
from troth.rag._hashing import short_hash
from troth.rag._metadata import storable
from troth.rag._tokens import Window

_LONGEST_REPLY_CHARS = 4000


@beta
class ContextualChunker:
    """Has a model write a sentence or two about each chunk, which is searched with its text.

    It makes one call for each chunk. An index keeps every reply, and never asks for one twice.

    Args:
        chunker: Cuts the document. By default as an index does.
        prompt: A template with `{document}`, `{chunk}` and perhaps `{title}`.
        concurrency: The most calls at once, over all documents.
        context_tokens: The room for the reply in a chunk. It gets at most a third of the chunk.
        document_chars: Of a longer document, the model is shown this much around the chunk.
        max_tokens: The limit that is sent with each call. None sends none.
    """

    def __init__(
        self,
        model: Model,
        *,
        chunker: Chunker | None = None,
        prompt: str = DEFAULT_PROMPT,
        concurrency: int = 4,
        context_tokens: int = 64,
        document_chars: int = 24_000,
        max_tokens: int | None = 200,
    ) -> None:
        if not isinstance(model, Model):
            raise RagError(
                f"ContextualChunker needs a Model; got {model!r:.80}. Make one with "
                "`troth.providers.connect`."
            )
        if isinstance(chunker, type) or not isinstance(chunker, Chunker | None):
            raise RagError(
                f"chunker={chunker!r:.80} must be a chunker, as `RecursiveChunker()` is."
            )
        check_template(prompt)
        check_whole("concurrency", concurrency, 1, 1000)
        check_whole("context_tokens", context_tokens, 1, 1000)
        check_whole("document_chars", document_chars, 100, MAX_DOCUMENT_CHARS)
        if max_tokens is not None:
            check_whole("max_tokens", max_tokens, 1, MAX_TOKENS)
        self.model, self.chunker, self.prompt = model, chunker or AutomaticChunker(), prompt
        self.concurrency, self.context_tokens = concurrency, context_tokens
        self.document_chars, self.max_tokens = document_chars, max_tokens
        self._turns: tuple[asyncio.AbstractEventLoop, asyncio.Semaphore] | None = None

    @property
    def fingerprint(self) -> str:
        asked = short_hash([self.model.fingerprint, self.prompt, self.document_chars])
        return f"contextual {asked} room={self.context_tokens} of {self.chunker.fingerprint}"

    async def split(self, document: Document, bench: Workbench | None = None) -> Sequence[Chunk]:
        """Chunks in order. A model's error is raised once the calls under way have been kept."""
        bench = bench or Workbench()
        limits = [bench.window.tokens, getattr(self.chunker, "tokens", None)]
        limit = min((one for one in limits if isinstance(one, int)), default=None)
        room = self.context_tokens if limit is None else min(self.context_tokens, limit // 3)
        narrower = _Narrower(bench, None if limit is None else limit - room)
        chunks = await self.chunker.split(document, narrower)
        pairs = zip(chunks, await self._replies(document, chunks, bench), strict=True)
        window = Window(limit, bench.window.count)
        return await off_loop(
            document, lambda: [self._placed(document.text, *pair, window) for pair in pairs]
        )

    async def _replies(
        self, document: Document, chunks: Sequence[Chunk], bench: Workbench
    ) -> list[str]:
        waiting, keys = iter(chunks), []
        replies: dict[str, str] = {}
        errors: list[Exception] = []

        async def work() -> None:
            try:
                while not errors and (chunk := next(waiting, None)):
                    prompt = rendered(self.prompt, document, chunk, self.document_chars)
                    keys.append(key := short_hash([self.model.fingerprint, prompt]))
                    if key not in replies:
                        replies[key] = ""  # Claimed, so that a twin of this chunk is not asked too.
                        replies[key] = await self._reply(key, prompt, bench)
                    await asyncio.sleep(0)
            except Exception as error:  # noqa: BLE001 - cancelling the others would waste their calls
                errors.append(error)

        async with asyncio.TaskGroup() as group:
            for _ in range(min(self.concurrency, len(chunks))):
                group.create_task(work())
        if errors:
            raise errors[0]
        return [replies[key] for key in keys]

    async def _reply(self, key: str, prompt: str, bench: Workbench) -> str:
        if (known := await bench.recall(key)) is not None:
            return known
        options = {} if self.max_tokens is None else {"max_tokens": self.max_tokens}
        request = ModelRequest(messages=(UserMessage(prompt),), options=options)
        async with self._turn():
            reply = await self.model.priced_reply(request, None)
        bench.spend(reply.usage)
        text = storable(" ".join(reply.text[:_LONGEST_REPLY_CHARS].split()))
        if reply.finish == "length" and not text:
            raise RagError(
                f"{self.model.name} used all its tokens before it wrote anything, as a model that "
                "reasons may. Raise ContextualChunker's `max_tokens`, or turn reasoning off."
            )
        text = "" if reply.finish == "refusal" else text
        await bench.remember(key, text)
        return text

    def _turn(self) -> asyncio.Semaphore:
        """A semaphore belongs to one loop, and a chunker may outlive it."""
        loop, turns = asyncio.get_running_loop(), self._turns
        if turns is None or turns[0] is not loop:
            turns = self._turns = loop, asyncio.Semaphore(self.concurrency)
        return turns[1]

    def _placed(self, text: str, chunk: Chunk, reply: str, window: Window) -> Chunk:
        def context(note: str) -> str:
            return "\n".join(filter(None, [chunk.context, note]))

        def fits(note: str) -> bool:
            if window.count(note) > self.context_tokens:
                return False
            searched = searched_text(context(note), text[chunk.start : chunk.end])
            return window.tokens is None or window.count(searched) <= window.tokens

        return replace(chunk, context=context(longest_start(reply, fits)))


class _Narrower(Workbench):
    """The same bench, less the room that is kept for the model's reply."""

    def __init__(self, bench: Workbench, tokens: int | None) -> None:
        self._bench, self.embedder = bench, bench.embedder
        self.window = Window(tokens, bench.window.count)

    async def recall(self, key: str) -> str | None:
        return await self._bench.recall(key)

    async def remember(self, key: str, text: str) -> None:
        await self._bench.remember(key, text)

    def spend(self, usage: Usage) -> None:
        self._bench.spend(usage)
