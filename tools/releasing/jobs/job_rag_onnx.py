from troth.rag import Document, Index

pets = Document(id="pets", text="Kittens need feeding four times a day.")
with Index("docs.db") as index:  # It downloads the default model, once for each machine.
    index.add_sync([Document(id="tax", text="Returns are due in April."), pets])
    assert index.search_sync("young cat meals")[0].document_id == "pets"
