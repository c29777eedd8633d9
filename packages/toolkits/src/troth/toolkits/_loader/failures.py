"""Says where a tool file failed to import, and what to do about it."""

import re
import traceback
from pathlib import Path

from troth.core.errors import DefinitionError
from troth.toolkits._loader.importing import LeadsOutside


def import_failure(error: BaseException, root: Path | None, what: object) -> DefinitionError:
    frames = [
        (Path(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (root is not None or frame.f_code.co_name == "<module>")
    ]
    said = str(error)
    if isinstance(error, SyntaxError):
        frames.append((Path(error.filename or ""), error.lineno or 1))
        said = error.msg
    inside = [(f, line) for f, line in frames if f.name and (not root or f.is_relative_to(root))]
    file, line = inside[-1] if inside else (None, None)
    place = f"{file}, line {line}" if file else what
    said = re.sub(r"_troth_tools_[0-9a-f]{16}\.?", ".", said).rstrip(".")
    fix = _fix(error, file)
    return DefinitionError(f"Cannot load {place}. {type(error).__name__}: {said}. {fix}")


def _fix(error: BaseException, file: Path | None) -> str:
    if isinstance(error, SystemExit):
        return 'Put that code under `if __name__ == "__main__":`.'
    if isinstance(error, LeadsOutside) or "beyond top-level package" in str(error):
        return "Move what it needs into the folder, or install that and import it by name."
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        name = error.name
        if file and (file.with_name(f"{name}.py").is_file() or file.with_name(name).is_dir()):
            return (
                f"Import a neighbour relatively: `from . import {name}`, `from .{name} import …`."
            )
        return "Install it, or correct the name."
    is_unreadable = isinstance(error, SyntaxError | ValueError)
    if is_unreadable and re.search(r"null bytes|unicode error|encoding|utf-?8", str(error), re.I):
        return "Save the file as UTF-8."
    return "Fix it, or start the file's name with '_' if it holds no tools."
