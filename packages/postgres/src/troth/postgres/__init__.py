"""Journals in Postgres. With this package installed, `Runner("postgresql://…")` just works."""

from troth.postgres._store import PostgresStore

__all__ = ["PostgresStore"]
