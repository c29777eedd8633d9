"""Says what to install, in a command that cannot fetch a stranger's `troth-*` from a registry."""

import re

from troth.core._stability import beta


@beta
def missing_extra(needed_by: str, package: str, extra: str, cause: object = None) -> str:
    """The message for an extra that is not installed. `package` is a name such as "troth-rag".

    Its command names the extra's own libraries, so it works however Troth was installed.
    """
    from importlib.metadata import PackageNotFoundError, requires

    try:
        declared = requires(package) or []
    except PackageNotFoundError:  # A copied or frozen program has no metadata.
        declared = []
    marker = re.compile(rf"extra == ['\"]{re.escape(extra)}['\"]")
    libraries = [f'"{line.partition(";")[0].strip()}"' for line in declared if marker.search(line)]
    fix = f"Run: pip install {' '.join(libraries)}"
    if not libraries:
        fix = f"Install what packages/{package.removeprefix('troth-')}/pyproject.toml lists for it."
    return f"{needed_by} needs the `{extra}` extra{f' ({cause})' if cause else ''}. {fix}"
