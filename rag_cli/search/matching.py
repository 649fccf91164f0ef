"""One pass of retrieval: keyword and vector scores, each scaled to 0..1 and averaged."""

import statistics
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from rag_cli.models.interfaces import Embedder
from rag_cli.models.loader import Models
from rag_cli.search.languages import language_asked, with_parts
from rag_cli.settings import Mode
from rag_cli.store.keyword_files import name_of
from rag_cli.store.keywords import best
from rag_cli.store.rows import StoredChunk
from rag_cli.store.store import Space, View
from rag_cli.store.union import home_of
from rag_cli.text.compounds import held_terms
from rag_cli.text.sentences import sentences
from rag_cli.text.terms import content_terms, is_function_word, terms, words

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats
    from rag_cli.store.vectors import Vectors

DENSE_WEIGHT = 0.5
FOREIGN_DENSE_WEIGHT = 0.15
"""For text in a language that the embedder does not know."""
CROSSING_DENSE_WEIGHT = 0.85
"""For text in another language than the query's, where only names and figures can meet as keywords."""
ASIDE_WEIGHT = 0.5
"""For the words of a query's statements, where it also has a sentence with a question mark."""
SYNONYM_WEIGHT = 0.5
LANGUAGES = 4
MATCHED = 1 / 3
"""The share of a query's words, by number or by rarity, that makes a chunk a match."""
NEAR = 0.27
"""The similarity that makes a chunk related."""
UNRELATED = ("The tide turns twice a day.", "She tuned the violin before supper.", "Press the key to go on.")
"""A query may be near one of these, but hardly two."""


class Matcher:
    """Scores chunks for the queries of one search, and remembers the chunks that it has met."""

    def __init__(self, view: View, models: Models, mode: Mode, depth: int, only: Collection[int] | None = None) -> None:
        """With `only`, no other chunks are matched."""
        self.view, self._models, self._mode, self._depth, self._only = view, models, mode, depth, only
        self.chunks: dict[int, StoredChunk] = {}

    @cached_property
    def _embedders(self) -> dict[Space, Embedder]:
        own = {space: self._models.index_embedder(*space) for space in self.view.spaces}
        return {space: self._models.trained_query_encoder(space[0]) or own[space] for space in own}

    def match(self, query: str, documents: Collection[int] | None, synonyms: Collection[str] = ()) -> dict[int, float]:
        asked = " ".join(sentence for sentence in sentences(query) if sentence.endswith(("?", "？")))
        weights = dict.fromkeys(self.terms(query) or terms(query), ASIDE_WEIGHT if asked else 1.0)
        weights |= dict.fromkeys(self.terms(asked), 1.0)
        weights = dict.fromkeys(self.terms(" ".join(synonyms)), SYNONYM_WEIGHT) | weights
        keyword = _scaled(self._by_keyword(query, weights, documents), self._depth) if self._mode != "dense" else {}
        if self._mode == "keyword" or not self.view.has_vectors:
            return keyword
        dense = _scaled(self._by_vector(query, documents), self._depth)
        if self._mode == "dense":
            return dense
        knows = not keyword or self._is_understood(self.chunks[max(keyword, key=lambda id_: keyword[id_])])
        language, fused = language_asked(self.view, query), {}
        for id_ in keyword | dense:
            # A chunk that still awaits its vector is not held back for it.
            weight = 0.0 if self.chunks[id_].vector is None else DENSE_WEIGHT if knows else FOREIGN_DENSE_WEIGHT
            if weight and language not in ("", self.chunks[id_].document.language) and self._is_multilingual(id_):
                weight = CROSSING_DENSE_WEIGHT
            fused[id_] = weight * dense.get(id_, 0.0) + (1 - weight) * keyword.get(id_, 0.0)
        return fused

    def _is_understood(self, chunk: StoredChunk) -> bool:
        """Whether the embedder of the chunk's index knows its language."""
        return chunk.document.language == "english" or self._is_multilingual(chunk.id)

    def _is_multilingual(self, chunk: int) -> bool:
        embedder = self._embedders.get(home_of(self.view.catalog, chunk)[0].embedder)
        return bool(embedder and embedder.multilingual)

    def related(self, query: str, chunks: Collection[StoredChunk]) -> set[int]:
        """Those that match the query or are near it in meaning. The nearest of all may be neither."""
        if self._mode == "keyword" or not self.view.has_vectors:
            return {chunk.id for chunk in chunks}

        def matches(chunk: StoredChunk) -> bool:
            document = chunk.document
            wanted = content_terms(query, document.language) or terms(query, document.language)
            labels = " ".join((name_of(document), *document.properties.tags))
            held = held_terms(wanted, f"{labels} {chunk.text}", document.language)
            whole, met = (sum(rarity(self.view, term) for term in some) for some in (wanted, held))
            return bool(held) and max(len(held) / len(wanted), met / whole) >= MATCHED

        similarities = self.similarities(query, chunks)
        return {chunk.id for chunk in chunks if similarities.get(chunk.id, 0) >= NEAR or matches(chunk)}

    def similarities(self, query: str, chunks: Collection[StoredChunk]) -> dict[int, float]:
        """For those with a vector: 0 is an unrelated text's cosine and 1 the query's own, whatever the embedder."""
        if self._mode == "keyword" or not self.view.has_vectors:
            return {}
        scores: dict[int, float] = {}
        for space, embedder in self._embedders.items():
            vector = embedder.embed([query], query=True)[0]
            cosines = self.view.spaces[space].similarities(vector, {chunk.vector for chunk in chunks if chunk.vector})
            scores |= _calibrated(cosines, embedder, vector)
        return {chunk.id: scores[chunk.vector] for chunk in chunks if chunk.vector in scores}

    def terms(self, text: str) -> list[str]:
        """The text's telling terms, stemmed for each of the index's main languages."""
        languages = list(self.view.languages)[:LANGUAGES]
        spoken = {languages[0], language_asked(self.view, text)}
        kept = " ".join(word for word in words(text) if not any(is_function_word(word, own) for own in spoken))
        return list(dict.fromkeys(term for language in languages for term in content_terms(kept, language) if kept))

    def _by_keyword(
        self, query: str, weights: Mapping[str, float], documents: Collection[int] | None
    ) -> dict[int, float]:
        weights, parts = with_parts(self.view, query, weights)
        limit = self._depth
        while True:  # Deleted chunks and copies take up places, so look deeper until there are enough.
            found = self.view.keywords.search(weights, limit, documents, parts)
            held = self._hold(found)
            if len({self.chunks[id_].key for id_ in held}) >= self._depth // 2 or len(found) < limit:
                return held
            limit *= 4

    def _by_vector(self, query: str, documents: Collection[int] | None) -> dict[int, float]:
        """Two embedders' cosines are on different scales, so they are calibrated before they are merged."""
        scores, is_mixed = dict[int, float](), len(self._embedders) > 1
        for space, embedder in self._embedders.items():
            vector = embedder.embed([query], query=True)[0]
            cosines = self._nearest(self.view.spaces[space], vector, documents)
            scores |= _calibrated(cosines, embedder, vector) if is_mixed else cosines
        return self._hold(best(scores, self._depth) if is_mixed else scores)

    def _nearest(self, vectors: "Vectors", vector: "Floats", documents: Collection[int] | None) -> dict[int, float]:
        limit = self._depth
        while True:
            found = vectors.search(vector, limit, documents)
            users = self.view.catalog.chunks_with_vectors(found)
            users = users if self._only is None else [user for user in users if user[0] in self._only]
            is_all = limit >= vectors.size or (self._only is not None and len(found) < limit)
            if len({used for _, _, used in users}) >= self._depth // 2 or is_all:
                return {id_: found[used] for id_, doc, used in users if documents is None or doc in documents}
            limit *= 4

    def _hold(self, scores: dict[int, float]) -> dict[int, float]:
        """A hit counts only if the catalog holds its chunk."""
        if self._only is not None:
            scores = {id_: score for id_, score in scores.items() if id_ in self._only}
        self.chunks |= {chunk.id: chunk for chunk in self.view.catalog.chunks(scores.keys() - self.chunks.keys())}
        return {id_: score for id_, score in scores.items() if id_ in self.chunks}


def rarity(view: View, term: str) -> float:
    return view.keywords.rarity(term)


def _calibrated(cosines: dict[int, float], embedder: Embedder, query: "Floats") -> dict[int, float]:
    unrelated = statistics.median((embedder.embed(UNRELATED) @ query).tolist())
    return {id_: (cosine - unrelated) / (1 - unrelated) for id_, cosine in cosines.items()}


def _scaled(scores: dict[int, float], depth: int) -> dict[int, float]:
    """Min-max scaling. A list that was not cut off starts from zero, so its last hit still counts."""
    if not scores:
        return {}
    low, high = min(scores.values()), max(scores.values())
    low = low if len(scores) >= depth // 2 else min(low, 0.0)
    return {id_: (score - low) / (high - low) if high > low else 1.0 for id_, score in scores.items()}
