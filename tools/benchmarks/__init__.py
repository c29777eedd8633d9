"""Measures Troth beside its peers, each in an environment of its own, and prints Markdown."""
