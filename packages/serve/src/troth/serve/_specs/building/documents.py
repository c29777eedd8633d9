"""`documents`: folders, kept indexed beside the spec."""

import hashlib
import importlib.util
import os
from pathlib import Path
from typing import Any

from troth.core import Tool
from troth.core.diagnostics import missing_extra
from troth.rag import Index, IndexReport
from troth.serve._specs.building.models import embedder_of
from troth.serve._specs.building.resources import Resources, wait_for
from troth.serve._specs.format.source import Part


def search_tool(part: Part, resources: Resources) -> Tool:
    folders, is_keyword = _by_name(part.main("folders").each()), part.get("search") == "keyword"
    embedder: Any = None if is_keyword else "auto"
    if "embedder" in part:
        embedder = embedder_of(part["embedder"], resources)
    elif not is_keyword and importlib.util.find_spec("onnxruntime") is None:
        needed_by = "Without an `embedder` or `search: keyword`, a search"
        raise part.fault(missing_extra(needed_by, "troth-rag", "onnx"))
    choice: dict[str, Any] = {key: part[key].listed() for key in ("include", "exclude")}
    with part.blamed():
        places = [(name, folder.value) for name, folder in folders.items()]
        file = _index_file(part.folder, places, choice, getattr(embedder, "name", embedder))
        index = resources.enter(Index(file, embedder=embedder))
        for name, folder in folders.items():
            work = index.add_folder(folder.path, name=name, encoding=part.get("encoding"), **choice)
            with folder.blamed():
                _warn_of_failures(folder, wait_for(work))
        if not wait_for(index.documents()):
            raise part.fault("No document was found. Add some, or check `include` and `exclude`.")
        options = part.options("name", "description", "k", "per_document")
        return index.as_tool(method="keyword" if is_keyword else "hybrid", **options)


def _by_name(folders: list[Part]) -> dict[str, Part]:
    """A folder's name begins its citations. Those that share one are told apart by their paths."""
    for folder in folders:
        if not folder.path.is_dir():
            raise folder.fault(f"There is no folder {str(folder.path)!r}. Name one with documents.")
    names = [os.path.basename(os.path.abspath(folder.path)) for folder in folders]
    return {
        name if names.count(name) == 1 else "-".join(Path(folder.value).parts).strip("-./"): folder
        for name, folder in zip(names, folders, strict=True)
    }


def _index_file(beside: Path, *settings: object) -> Path:
    """Other settings get another index, so a folder that is no longer named is never searched."""
    home = beside / ".troth"
    home.mkdir(exist_ok=True)
    digest = hashlib.blake2b(repr(settings).encode(errors="replace"), digest_size=6).hexdigest()
    return home / f"documents-{digest}.db"


def _warn_of_failures(folder: Part, report: IndexReport) -> None:
    for id, cause in report.failed.items():
        folder.warn(f"{id} could not be indexed. {cause}")
