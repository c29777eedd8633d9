from types import SimpleNamespace

import pytest

from troth.rag import UnreadableFile
from troth.rag._document import Places
from troth.rag._loading.files import load_file
from troth.rag._loading.folders import Loaded, load_folder


@pytest.fixture
def loaders():
    return SimpleNamespace(load_file=load_file, load_folder=load_folder, Loaded=Loaded)


@pytest.fixture
def save(tmp_path):
    def save(name, content="text"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    return lambda name, content, **options: load_file(save(name, content), **options)


@pytest.fixture
def refusal(load):
    def refusal(name, content, **options):
        with pytest.raises(UnreadableFile) as caught:
            load(name, content, **options)
        assert caught.value.path.endswith(name)
        return caught.value.reason

    return refusal


@pytest.fixture
def place():
    """Where a citation of these words would point."""

    def place(document, words):
        start = document.text.index(words)
        return str(Places(document).of(start, start + len(words)))

    return place


@pytest.fixture
def outline():
    """Each heading's level and title, and the line of text at its offset."""
    return lambda document: [
        (level, title, document.text[offset:].splitlines()[0])
        for offset, level, title in document.layout.headings
    ]
