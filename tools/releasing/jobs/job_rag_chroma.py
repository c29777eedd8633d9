from troth.rag import Document, Index

with Index("chroma:vectors", embedder=None) as index:
    index.add_sync(Document(id="tea", text="Brew green tea at 80 degrees."))
    assert index.search_sync("green tea")[0].document_id == "tea"
