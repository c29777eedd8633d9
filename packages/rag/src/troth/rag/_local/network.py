"""A tokenizer and an ONNX graph, run on the CPU."""

import asyncio
import functools
import importlib.util
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from troth.rag._errors import RagError, import_extra
from troth.rag._local.files import TOKENIZER, ModelFiles
from troth.rag._metadata import storable

T = TypeVar("T")
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
_MOST_THREADS = 8
_USUAL_LIMIT = 512


def can_run_models() -> bool:
    return all(importlib.util.find_spec(name) for name in _LIBRARIES)


def load_network(files: ModelFiles) -> "Network":
    """Indexes that use the same files share one."""
    states = [(files.folder / name).stat() for name in (files.graph, TOKENIZER)]
    return _shared(files, tuple((state.st_mtime_ns, state.st_size) for state in states))


@functools.lru_cache(maxsize=2)
def _shared(files: ModelFiles, versions: object) -> "Network":
    return Network(files)


class Network:
    """`limit` is the most tokens that the graph takes. The methods may run in many threads."""

    def __init__(self, files: ModelFiles) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read on import.
        runtime = import_extra("onnxruntime", extra="onnx", needed_by="A local model")
        self._tokenizers = import_extra("tokenizers", extra="onnx", needed_by="A local model")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._name = files.model
        try:
            described = self._tokenizers.Tokenizer.from_file(str(files.folder / TOKENIZER))
            self.tokenizer = described.compile()
            self._session = runtime.InferenceSession(
                files.folder / files.graph, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise RagError(
                f"The model in {files.folder} cannot be loaded: {str(error)[:200]} Get it again."
            ) from error
        self._inputs = [one.name for one in self._session.get_inputs()]
        self.outputs: list[str] = [one.name for one in self._session.get_outputs()]
        if unknown := sorted(set(self._inputs) - _INPUTS):
            raise RagError(
                f"{self._name} takes {unknown[0]!r}, so it is no text encoder. Choose a model "
                "that was exported for feature extraction."
            )
        stated = [
            files.settings("tokenizer_config.json").get("model_max_length"),
            files.settings("config.json").get("max_position_embeddings"),
        ]
        self.limit = min((n for n in stated if type(n) is int and n < 10**6), default=_USUAL_LIMIT)
        self.digest = files.digest()

    def count(self, text: str) -> int:
        return len(self._encode(storable(text), add_special_tokens=False, truncation=None))

    def run(self, text: str | tuple[str, str], output: str, tokens: int) -> NDArray[np.float32]:
        """One text at a time: in a quantized model, a batch's other texts change the result."""
        encoded = self._encode(text, truncation=self._tokenizers.Truncation(tokens))
        known = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
            "position_ids": range(len(encoded)),
        }
        feed = {name: np.array([known[name]], np.int64) for name in self._inputs}
        try:
            return np.asarray(self._session.run([output], feed)[0][0], np.float32)
        except Exception as error:
            raise RagError(
                f"{self._name} failed on a text of {len(encoded)} tokens: {str(error)[:200]} "
                "Give it a smaller `window`, or choose another model."
            ) from error

    def _encode(self, text: str | tuple[str, str], **options: Any) -> Any:
        # A document that mentions [SEP] means those letters.
        return self.tokenizer.encode(text, padding=None, encode_special_tokens=True, **options)


async def on_all_cores(work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    waiting, done = list(enumerate(texts)), dict[int, T]()

    def drain() -> None:
        while True:
            try:
                at, text = waiting.pop()
            except IndexError:
                return
            done[at] = work(storable(text))

    threads = min(cores or 1, _MOST_THREADS, len(texts))
    try:
        await asyncio.gather(*(asyncio.to_thread(drain) for _ in range(threads)))
    finally:
        waiting.clear()  # So that the threads end soon after a cancellation.
    return [done[at] for at in range(len(texts))]
