"""Checks what an embedder gave, before a store keeps it."""

import numpy as np

from troth.core.models import Embedder, Embeddings
from troth.rag._errors import RagError
from troth.rag._stores.protocol import Vector


def unit_vectors(embedder: Embedder, found: Embeddings, count: int) -> Vector:
    """A matrix with one row of length 1 for each text. A row of zeros stays so."""
    try:
        matrix = np.array(found.vectors, np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size:
        fault = f"did not give {count} vectors of one size for {count} texts"
    elif not np.isfinite(matrix).all():
        fault = "gave a vector with NaN or infinity in it"
    else:
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
        matrix /= np.where(lengths > 0, lengths, 1)[:, None]
        return matrix
    raise RagError(f"The embedder {embedder.name!r} {fault}. Mend its `compute`, or use another.")
