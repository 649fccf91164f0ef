"""Vector search over one state of the catalog: what the vector store holds, and what was added since."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from rag_cli.store.ann import candidates
from rag_cli.store.catalog import Catalog
from rag_cli.store.keywords import best
from rag_cli.store.vector_files import as_arrays, flat_index
from rag_cli.store.vector_store import Reach, VectorIndex

NARROW = 3000
"""Up to this many allowed vectors, reading them from the catalog beats filtering the index."""


class Vectors:
    def __init__(self, stored: VectorIndex | None, catalog: Catalog) -> None:
        self._catalog = catalog
        self._use(stored)

    def _use(self, stored: VectorIndex | None) -> None:
        reach = stored.open() if stored else Reach()
        self._stored = stored if reach.size else None
        self._recent = flat_index(self._catalog, after=reach.last)
        self.size = reach.size + (self._recent.ntotal if self._recent else 0)

    def search(
        self, query: NDArray[np.float32], limit: int, documents: Collection[int] | None = None
    ) -> dict[int, float]:
        """Vector ids with their inner products, best first. Deleted vectors are left out."""
        allowed = None if documents is None else self._catalog.vector_ids(documents)
        if allowed is None or len(allowed) > NARROW:
            allowed = self._candidates(query, limit, allowed)
        return best(self.similarities(query, allowed), limit)

    def _candidates(self, query: NDArray[np.float32], count: int, allowed: Collection[int] | None) -> list[int]:
        if (ids := self._stored.candidates(query, count, allowed) if self._stored else []) is None:
            self._use(None)
        return (ids or []) + (candidates(self._recent, query, count, allowed) if self._recent else [])

    def similarities(self, query: NDArray[np.float32], ids: Collection[int]) -> dict[int, float]:
        scores: dict[int, float] = {}
        for vectors, numbers in map(as_arrays, self._catalog.vectors(ids)):
            scores |= dict(zip(numbers.tolist(), np.einsum("ij,j->i", vectors, query).tolist(), strict=True))
        return scores
