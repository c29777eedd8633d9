"""Finds a model's files, in a folder or on Hugging Face."""

import hashlib
import json
import os
import re
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from troth.rag._errors import RagError, import_extra

TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_USUAL_GRAPHS = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class ModelFiles(msgspec.Struct, frozen=True):
    """`model` is a repository's name, with the commit as `revision`, or an absolute path."""

    model: str
    revision: str | None
    folder: Path
    graph: str

    def settings(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        try:
            found = json.loads(path.read_bytes()) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise RagError(f"{path} cannot be read: {error}. Get the model again.") from error
        return found if isinstance(found, dict) else {}

    def digest(self) -> str:
        graph = self.folder / self.graph
        weights = [path for path in graph.parent.iterdir() if path.name.startswith(graph.name)]
        whole = hashlib.sha256()
        for path in [self.folder / TOKENIZER, *sorted(weights)]:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()


def find_model(model: str | os.PathLike[str], file: str | None, revision: str | None) -> ModelFiles:
    """A model that was downloaded before is used without the network."""
    if not isinstance(model, str | os.PathLike):
        raise RagError(f"A model is a folder or a name on Hugging Face; got {model!r:.80}.")
    if (folder := Path(os.path.abspath(os.path.expanduser(model)))).is_dir():
        graph = _choose_graph(str(folder), _names_in(folder), file)
        return ModelFiles(str(folder), None, folder, graph)
    if not (isinstance(model, str) and _REPOSITORY.fullmatch(model)):
        raise RagError(
            f"There is no folder {os.fspath(model)!r}. Give a folder with an ONNX model, or a "
            "name on Hugging Face such as 'Xenova/all-MiniLM-L6-v2'."
        )
    hub = import_extra("huggingface_hub", extra="onnx", needed_by="A local model")
    return _cached(hub, model, file, revision) or _downloaded(hub, model, file, revision)


def _names_in(folder: Path) -> set[str]:
    paths = [*folder.glob("*"), *folder.glob("onnx/*")]
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def _choose_graph(model: str, names: Collection[str], wanted: str | None) -> str:
    graphs = sorted(name for name in names if name.endswith(".onnx"))
    if not graphs or TOKENIZER not in names:
        raise RagError(
            f"{model} has no {TOKENIZER if graphs else '.onnx file'}. Choose a model that was "
            "exported to ONNX, or export it with `optimum-cli export onnx`."
        )
    usual = [name for name in _USUAL_GRAPHS if name in graphs] or graphs[: len(graphs) == 1]
    if (chosen := wanted or next(iter(usual), None)) not in graphs:
        missing = f"has no {wanted}" if wanted else "has several ONNX files"
        raise RagError(f"{model} {missing}. Give one of these as `file=`: {', '.join(graphs)}.")
    return str(chosen)


def _cached(hub: Any, model: str, file: str | None, revision: str | None) -> ModelFiles | None:
    try:
        found = hub.try_to_load_from_cache(model, TOKENIZER, revision=revision)
        if not isinstance(found, str):
            return None
        folder = Path(found).parent
        return ModelFiles(model, folder.name, folder, _choose_graph(model, _names_in(folder), file))
    except (RagError, ValueError, OSError):
        return None


def _downloaded(hub: Any, model: str, file: str | None, revision: str | None) -> ModelFiles:
    try:
        names = hub.list_repo_files(model, revision=revision)
        graph = _choose_graph(model, names, file)
        weights = [name for name in names if name.startswith(graph) and name != graph]
        # The graph comes last, so that a cache which has it has the rest.
        for name in [*(name for name in _SETTINGS if name in names), *weights, TOKENIZER, graph]:
            path = Path(hub.hf_hub_download(model, name, revision=revision))
    except RagError:
        raise
    except Exception as error:
        reason = (
            textwrap.shorten(str(error).strip().partition("\n")[0], 200) or type(error).__name__
        )
        raise RagError(
            f"{model} could not be downloaded from Hugging Face: {reason} Check the name and the "
            "network, give a folder with the model, or search by keyword with `embedder=None`."
        ) from error
    folder = path.parents[graph.count("/")]
    return ModelFiles(model, folder.name, folder, graph)
