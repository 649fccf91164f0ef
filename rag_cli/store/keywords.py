"""Keyword search over one state of the catalog. Queries are built from terms, never parsed."""

from collections.abc import Collection, Iterable, Mapping

from tantivy import Occur, Query

from rag_cli.store.catalog import Catalog
from rag_cli.store.keyword_files import SCHEMA, Opened, in_memory, tantivy_errors, term


class Keywords:
    """The stored index, and beside it in memory whatever a writer has committed but not yet indexed.

    Ids may name deleted chunks and documents; the caller keeps those that the catalog holds.
    """

    def __init__(self, stored: Opened | None, catalog: Catalog) -> None:
        last = catalog.document_mark()[0]
        if stored and stored.mark[0] > last:
            stored = None
        self._searchers = [stored.searcher] if stored else []
        reached = stored.mark[0] if stored else 0
        if reached < last:
            self._searchers.append(in_memory(catalog, after=reached))
        self.size = sum(searcher.num_docs for searcher in self._searchers)

    def search(
        self, weights: Mapping[str, float], limit: int, documents: Collection[int] | None = None
    ) -> dict[int, float]:
        """Chunk ids with their BM25 scores. A term counts in a file's name as well as in its text."""
        clauses = []
        for word, weight in weights.items():
            clauses.append((Occur.Should, Query.boost_query(term("text", word), weight)))
            # BM25 would give a name next to nothing, as most chunks have none and its length stands out.
            clauses.append((Occur.Should, Query.const_score_query(term("name", word), weight)))
        return self._top(_inside(Query.boolean_query(clauses), documents), limit, "chunk")

    def holding(self, words: Iterable[str], documents: Collection[int] | None = None) -> dict[int, float]:
        """Every chunk that has all the terms."""
        return self._top(_inside(_all("text", words), documents), self.size, "chunk")

    def count(self, words: Iterable[str], documents: Collection[int] | None = None) -> int:
        query = _inside(_all("text", words), documents)
        with tantivy_errors():
            return sum(searcher.search(query, 1).count for searcher in self._searchers)  # type: ignore[attr-defined]

    def frequency(self, word: str) -> int:
        """In about how many chunks the term stands."""
        return sum(searcher.doc_freq("text", word) for searcher in self._searchers)

    def cards(self, field: str, words: Iterable[str], limit: int) -> list[int]:
        """The documents whose `name`, `title` or `opening` has all the terms."""
        return list(self._top(_all(field, words), limit, "document"))

    def _top(self, query: Query, limit: int, field: str) -> dict[int, float]:
        found: dict[int, float] = {}
        with tantivy_errors():
            for searcher in self._searchers:
                hits = searcher.search(query, max(1, min(limit, searcher.num_docs)), count=False).hits
                ids = searcher.fast_field_values(field, [address for _, address in hits])
                found |= {int(id_): score for id_, (score, _) in zip(ids, hits, strict=True) if id_}
        return found


def _all(field: str, words: Iterable[str]) -> Query:
    return Query.boolean_query([(Occur.Must, term(field, word)) for word in words])


def _inside(query: Query, documents: Collection[int] | None) -> Query:
    if documents is None:
        return query
    allowed = Query.const_score_query(Query.term_set_query(SCHEMA, "document", list(documents)), 0.0)
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)])
