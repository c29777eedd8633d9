import pytest

from troth.core.stores import open_store
from troth.core.testing import StoreConformance


class TestPostgresStore(StoreConformance):
    @pytest.fixture(autouse=True)
    def _schema(self, pg_store_url):
        self.url = pg_store_url

    def connect(self):
        return open_store(self.url)
