"""A cross-encoder that runs in this process."""

import os
from collections.abc import Sequence

from troth.core import beta
from troth.rag._errors import RagError
from troth.rag._local.files import find_model
from troth.rag._local.network import load_network, on_all_cores
from troth.rag._metadata import storable

# Multilingual vocabularies have 100,000 pieces or more, and English ones about half that at most.
_LARGEST_ENGLISH_VOCABULARY = 65_000


@beta
class LocalReranker:
    """Scores each passage by reading it together with the query. Give it as `rerank=`.

    The arguments are those of `LocalEmbedder`.

    Attributes:
        english_only: If true, a query in another language is not reranked. It is guessed from
            the vocabulary.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "Xenova/ms-marco-MiniLM-L-6-v2",
        *,
        file: str | None = None,
        revision: str | None = None,
    ) -> None:
        files = find_model(model, file, revision)
        self.name = f"local:{files.model}"
        self._network = load_network(files)
        small = self._network.tokenizer.get_vocab_size() <= _LARGEST_ENGLISH_VOCABULARY
        self.english_only = small and self._network.count(" beautiful government yesterday") == 3

    async def __call__(self, query: str, texts: Sequence[str]) -> list[float]:
        return await on_all_cores(lambda text: self._score(storable(query), text), texts)

    def _score(self, query: str, text: str) -> float:
        network = self._network
        logits = network.run((query, text), network.outputs[0], network.limit)
        if logits.size > 2:
            raise RagError(
                f"{self.name} gives vectors, and a reranker needs one score. Choose a "
                "cross-encoder."
            )
        return float(logits[1] - logits[0] if logits.size == 2 else logits.item())
