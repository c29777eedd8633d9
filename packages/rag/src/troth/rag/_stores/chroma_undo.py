"""Undoes a half-finished save of the vector files in a Chroma folder.

Every 1,000 changes, Chroma rewrites a collection's graph in place, then its map of ids, and only
then drops those changes from its log. A process killed in between leaves files that Chroma can
never load. With the files of the save before, it replays the log and loses nothing.
"""

import contextlib
import filecmp
import pickletools
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

_COPIES = "troth-undo"
_GRAPH_HEADER = "header.bin"
_ID_MAP = "index_metadata.pickle"


class Undo:
    """The copies exist from the first change until `discard`, so finding them means a crash."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._copies = folder, folder / _COPIES
        self._lock = threading.Lock()
        self._copied: dict[str, tuple[int, int]] = {}
        self._has_failed = False

    def recover(self) -> None:
        """Call this before Chroma opens the folder."""
        if not self._copies.exists():
            return
        for header in self._of_each_collection(_GRAPH_HEADER):
            id_map, copy = header.with_name(_ID_MAP), self._copies / header.parent.name
            if not copy.exists():
                if not _is_whole(id_map):  # It was the first save, so the log has everything.
                    shutil.rmtree(header.parent)
            elif not _is_whole(id_map) or filecmp.cmp(id_map, copy / _ID_MAP, shallow=False):
                for file in copy.iterdir():
                    shutil.copyfile(file, id_map.parent / file.name)
        self._refresh()  # Replaying the log may end in a save.

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Around each request that changes a collection. They take turns."""
        with self._lock:
            self._refresh()
            try:
                yield
            except BaseException:
                self._has_failed = True  # A full disk also leaves half a save.
                raise

    def discard(self) -> None:
        with self._lock:
            if not self._has_failed:
                self._drop(self._copies)

    def _of_each_collection(self, file: str) -> list[Path]:
        found = self._folder.glob(f"*/{file}")
        return [one for one in found if not one.parent.name.startswith(_COPIES)]

    def _refresh(self) -> None:
        self._copies.mkdir(exist_ok=True)
        for id_map in self._of_each_collection(_ID_MAP):
            name, state = id_map.parent.name, id_map.stat()
            version = state.st_mtime_ns, state.st_size
            if self._copied.get(name) == version or _is_bloated(id_map.parent):
                continue
            if self._has_failed and not _is_whole(id_map):
                continue
            shutil.rmtree(draft := self._copies / "draft", ignore_errors=True)
            shutil.copytree(id_map.parent, draft, copy_function=shutil.copyfile)
            self._drop(self._copies / name)
            draft.rename(self._copies / name)
            self._copied[name] = version

    def _drop(self, folder: Path) -> None:
        """It is renamed first, so that half of a copy is never taken for a copy."""
        shutil.rmtree(bin := self._folder / f"{_COPIES}-old", ignore_errors=True)
        if folder.exists():
            shutil.rmtree(folder.rename(bin))


def _is_whole(id_map: Path) -> bool:
    """This reads the pickle's opcodes up to its last, and runs none of them."""
    try:
        return sum(1 for _ in pickletools.genops(id_map.read_bytes())) > 0
    except (ValueError, FileNotFoundError):
        return False


def _is_bloated(collection: Path) -> bool:
    """From half a save that was never undone, Chroma makes a sparse file of terabytes."""
    sizes = {file.name: file.stat().st_size for file in collection.iterdir()}
    return sizes.get("link_lists.bin", 0) > 100 * sizes.get("data_level0.bin", 0)
