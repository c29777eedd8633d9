"""Ollama on the CPU, with a model that is just big enough to call a tool, and an embedder."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from . import install, processes

_PACKAGE = "ollama=0.24.0=cpu*"
_FILES = (
    "config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


class _Model(NamedTuple):
    name: str
    weights: str
    more_files: tuple[str, ...]
    recipe: str


_MODELS = {
    "TROTH_TEST_OLLAMA_MODEL": _Model(
        "troth-smollm2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        ("generation_config.json",),
        Path(__file__).with_name("smollm2.Modelfile").read_text(),
    ),
    "TROTH_TEST_OLLAMA_EMBEDDER": _Model(
        "troth-minilm",
        "sentence-transformers/all-MiniLM-L6-v2",
        ("modules.json", "1_Pooling/config.json"),
        "FROM ./weights\nPARAMETER num_thread 1\n",
    ),
}


def start(folder: Path) -> dict[str, str]:
    program = install.conda_programs(folder, _PACKAGE) / "ollama"
    if (server := processes.running(folder)) is None:
        port = processes.free_port()
        server = processes.launch(folder, [program, "serve"], _settings(folder, port), port)
    for model in _MODELS.values():
        _add(model, folder / model.name, program, _settings(folder, server.port))
    names = {variable: model.name for variable, model in _MODELS.items()}
    return {"TROTH_TEST_OLLAMA_URL": f"http://127.0.0.1:{server.port}", **names}


def _add(model: _Model, folder: Path, program: Path, settings: dict[str, str]) -> None:
    folder.mkdir(exist_ok=True)
    install.hub_model(folder, model.weights, *_FILES, *model.more_files)
    if not install.is_done(marker := folder / "model.done", model.recipe):
        processes.say(f"Importing {model.name}")
        with install.doing(marker, model.recipe):
            _flatten_pooling(folder / "weights")
            (folder / "Modelfile").write_text(model.recipe)  # Its FROM is relative to this folder.
            processes.run([program, "create", model.name, "-f", folder / "Modelfile"], settings)


def _flatten_pooling(weights: Path) -> None:
    """`ollama create` reads an embedder's pooling from a subfolder, and uploads no folders."""
    if not (pooling := weights / "1_Pooling" / "config.json").exists():
        return
    config, modules = weights / "config.json", weights / "modules.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | json.loads(pooling.read_text())))
    modules.write_text(modules.read_text().replace('"1_Pooling"', '"."'))
    pooling.unlink()  # It would be sent as `config.json` too, and sometimes take that one's place.


def _settings(folder: Path, port: int) -> dict[str, str]:
    """The server's whole environment, so that a contributor's own Ollama set-up plays no part."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "1",  # Batching requests together changes their arithmetic.
    }
