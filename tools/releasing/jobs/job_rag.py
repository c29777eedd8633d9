import zipfile
from pathlib import Path

from troth.rag import Index, LocalEmbedder, load_file

Path("leave.md").write_text("# Leave\n\nStaff get 25 days of leave.")
Path("tea.html").write_text("<h1>Tea</h1><p>Brew green tea at 80 degrees.")
with Index("docs.db", embedder=None) as index:
    index.add_sync([load_file("leave.md"), load_file("tea.html")])
    assert "80 degrees" in index.search_sync("brewing tea")[0].text


def without_extras(refused):
    def add_to(location):
        return lambda: Index(location, embedder=None).add_sync(load_file("leave.md"))

    Path("a.pdf").write_bytes(b"%PDF-1.4\n")
    with zipfile.ZipFile("a.docx", "w") as archive:
        archive.writestr("word/document.xml", "")
    refused(lambda: load_file("a.pdf"), "rag", "pdf")
    refused(lambda: load_file("a.docx"), "rag", "word")
    refused(LocalEmbedder, "rag", "onnx")
    refused(add_to("chroma:vectors"), "rag", "chroma")
    refused(add_to("postgresql://127.0.0.1/app"), "rag", "pgvector")
