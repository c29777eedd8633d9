import subprocess
import sys

import pytest

from troth import rag
from troth.rag import stores

EXPORTS = {
    rag: """AutomaticChunker Chunk Chunker ContextualChunker Document Hit Hits Index IndexInfo
        IndexReport Layout Loaded LocalEmbedder LocalReranker MarkdownChunker Place RagError
        RecursiveChunker SemanticChunker UnreadableFile Workbench WrongEmbedder load_file
        load_folder""",
    stores: """AllOf AnyOf ChromaIndexStore Compare Entry Filter IndexStore IndexStoreConformance
        Match Not OneOf PgvectorIndexStore SQLiteIndexStore StoredChunk StoredDocument""",
}


@pytest.mark.parametrize("module", EXPORTS, ids=lambda module: module.__name__)
def test_the_exports_are_pinned_and_marked(module):
    assert module.__all__ == EXPORTS[module].split()
    named = [getattr(module, name) for name in module.__all__ if name != "Filter"]
    assert [one for one in named if "__stability__" not in vars(one)] == []


def test_importing_loads_no_extra():
    program = "import sys, troth.rag.stores; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    extras = {"chromadb", "docx", "huggingface_hub", "onnxruntime", "psycopg", "pypdfium2"}
    assert loaded & {*extras, "tokenizers", "chardet", "pytest"} == set()
