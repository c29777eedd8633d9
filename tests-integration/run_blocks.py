"""Runs the code blocks that arrive on stdin as JSON, in order, as one script."""

import ast
import asyncio
import inspect
import json
import os
import sys
import types
from pathlib import Path

from shell_examples import run_in_bash


def main() -> None:
    sys.path.insert(0, os.getcwd())  # As for a script beside the files that a page saves.
    page, blocks = json.load(sys.stdin)
    script = sys.modules["example"] = types.ModuleType("example")
    for info, line, source in blocks:
        if name := info.partition("file=")[2]:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(source)
        elif info.startswith("sh"):
            run_in_bash(source)
        else:
            code = compile("\n" * line + source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(awaiting := eval(code, vars(script))):
                asyncio.run(awaiting)


if __name__ == "__main__":
    main()
