"""Fetches programs and models, once each."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .processes import ServerError, run, say

_UV = Path(__file__).resolve().parents[1] / "uv"
_HUB_CLIENT = "huggingface-hub==2.8.0"


def is_done(marker: Path, recipe: str) -> bool:
    return marker.exists() and marker.read_text() == recipe


@contextlib.contextmanager
def doing(marker: Path, recipe: str) -> Iterator[None]:
    """Mark work as done only once it ends, so that an interrupted install is redone."""
    marker.unlink(missing_ok=True)
    yield
    marker.write_text(recipe)


def conda_programs(folder: Path, *packages: str) -> Path:
    """Install packages from conda-forge, and give the folder of their programs."""
    prefix, marker = folder / "programs", folder / "programs.done"
    recipe = " ".join([*packages, str(prefix)])  # A conda environment breaks when it is moved.
    if not is_done(marker, recipe):
        if (micromamba := shutil.which("micromamba")) is None:
            raise ServerError(
                f"micromamba is needed to install {folder.name}, and is not on PATH. Get it with "
                "`brew install micromamba`, or as one binary from "
                "https://github.com/mamba-org/micromamba-releases, then run this again."
            )
        say(f"Installing {', '.join(packages)} into {prefix}")
        with doing(marker, recipe):
            shutil.rmtree(prefix, ignore_errors=True)
            channel = ["--override-channels", "-c", "conda-forge"]
            run([micromamba, "create", "-y", "-p", prefix, *channel, *packages], {})
    return prefix / "bin"


def hub_model(folder: Path, name: str, *files: str) -> Path:
    """Download files of a Hugging Face model, with a client that stays out of the project."""
    target, marker = folder / "weights", folder / "weights.done"
    recipe = " ".join([name, *files])
    if not is_done(marker, recipe):
        say(f"Downloading {name} into {target}")
        with doing(marker, recipe):
            client = [_UV, "tool", "run", "--from", _HUB_CLIENT, "hf"]
            quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
            # Several files at once need the latest commit's listing, which a mirror may lack.
            for file in files:
                run([*client, "download", name, file, "--local-dir", target], quiet)
    return target
