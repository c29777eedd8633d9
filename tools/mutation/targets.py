"""What can be mutated, and the copy of the checkout in which that happens."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Target:
    name: str
    package: str
    patterns: tuple[str, ...]
    left_out: tuple[str, ...]  # Test files that start processes, or load a whole framework.

    @property
    def home(self) -> Path:
        return CHECKOUT / ".mutation" / self.name

    @property
    def copy(self) -> Path:
        return self.home / "copy"

    def sources(self) -> list[Path]:
        module = self.package.replace("-", "_")
        folder = self.copy / "packages" / self.package / "src" / "troth" / module
        return sorted(path for pattern in self.patterns for path in folder.glob(pattern))

    def test_files(self) -> list[str]:
        found = (self.copy / "packages" / self.package / "tests").rglob("test_*.py")
        return sorted(str(p.relative_to(self.copy)) for p in found if p.name not in self.left_out)

    def refresh_copy(self) -> None:
        """Times are kept, so that compiled files stay valid and new tests can be told."""
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=CHECKOUT, text=True).split("\0")
        wanted = {self.copy / n: CHECKOUT / n for n in listed if (CHECKOUT / n).is_file()}
        for path in list(self.copy.rglob("*")):
            if path.is_file() and path.suffix != ".pyc" and path not in wanted:
                path.unlink()
        for copy, original in wanted.items():
            if not copy.exists() or copy.stat().st_mtime_ns != original.stat().st_mtime_ns:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(original, copy)


TARGETS = {
    target.name: target
    for target in (
        Target(
            "kernel",
            "core",
            ("_kernel/*.py",),
            ("test_processes.py", "test_store_conformance.py", "test_surface.py"),
        ),
        Target(
            "rules",
            "contract-verifier",
            ("_rules/*.py", "_judge.py", "_verdict.py"),
            (
                *("test_adk.py", "test_langchain.py", "test_langgraph.py", "test_same_story.py"),
                *("test_checks_pass.py", "test_file_rules.py", "test_journal_source.py"),
                "test_workspace.py",
            ),
        ),
    )
}
