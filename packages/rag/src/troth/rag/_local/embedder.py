"""An embedding model that runs in this process."""

import os
from collections.abc import Sequence
from typing import Any, Literal, get_args

from troth.core import beta
from troth.core.models import Embedder, Embeddings, Price, Purpose, Usage
from troth.rag._errors import RagError
from troth.rag._hashing import short_hash
from troth.rag._local.files import ModelFiles, find_model
from troth.rag._local.network import load_network, on_all_cores
from troth.rag._tokens import known_window

Pooling = Literal["mean", "first", "last"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_FILE = "onnx/model_quantized.onnx"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_POOLED_OUTPUT = "sentence_embedding"
_SMALLEST_WINDOW = 16
_POOLING_KEYS: dict[str, Pooling] = {
    "pooling_mode_cls_token": "first",
    "pooling_mode_lasttoken": "last",
    "pooling_mode_mean_tokens": "mean",
}
# Many ONNX exports lack the files that say these things, which are from the models' cards.
_FIRST_TOKEN_FAMILIES = ("bge-", "arctic-embed", "mxbai-embed", "granite-embedding")
_PREFIXES = {
    "e5-": ("query: ", "passage: "),
    "nomic-embed": ("search_query: ", "search_document: "),
}


@beta
class LocalEmbedder(Embedder):
    """An ONNX model on this machine's CPU. Making one loads it, and downloads it the first time.

    The options that are left out are read from the model's files.

    Args:
        model: A name on Hugging Face, or a folder, with an `.onnx` file and `tokenizer.json`.
        file: Which `.onnx` file. By default the quantized one, if there is one.
        revision: A branch, tag or commit on Hugging Face.
        pooling: How the tokens' vectors become the text's.
        window: The most tokens that it reads of a text.
        prefixes: What the model expects before a query, and before a document.
    """

    price = Price(input=0, output=0)

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        file: str | None = None,
        revision: str | None = None,
        pooling: Pooling | None = None,
        window: int | None = None,
        prefixes: Sequence[str] | None = None,
    ) -> None:
        _check(pooling, window, prefixes)
        if model == DEFAULT_MODEL and not os.path.isdir(model):
            file, revision = file or _DEFAULT_FILE, revision or _DEFAULT_REVISION
        files = find_model(model, file, revision)
        self._network = network = load_network(files)
        family = f"{os.path.basename(files.model)} {_original_name(files)}".lower()
        self._pooling = pooling or _pooling_of(files, family)
        self._prefixes = tuple(prefixes or _prefixes_of(files, family))
        self._tokens = min(window or _window_of(files, family) or network.limit, network.limit)
        pooled = pooling is None and _POOLED_OUTPUT in network.outputs
        self._output = _POOLED_OUTPUT if pooled else network.outputs[0]
        self.name = f"local:{files.model}"
        self.window = self._tokens - max(map(network.count, self._prefixes))
        decisive = [network.digest, self._output, self._pooling, self._prefixes]
        self.fingerprint = short_hash(decisive)
        self._arguments = {
            "model": files.model,
            "file": files.graph,
            "revision": files.revision,
            "pooling": None if pooled else self._pooling,
            "window": self._tokens,
            "prefixes": list(self._prefixes),
        }

    def __repr__(self) -> str:
        return f"<Embedder {self.name}>"

    def count_tokens(self, text: str) -> int:
        """A text's length in this model's own tokens."""
        return self._network.count(text)

    async def compute(self, texts: Sequence[str], purpose: Purpose) -> Embeddings:
        prefix = self._prefixes[purpose == "document"]
        found = await on_all_cores(self._embed_one, [prefix + text for text in texts])
        usage = Usage(input_tokens=sum(tokens for _, tokens in found), cost=0.0)
        return Embeddings([vector for vector, _ in found], usage)

    def _embed_one(self, text: str) -> tuple[list[float], int]:
        vector = self._network.run(text, self._output, self._tokens)
        if vector.ndim == 2:
            tokens, row = len(vector), {"first": 0, "last": -1}.get(self._pooling)
            vector = vector.mean(axis=0) if row is None else vector[row]
        else:
            tokens = min(self._network.count(text), self._tokens)
        return (vector / (float(vector @ vector) ** 0.5 or 1.0)).tolist(), tokens


def arguments_of(embedder: Embedder) -> dict[str, Any] | None:
    """What makes the same embedder again, if it is a plain local one."""
    return embedder._arguments if type(embedder) is LocalEmbedder else None


def _check(pooling: object, window: object, prefixes: Any) -> None:
    if pooling not in (None, *get_args(Pooling)):
        raise RagError(f"pooling={pooling!r:.40} must be 'mean', 'first' or 'last'.")
    if window is not None and (type(window) is not int or window < _SMALLEST_WINDOW):
        raise RagError(f"window={window!r:.40} must be {_SMALLEST_WINDOW} tokens or more.")
    is_pair = isinstance(prefixes, list | tuple) and list(map(type, prefixes)) == [str, str]
    if prefixes is not None and not is_pair:
        raise RagError(f"prefixes={prefixes!r:.80} must be a pair, as ('query: ', 'passage: ').")


def _original_name(files: ModelFiles) -> str:
    return os.path.basename(str(files.settings("config.json").get("_name_or_path", "")))


def _pooling_of(files: ModelFiles, family: str) -> Pooling:
    settings = files.settings("1_Pooling/config.json")
    usual: Pooling = "first" if any(name in family for name in _FIRST_TOKEN_FAMILIES) else "mean"
    return next((pooling for key, pooling in _POOLING_KEYS.items() if settings.get(key)), usual)


def _prefixes_of(files: ModelFiles, family: str) -> tuple[str, str]:
    prompts = files.settings("config_sentence_transformers.json").get("prompts")
    if isinstance(prompts, dict) and any(prompts.values()):
        return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    return next((pair for name, pair in _PREFIXES.items() if name in family), ("", ""))


def _window_of(files: ModelFiles, family: str) -> int | None:
    stated = files.settings("sentence_bert_config.json").get("max_seq_length")
    return stated if type(stated) is int else known_window(family)
