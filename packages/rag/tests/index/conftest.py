"""A scripted embedder, and indexes that close themselves."""

import contextlib
import re
import zlib

import pytest

from troth.core.errors import ModelError
from troth.core.models import Embedder, Embeddings, Price, Usage
from troth.rag import Document, Index, MarkdownChunker

SYNONYMS = {"feline": "cat", "levy": "tax", "automobile": "car"}


class Refusal(ModelError):
    status = 400


class ScriptedEmbedder(Embedder):
    """A text's vector counts its words, and a synonym counts as the word itself.

    It refuses a text with "forbidden" in it, and is down for one with any word of `down_for`.
    """

    price, english_only = Price(input=1, output=0), False

    def __init__(self, name="scripted", dimensions=64, **attributes):
        self.name, self.dimensions = name, dimensions
        self.texts, self.down_for = [], ()
        vars(self).update(attributes)

    async def compute(self, texts, purpose):
        if any("forbidden" in text for text in texts):
            raise Refusal("That text is forbidden.")
        if any(word in text for text in texts for word in self.down_for):
            raise ModelError("The server is down.")
        self.texts += texts
        return Embeddings(list(map(self.vector, texts)), Usage(input_tokens=len(texts)))

    def vector(self, text):
        counts = [0.0] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            counts[zlib.crc32(SYNONYMS.get(word, word).encode()) % self.dimensions] += 1
        return counts


@pytest.fixture(scope="session")
def new_embedder():
    return ScriptedEmbedder


@pytest.fixture
def embedder():
    return ScriptedEmbedder()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "docs.db"


@pytest.fixture
def index(embedder):
    with Index(":memory:", embedder=embedder, chunker=MarkdownChunker()) as opened:
        yield opened


@pytest.fixture
def index_of():
    """Makes an index of Markdown texts, given by id. By default it has no embedder."""
    with contextlib.ExitStack() as stack:

        def make(embedder=None, /, **texts):
            made = stack.enter_context(
                Index(":memory:", embedder=embedder, chunker=MarkdownChunker())
            )
            made.add_sync(Document(id=id, text=text) for id, text in texts.items())
            return made

        yield make
