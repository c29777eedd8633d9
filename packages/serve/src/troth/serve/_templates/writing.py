"""`write_template`: all of a template's files or none, and never over another."""

import contextlib
import json
import os
import re
from pathlib import Path, PurePath

from troth.core import beta
from troth.core.errors import UsageError
from troth.core.journal import masked_copy
from troth.serve._errors import ServeError
from troth.serve._templates.catalogue import SPEC, files_of, known_name

_README = PurePath("README.md")
# Journals hold prompts in clear text. A folder that ignores itself needs no edit of the user's.
_IGNORE_RUNS = PurePath(".troth/.gitignore")
_MODEL_LINE = re.compile(r"^model: \S+", re.MULTILINE)
_LONGEST_SETTING = 2000


@beta
def write_template(
    name: str,
    folder: str | os.PathLike[str] = ".",
    *,
    model: str | None = None,
    base_url: str | None = None,
) -> list[Path]:
    """Write a template's files into a folder, which is made if need be, and give their paths.

    Beside an existing README.md, the template's own is named README.TEMPLATE.md.

    Args:
        name: One of `list_templates()`, in any letter case, and with `_` or `-`.
        model: `PREFIX:NAME`. The default is `ollama:qwen3`.

    Raises:
        ServeError: An argument cannot work, or a path is taken or unwritable. Nothing is left.
    """
    name, root = known_name(name), Path(folder)
    files = files_of(name)
    setting = _model_setting("ollama:qwen3" if model is None else model, base_url)
    files[SPEC] = _MODEL_LINE.sub(lambda _: f"model: {setting}", files[SPEC].decode()).encode()
    try:
        if os.path.isdir(root) and "readme.md" in map(str.lower, os.listdir(root)):
            files[PurePath(f"README.{name}.md")] = files.pop(_README)
        if not os.path.lexists(root / _IGNORE_RUNS):
            files[_IGNORE_RUNS] = b"*\n"
        placed = {root / path: content for path, content in files.items()}
        _refuse_clashes(list(placed), name)
        _write_all(placed)
    except OSError as error:
        raise ServeError(
            f"Cannot write {error.filename or root}: {error.strerror}. Nothing was written. "
            "Name another folder."
        ) from None
    return list(placed)


def _model_setting(model: str, base_url: str | None) -> str:
    from troth.providers import connect

    for what, text in (("model's name", model), ("base URL", base_url or "")):
        if len(text) > _LONGEST_SETTING or not text.strip().isprintable():
            raise ServeError(f"Write the {what} as one line of up to 2,000 characters.")
    try:
        connect(model, base_url=base_url, api_key="")  # It sends nothing. The key can come later.
    except UsageError as error:
        raise ServeError(str(error)) from None
    if any(masked_copy(text) != text for text in (model, base_url)):
        raise ServeError(
            "The model's name or URL holds a secret, which does not belong in a spec. Leave it "
            'out, and then write "${NAME}" for it in agent.yaml.'
        )
    if base_url is None:
        return _quoted(model)
    return f"{{use: {_quoted(model)}, base_url: {_quoted(base_url)}}}"


def _quoted(text: str) -> str:
    """A JSON string is a YAML string too."""
    return json.dumps(text.strip().replace("${", "$${"), ensure_ascii=False)


def _refuse_clashes(paths: list[Path], name: str) -> None:
    folders = dict.fromkeys(parent for path in paths for parent in path.parents)
    clashes = [f"{at} (not a folder)" for at in folders if os.path.lexists(at) and not at.is_dir()]
    clashes += [str(path) for path in paths if os.path.lexists(path)]
    if clashes:
        exist, them = ("exists", "it") if len(clashes) == 1 else ("exist", "them")
        raise ServeError(
            f"Nothing was written, because {', '.join(clashes)} already {exist}. Move {them} "
            f"away, or name a new folder: troth new {name} FOLDER"
        )


def _write_all(files: dict[Path, bytes]) -> None:
    with contextlib.ExitStack() as undo:
        for path, content in files.items():
            for folder in reversed(path.parents):
                if not folder.is_dir():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            with path.open("xb") as file:  # Fails if it has appeared since the check.
                undo.callback(path.unlink)
                file.write(content)
        undo.pop_all()
