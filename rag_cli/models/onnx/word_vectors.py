"""A query encoder that knows the words of one collection: the embedder's vector, plus a vector for each word.

train/words.py fits them.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rag_cli.errors import ModelError
from rag_cli.models.adapter import WORD_VECTORS, WORDS
from rag_cli.models.interfaces import Embedder
from rag_cli.text.terms import content_terms

WEIGHT = 0.8
"""The length of the words' sum, beside the embedder's 1."""


class WordVectors:
    def __init__(self, folder: Path, base: Embedder) -> None:
        self._base, self.multilingual = base, base.multilingual
        try:
            saved = json.loads((folder / WORDS).read_bytes())
            self._languages: list[str] = saved["languages"]
            self._vectors = np.load(folder / WORD_VECTORS, mmap_mode="r")
            self._rows = dict(zip(saved["terms"], range(len(self._vectors)), strict=True))
        except (OSError, EOFError, ValueError, LookupError, TypeError):
            raise ModelError(f"The word vectors in {folder} are damaged. Train the adapter again.") from None

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """A query's vector is not scaled back to length 1, which would make every passage seem less near."""
        vectors = self._base.embed(texts, query=query)
        return vectors + np.stack(list(map(self._sum, texts))) if query else vectors

    def _sum(self, text: str) -> NDArray[np.float32]:
        terms = {term for language in self._languages for term in content_terms(text, language)}
        total = self._vectors[sorted(self._rows[t] for t in terms if t in self._rows)].sum(axis=0, dtype=np.float32)
        return np.asarray(WEIGHT * total / max(float(np.linalg.norm(total)), 1e-12), np.float32)

    def close(self) -> None:
        """The embedder belongs to whoever loaded it."""
