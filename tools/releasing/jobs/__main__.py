"""Runs the named jobs in the environment under test, with nothing but what was installed there.

With `--bare`, a job's `without_extras` also runs, to see that each missing extra names its fix.
"""

import importlib.util
import os
import re
import runpy
import sys
from importlib.metadata import requires
from pathlib import Path

HERE = Path(__file__).parent


def refused(attempt, package, extra=None):
    """With no extra, `package` is a sibling that only a folder's path can install."""
    try:
        attempt()
    except Exception as error:  # noqa: BLE001
        message = str(error)
    else:
        raise AssertionError(f"It worked without {package} {extra or ''}.")
    command = message.partition("pip install ")[2]
    assert not re.search(r"troth[-_]", command), f"This would ask a registry for Troth: {message}"
    if extra is None:
        assert f"troth-{package}" in message, message
        assert command in (".", f"packages/core packages/{package}"), message
        return
    declared = [line for line in requires(f"troth-{package}") if line.endswith(f"== '{extra}'")]
    assert declared, f"troth-{package} has no extra {extra}."
    assert f"needs the `{extra}` extra" in message, message
    assert all(f'"{line.partition(";")[0]}"' in command for line in declared), message


assert importlib.util.find_spec("pytest") is None
for place in importlib.util.find_spec("troth").submodule_search_locations:
    assert Path(place).is_relative_to(sys.prefix), f"Troth comes from {place}."
for name in [word for word in sys.argv[1:] if word != "--bare"]:
    (HERE / name).mkdir()
    os.chdir(HERE / name)
    job = runpy.run_path(str(HERE / f"job_{name}.py"))
    if "--bare" in sys.argv and "without_extras" in job:
        job["without_extras"](refused)
