"""Builds each package's sdist, builds its wheel from that, and looks inside the wheel."""

import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.metadata import Metadata

from .programs import ReleaseError, refuse
from .workspace import Package, Workspace


def build(workspace: Workspace, out: Path) -> str:
    out.mkdir(parents=True, exist_ok=True)
    for stale in out.glob("troth_*"):
        stale.unlink()
    licence = (workspace.root / "LICENSE").read_bytes()
    faults = []
    for package in workspace.packages.values():
        wheel = _build_one(package, out)
        faults += [f"{wheel.name} {fault}" for fault in wheel_faults(package, wheel, licence)]
    refuse(faults)
    return f"{len(workspace.packages)} sdists, and a wheel from each"


def _build_one(package: Package, out: Path) -> Path:
    try:
        (sdist,) = SdistBuilder(str(package.folder)).build(directory=str(out))
        with tempfile.TemporaryDirectory() as scratch, tarfile.open(sdist) as archive:
            archive.extractall(scratch, filter="data")
            builder = WheelBuilder(str(Path(scratch, package.stem)))
            (wheel,) = builder.build(directory=str(out), versions=["standard"])
    except (OSError, TypeError, ValueError) as error:
        raise ReleaseError(f"{package.name} does not build: {error}") from error
    return Path(wheel)


def wheel_faults(package: Package, wheel: Path, licence: bytes) -> Iterator[str]:
    info, home = f"{package.stem}.dist-info", f"troth/{package.source.name}"
    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    wanted = {f"{home}/py.typed"} | {
        f"{home}/{file.relative_to(package.source).as_posix()}"
        for file in package.source.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    for name in sorted(wanted - held.keys()):
        yield f"lacks {name}. Add the file, and see that no .gitignore hides it."
    for name in sorted(held):
        if not name.startswith((f"{home}/", f"{info}/")) or Path(name).match("test_*.py"):
            yield f"holds {name}. A wheel has only {home}/, and no tests."
    if held.get(f"{info}/licenses/LICENSE") != licence:
        yield f"lacks the licence's text. Copy LICENSE into packages/{package.folder.name}."
    described = Metadata.from_email(held[f"{info}/METADATA"])
    fields = "summary description license_expression keywords classifiers requires_python"
    for field in fields.split():
        if not getattr(described, field):
            yield f"has no {field} in its metadata. Set it in pyproject.toml."
