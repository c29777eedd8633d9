"""Journals in Postgres and workers on Temporal, on real servers that are started for it."""
