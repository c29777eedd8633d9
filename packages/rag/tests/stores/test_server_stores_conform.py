"""The conformance suite on real Postgres and real Chroma."""

import pytest

from troth.rag.stores import ChromaIndexStore, IndexStoreConformance, PgvectorIndexStore


class TestPgvector(IndexStoreConformance):
    @pytest.fixture(autouse=True)
    def _place(self, in_postgres, admin, name):
        self.location, self.admin, self.name = in_postgres, admin, name

    def connect(self):
        return PgvectorIndexStore(self.location)

    def is_created(self):
        tables = "SELECT FROM pg_tables WHERE tablename ^@ %s"
        return self.admin.execute(tables, [f"troth_{self.name}"]).rowcount > 0


class TestPgvectorWithHnsw(TestPgvector):
    def connect(self):
        return PgvectorIndexStore(self.location, hnsw_from=0)


class TestChromaServer(IndexStoreConformance):
    @pytest.fixture(autouse=True)
    def _place(self, on_chroma_server, chroma_client, name):
        self.location, self.client, self.name = on_chroma_server, chroma_client, name

    def connect(self):
        return ChromaIndexStore(self.location)

    def is_created(self):
        return any(self.name in one.name for one in self.client.list_collections())


class TestChromaFolder(IndexStoreConformance):
    @pytest.fixture(autouse=True)
    def _place(self, in_chroma_folder, tmp_path):
        self.location, self.parent = in_chroma_folder, tmp_path

    def connect(self):
        return ChromaIndexStore(self.location)

    def is_created(self):
        return any(self.parent.iterdir())
