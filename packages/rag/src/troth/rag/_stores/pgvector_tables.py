"""The tables of an index in Postgres, and creating them."""

from typing import TYPE_CHECKING, Any, NamedTuple

from troth.core.errors import StoreError
from troth.rag._errors import too_new

if TYPE_CHECKING:
    from psycopg import Connection

FORMAT = 1
# pgvector's limits: what it stores, and what HNSW indexes in 32 and in 16 bits.
_MAX_DIMENSIONS = 16_000
_MAX_HNSW_FULL = 2_000
_MAX_HNSW_HALF = 4_000
_CREATION_LOCK = 0x54525849  # "TRXI". One for the database, since the extension is shared.

# Keywords and vectors have tables of their own, so that a search reads no text that it will drop.
# Each term of a search scans GIN's list of recent writes, which may grow to 4 MB by default.
_TABLES = """
CREATE TABLE {head} (
    format integer NOT NULL,
    settings text,
    dimensions integer NOT NULL DEFAULT 0,
    chunks bigint NOT NULL DEFAULT 0,
    length bigint NOT NULL DEFAULT 0,
    last_number bigint NOT NULL DEFAULT 0,
    analyzed_chunks bigint NOT NULL DEFAULT 0
);
CREATE TABLE {documents} (
    number bigint PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    digest text NOT NULL,
    origin text NOT NULL,
    source text NOT NULL,
    title text NOT NULL,
    metadata text NOT NULL,
    chunks integer NOT NULL,
    length bigint NOT NULL,
    fields jsonb NOT NULL
);
CREATE INDEX ON {documents} USING gin (fields jsonb_path_ops);
CREATE TABLE {chunks} (
    document bigint, position integer, PRIMARY KEY (document, position),
    text text NOT NULL, context text NOT NULL, place text NOT NULL
);
CREATE TABLE {keywords} (
    document bigint, position integer, PRIMARY KEY (document, position),
    length integer NOT NULL, terms bigint[] NOT NULL, counts bytea NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON {keywords} USING gin (terms) WITH (gin_pending_list_limit = 256);
CREATE TABLE {notes} (
    document text COLLATE "C", key text COLLATE "C", PRIMARY KEY (document, key),
    text text NOT NULL
);
"""
_VECTORS = """
CREATE TABLE {vectors} (
    document bigint, position integer, PRIMARY KEY (document, position),
    vector {extension}.vector({dimensions}) NOT NULL
) WITH (toast_tuple_target = 8160)
"""
_HEAD = """
SELECT settings, dimensions, chunks, length, last_number, analyzed_chunks,
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'),
    to_regclass('{hnsw}') IS NOT NULL
FROM {head}
"""


class Head(NamedTuple):
    """An index's totals. `extension` is the quoted schema in which pgvector is installed."""

    settings: str | None
    dimensions: int
    chunks: int
    length: int
    last_number: int
    analyzed_chunks: int
    extension: str | None
    has_hnsw: bool

    @property
    def hnsw_type(self) -> str | None:
        if not 0 < self.dimensions <= _MAX_HNSW_HALF:
            return None
        return "vector" if self.dimensions <= _MAX_HNSW_FULL else "halfvec"


class Tables:
    def __init__(self, name: str, address: str) -> None:
        """`name` has been checked, so it is safe between quotes."""
        parts = ("head", "documents", "chunks", "keywords", "vectors", "notes", "hnsw")
        self._names = {part: f'"troth_{name}_{part}"' for part in parts}
        self._label = f"{address}#{name}"

    def sql(self, template: str, **parts: object) -> str:
        """Fill in the tables' names, and parts that hold nothing from a user."""
        return template.format(**self._names, **parts)

    def head(self, db: "Connection[Any]", *, lock: bool = False) -> Head | None:
        """None while there is no index. Writers take turns by locking it."""
        # Unlike `to_regclass`, this sees what the transaction's snapshot does.
        exists = "SELECT FROM pg_class WHERE relname = %s AND pg_table_is_visible(oid)"
        if not db.execute(exists, [self._names["head"].strip('"')]).rowcount:
            return None
        ending = " FOR UPDATE" if lock else ""
        for (version,) in db.execute(self.sql("SELECT format FROM {head}") + ending):
            if version > FORMAT:
                raise too_new(self._label, version, FORMAT)
        row = db.execute(self.sql(_HEAD)).fetchone()
        return None if row is None else Head(*row)

    def create(self, db: "Connection[Any]") -> None:
        """Make every table but that of the vectors, unless they exist."""
        if self.head(db) is not None:
            return
        db.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
        if self.head(db) is not None:
            return
        if (encoding := db.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"The database of {self._label} is in {encoding}, which cannot hold all text. "
                "Use one made with: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0"
            )
        db.execute(self.sql(_TABLES))
        db.execute(self.sql("INSERT INTO {head} (format) VALUES (%s)"), [FORMAT])

    def claim(self, db: "Connection[Any]", settings: str, dimensions: int) -> str:
        if (head := self.head(db)) is not None and head.settings is not None:
            return head.settings
        db.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
        self.create(db)
        if (head := self.head(db, lock=True)) is not None and head.settings is not None:
            return head.settings
        if dimensions:
            self._create_vectors(db, dimensions)
        update = "UPDATE {head} SET settings = %s, dimensions = %s"
        db.execute(self.sql(update), [settings, dimensions])
        return settings

    def create_hnsw(self, db: "Connection[Any]", head: Head) -> None:
        # A parallel build needs more shared memory than a container has by default.
        db.execute("SET LOCAL max_parallel_maintenance_workers = 0")
        create = "CREATE INDEX {hnsw} ON {vectors} USING hnsw ((vector::{type}({n})) {type}_ip_ops)"
        db.execute(self.sql(create, type=f"{head.extension}.{head.hnsw_type}", n=head.dimensions))

    def _create_vectors(self, db: "Connection[Any]", dimensions: int) -> None:
        import psycopg

        if dimensions > _MAX_DIMENSIONS:
            raise StoreError(
                f"pgvector holds vectors of up to {_MAX_DIMENSIONS:,} dimensions, and these have "
                f"{dimensions:,}. Use a smaller embedder, or another store."
            )
        try:
            db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except (psycopg.errors.InsufficientPrivilege, psycopg.NotSupportedError) as error:
            raise StoreError(
                f"{self._label} needs pgvector: {error.diag.message_primary}. Install it on the "
                "server, and have a superuser run in this database: CREATE EXTENSION vector"
            ) from None
        head = self.head(db)
        assert head is not None
        db.execute(self.sql(_VECTORS, extension=head.extension, dimensions=int(dimensions)))
