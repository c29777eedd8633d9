import os

import psycopg

from troth.rag import Document, Index

server, database = os.environ["TROTH_TEST_POSTGRES_URL"], f"install_{os.urandom(8).hex()}"
with psycopg.connect(server, autocommit=True) as db:
    db.execute(f"CREATE DATABASE {database}")
    try:
        with Index(f"{server.rpartition('/')[0]}/{database}", embedder=None) as index:
            index.add_sync(Document(id="tea", text="Brew green tea at 80 degrees."))
            assert index.search_sync("green tea")[0].document_id == "tea"
    finally:
        db.execute(f"DROP DATABASE {database} WITH (FORCE)")
