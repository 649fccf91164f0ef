"""Keyword search over one state of the catalog. Queries are built from terms, never parsed."""

import heapq
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tantivy import Occur, Query, Searcher

from rag_cli.store.catalog import Catalog
from rag_cli.store.keyword_files import SCHEMA, Opened, in_memory, inside_compounds, tantivy_errors, term


@dataclass(frozen=True)
class Shard:
    """One Tantivy index. Its ids are `offset` less than those that callers see."""

    searcher: Searcher
    offset: int = 0
    hidden: Collection[int] = ()
    """Documents that are not searched, by the shard's own ids."""

    def inside(self, query: Query, documents: Collection[int] | None) -> Query:
        clauses = [(Occur.MustNot, _among(self.hidden))] if self.hidden else []
        if documents is not None:
            clauses.append((Occur.Must, _among(id_ - self.offset for id_ in documents if id_ > self.offset)))
        return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query

    def count(self, query: Query, documents: Collection[int] | None = None) -> int:
        with tantivy_errors():
            return int(self.searcher.search(self.inside(query, documents), 1).count)  # type: ignore[attr-defined]

    def frequency(self, word: str, field: str) -> int:
        return self.count(term(field, word)) if self.hidden else self.searcher.doc_freq(field, word)

    def rarity(self, word: str) -> float:
        """As Tantivy has it in this shard's scores."""
        return idf(self.searcher.doc_freq("text", word), self._records)

    @cached_property
    def _records(self) -> int:
        """BM25 counts deleted records too. Tantivy gives that number only in the explanation of a score."""
        card = term("kind", "card")
        with tantivy_errors():
            told = "".join(card.explain(self.searcher, at).to_json() for _, at in self.searcher.search(card, 1).hits)
        total = re.search(r'([\d.e+]+),\s*"description": "N,', told)
        return round(float(total[1])) if total else self.searcher.num_docs


def shards_of(stored: Opened | None, catalog: Catalog) -> Iterator[Shard]:
    """The stored index, and beside it in memory whatever a writer has committed but not yet indexed."""
    last, reached = catalog.document_mark()[0], 0
    if stored and stored.mark[0] <= last:
        reached = stored.mark[0]
        yield Shard(stored.searcher)
    if reached < last:
        yield Shard(in_memory(catalog, after=reached))


class Keywords:
    """Shards searched as one. Ids may name deleted chunks and documents; the caller keeps those in the catalog."""

    def __init__(self, shards: Sequence[Shard], size: int | None = None) -> None:
        self.shards = shards
        self.size = size or sum(shard.searcher.num_docs for shard in shards)

    def search(
        self,
        weights: Mapping[str, float],
        limit: int,
        documents: Collection[int] | None = None,
        parts: Mapping[str, float] | None = None,
    ) -> dict[int, float]:
        """Chunk ids with their BM25 scores. A term counts in a file's name as well as in its text.

        `parts` has the weights of the terms that count inside compounds too.
        """
        # BM25 would give a name next to nothing, as most chunks have none and its length stands out.
        names = [Query.const_score_query(term("name", word), weight) for word, weight in weights.items()]
        fixed = names + [inside_compounds(word, weight * self.rarity(word)) for word, weight in (parts or {}).items()]
        texts = self._texts(weights)
        return self._top(lambda shard: _joined(Occur.Should, [*texts(shard), *fixed]), limit, "chunk", documents)

    def holding(self, words: Iterable[str], documents: Collection[int] | None = None) -> dict[int, float]:
        """Every chunk that has all the terms."""
        texts = self._texts(dict.fromkeys(words, 1.0))
        return self._top(lambda shard: _joined(Occur.Must, texts(shard)), self.size, "chunk", documents)

    def count(self, words: Iterable[str], documents: Collection[int] | None = None) -> int:
        query = _all("text", words)
        return sum(shard.count(query, documents) for shard in self.shards)

    def frequency(self, word: str, field: str = "text") -> int:
        """In about how many chunks the term stands."""
        return sum(shard.frequency(word, field) for shard in self.shards)

    def rarity(self, word: str) -> float:
        return idf(self.frequency(word), self.size)

    def cards(self, field: str, words: Iterable[str], limit: int) -> list[int]:
        """The documents whose `name`, `title` or `opening` has all the terms."""
        query = _all(field, words)
        return list(self._top(lambda _: query, limit, "document"))

    def _texts(self, weights: Mapping[str, float]) -> Callable[[Shard], list[Query]]:
        """A query for each term. Among several shards, a boost puts its rarity in all in place of its rarity in one."""
        overall = {word: self.rarity(word) for word in weights} if len(self.shards) > 1 else {}
        return lambda shard: [
            Query.boost_query(term("text", word), weight * overall[word] / shard.rarity(word) if overall else weight)
            for word, weight in weights.items()
        ]

    def _top(
        self, query_for: Callable[[Shard], Query], limit: int, field: str, documents: Collection[int] | None = None
    ) -> dict[int, float]:
        found: dict[int, float] = {}
        with tantivy_errors():
            for shard in self.shards:
                searcher, query = shard.searcher, shard.inside(query_for(shard), documents)
                hits = searcher.search(query, max(1, min(limit, searcher.num_docs)), count=False).hits
                ids = searcher.fast_field_values(field, [address for _, address in hits])
                found |= {int(id_) + shard.offset: score for id_, (score, _) in zip(ids, hits, strict=True) if id_}
        return best(found, max(1, limit)) if len(self.shards) > 1 else found


def idf(frequency: int, size: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (max(0, size - frequency) + 0.5) / (frequency + 0.5))


def best(scores: Mapping[int, float], limit: int) -> dict[int, float]:
    return dict(heapq.nlargest(limit, scores.items(), key=lambda item: item[1]))


def _joined(occur: Occur, queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(occur, query) for query in queries])


def _all(field: str, words: Iterable[str]) -> Query:
    return _joined(Occur.Must, (term(field, word) for word in words))


def _among(documents: Iterable[int]) -> Query:
    return Query.const_score_query(Query.term_set_query(SCHEMA, "document", list(documents)), 0.0)
