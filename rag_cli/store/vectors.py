"""Vector search over one state of the catalog: the mapped base file, and what was added since."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from rag_cli.store.ann import candidates
from rag_cli.store.catalog import Catalog
from rag_cli.store.vector_files import Base, as_arrays, flat_index

NARROW = 3000
"""Up to this many allowed vectors, reading them from the catalog beats filtering the index."""


class Vectors:
    def __init__(self, base: Base | None, catalog: Catalog) -> None:
        self._catalog = catalog
        self._indexes: list[Any] = []
        reached = 0
        if base and base.last <= catalog.last_vector():
            with suppress(OSError):  # A writer has just replaced it, and the catalog has it all.
                self._bytes = np.memmap(base.path, np.uint8, "r")
                reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self._bytes), self._bytes.size)
                self._indexes.append(faiss.read_index(reader, faiss.IO_FLAG_MMAP_IFC))
                reached = base.last
        if recent := flat_index(catalog, after=reached):
            self._indexes.append(recent)
        self.size = sum(index.ntotal for index in self._indexes)

    def search(
        self, query: NDArray[np.float32], limit: int, documents: Collection[int] | None = None
    ) -> dict[int, float]:
        """Vector ids with their inner products, best first. Deleted vectors are left out."""
        allowed = None if documents is None else self._catalog.vector_ids(documents)
        if allowed is None or len(allowed) > NARROW:
            allowed = [id_ for index in self._indexes for id_ in candidates(index, query, limit, allowed)]
        scores = self.similarities(query, allowed)
        return dict(sorted(scores.items(), key=lambda item: -item[1])[:limit])

    def similarities(self, query: NDArray[np.float32], ids: Collection[int]) -> dict[int, float]:
        scores: dict[int, float] = {}
        for vectors, numbers in map(as_arrays, self._catalog.vectors(ids)):
            scores |= dict(zip(numbers.tolist(), np.einsum("ij,j->i", vectors, query).tolist(), strict=True))
        return scores
