"""Retrieval: speed beside embedded Chroma, the local model, and quality on XQuAD."""
