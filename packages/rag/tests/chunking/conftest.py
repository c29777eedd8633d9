"""A bench that keeps what it is given, and a scripted embedder."""

import pytest

from troth.core.models import Embedder, Embeddings, Price, Usage
from troth.rag import Workbench
from troth.rag._tokens import Window, estimate_tokens


class KeepingBench(Workbench):
    def __init__(self, tokens=None, count=estimate_tokens, *, embedder=None):
        super().__init__(embedder)
        self.window = Window(tokens, count)
        self.kept, self.spent = {}, []

    async def recall(self, key):
        return self.kept.get(key)

    async def remember(self, key, text):
        self.kept[key] = text

    def spend(self, usage):
        self.spent.append(usage)


class ScriptedEmbedder(Embedder):
    """A text's vector counts three words."""

    name, price = "scripted", Price(input=1, output=0)

    def __init__(self):
        self.texts = []

    async def compute(self, texts, purpose):
        self.texts += texts
        vectors = [[text.count(word) for word in ("cat", "tax", "a")] for text in texts]
        return Embeddings([[9 * a, 9 * b, min(c, 1)] for a, b, c in vectors], Usage(input_tokens=5))


@pytest.fixture(scope="session")
def bench_of():
    return KeepingBench


@pytest.fixture(scope="session")
def new_embedder():
    return ScriptedEmbedder
