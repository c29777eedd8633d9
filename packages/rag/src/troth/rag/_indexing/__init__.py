"""Brings an index up to date with documents or a folder."""
