"""Several indexes read as one. Each keeps its own files and embedder, and their ids are kept apart by offsets.

One index is read directly, and meets nothing of this.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from rag_cli.store.catalog import Catalog
from rag_cli.store.keywords import Keywords, Shard, best
from rag_cli.store.rows import Document, Skip, StoredChunk
from rag_cli.store.store import Space, Store, View

if TYPE_CHECKING:
    from rag_cli.models.interfaces import Floats
    from rag_cli.store.vectors import Vectors

Item = TypeVar("Item")
SPAN = 1 << 40
"""The ids of documents, chunks and vectors that each index has to itself."""


@contextmanager
def snapshot(stores: Sequence[Store]) -> Iterator[Catalog]:
    with ExitStack() as stack:
        catalogs = [stack.enter_context(store.snapshot()) for store in stores]
        yield UnionCatalog(stores) if stores[1:] else catalogs[0]


@contextmanager
def reading(stores: Sequence[Store], *, mend: bool) -> Iterator[View]:
    with ExitStack() as stack:
        views = [stack.enter_context(store.reading(mend=mend)) for store in stores]
        yield UnionView(UnionCatalog(stores), views) if stores[1:] else views[0]


def home_of(catalog: Catalog, id_: int) -> tuple[Catalog, int]:
    """The catalog of the one index that holds a document or a chunk, and what was added to its ids."""
    if not isinstance(catalog, UnionCatalog):
        return catalog, 0
    part = catalog.parts[id_ // SPAN]
    return part.store.catalog, part.offset


@dataclass(frozen=True)
class Part:
    store: Store
    offset: int
    hidden: Collection[int]
    """By their own ids, the documents that another part has too, and stands in for."""

    def own(self, ids: Iterable[int] | None) -> list[int] | None:
        return None if ids is None else [id_ - self.offset for id_ in ids if 0 < id_ - self.offset < SPAN]

    def document(self, own: Document) -> Document:
        return own._replace(id=own.id + self.offset)

    def chunk(self, own: StoredChunk) -> StoredChunk:
        vector = own.vector and own.vector + self.offset
        return replace(own, id=own.id + self.offset, document=self.document(own.document), vector=vector)


def _copies(catalogs: Sequence[Catalog]) -> list[set[int]]:
    """For each catalog, the documents to hide. A file is taken from the first that has it as it is now."""
    hidden: list[set[int]] = [set() for _ in catalogs]
    roots = [(n, root) for n, catalog in enumerate(catalogs) for root in catalog.roots() if root.options]
    if not any(
        n != m and ((one.options and one.options.follow_links) or one.path.is_relative_to(other.path))
        for (n, one), (m, other) in permutations(roots, 2)
    ):
        return hidden
    holders: dict[Path, list[tuple[int, Document]]] = defaultdict(list)
    for n, catalog in enumerate(catalogs):
        for document in catalog.documents():
            holders[document.path].append((n, document))
    for copies in holders.values():
        if len({document.digest for _, document in copies}) > 1:
            copies.sort(key=lambda copy: copy[1].is_stale())
        for n, document in copies[1:]:
            hidden[n].add(document.id)
    return hidden


class UnionCatalog(Catalog):
    """What a question reads of a catalog. It has no database of its own, so any other method fails."""

    def __init__(self, stores: Sequence[Store]) -> None:
        hidden = _copies([store.catalog for store in stores])
        self.parts = [Part(store, n * SPAN, hidden[n]) for n, store in enumerate(stores)]
        self.folder, self.read_only = stores[0].folder, True

    def gather(self, read: Callable[[Catalog, Part], Iterable[Item]], ids: Collection[int] | None = None) -> list[Item]:
        """From every part, or from those that hold the ids. A failure names the index that it came from."""
        found: list[Item] = []
        wanted = None if ids is None else {id_ // SPAN * SPAN for id_ in ids}
        for part in self.parts:
            if wanted is None or part.offset in wanted:
                with part.store.disk_errors():
                    found += read(part.store.catalog, part)
        return found

    @cached_property
    def _lead(self) -> Catalog:
        """Where one embedder will do, it is that of the first part that has vectors, or else text."""
        return max((part.store.catalog for part in self.parts), key=lambda c: (all(c.embedder), any(c.embedder)))

    def get(self, key: str) -> Any:
        return "+".join(self.gather(lambda own, _: [own.get(key)])) if key == "identity" else self._lead.get(key)

    def documents(self, ids: Iterable[int] | None = None, *, after: int = 0) -> list[Document]:
        ids = None if ids is None else list(ids)
        found = self.gather(
            lambda own, part: (part.document(d) for d in own.documents(part.own(ids)) if d.id not in part.hidden), ids
        )
        return [document for document in found if document.id > after]

    def document(self, path: Path | str) -> Document | None:
        found = self.gather(
            lambda own, part: [part.document(d)] if (d := own.document(path)) and d.id not in part.hidden else []
        )
        return found[0] if found else None

    def document_ids(self) -> list[int]:
        return self.gather(lambda own, part: (n + part.offset for n in own.document_ids() if n not in part.hidden))

    def document_mark(self) -> tuple[int, int]:
        marks = self.gather(lambda own, _: [own.document_mark()])
        return sum(last for last, _ in marks), sum(count for _, count in marks)

    def skips(self) -> list[Skip]:
        return self.gather(lambda own, _: own.skips())

    def languages(self) -> dict[str, int]:
        counts = sum(self.gather(lambda own, _: [Counter(own.languages())]), Counter[str]())
        return dict((counts - Counter(document.language for document in self._hidden)).most_common())

    @cached_property
    def _hidden(self) -> list[Document]:
        return self.gather(lambda own, part: own.documents(part.hidden) if part.hidden else ())

    def count_chunks(self) -> int:
        return sum(self.gather(lambda own, _: [own.count_chunks()])) - sum(d.chunks for d in self._hidden)

    def count_pending(self, documents: Iterable[int] | None = None) -> int:
        ids = None if documents is None else list(documents)
        if ids is None and self._hidden:
            ids = self.document_ids()
        return sum(self.gather(lambda own, part: [own.count_pending(part.own(ids))], ids))

    def chunks(self, ids: Iterable[int]) -> list[StoredChunk]:
        ids = list(ids)
        return self.gather(
            lambda own, part: (
                part.chunk(chunk) for chunk in own.chunks(part.own(ids) or ()) if chunk.document.id not in part.hidden
            ),
            ids,
        )

    def chunks_of(self, document: int) -> list[StoredChunk]:
        return self.gather(lambda own, part: map(part.chunk, own.chunks_of(document % SPAN)), [document])

    def chunks_with(self, fragment: str, documents: Iterable[int]) -> list[StoredChunk]:
        ids = list(documents)
        return self.gather(lambda own, part: map(part.chunk, own.chunks_with(fragment, part.own(ids) or ())), ids)

    def bodies_of(self, document: int, limit: int = -1) -> Iterator[tuple[int, str]]:
        part = self.parts[document // SPAN]
        with part.store.disk_errors():
            yield from ((id_ + part.offset, body) for id_, body in part.store.catalog.bodies_of(document % SPAN, limit))

    def headers_of(self, document: int) -> list[tuple[str, ...]]:
        return self.gather(lambda own, _: own.headers_of(document % SPAN), [document])

    def texts_of(self, document: int) -> list[tuple[int, str]]:
        return self.gather(
            lambda own, part: ((id_ + part.offset, text) for id_, text in own.texts_of(document % SPAN)), [document]
        )

    def chunks_with_vectors(self, vectors: Iterable[int]) -> list[tuple[int, int, int]]:
        ids = list(vectors)
        return self.gather(
            lambda own, part: (
                (chunk + part.offset, document + part.offset, vector + part.offset)
                for chunk, document, vector in own.chunks_with_vectors(part.own(ids) or ())
                if document not in part.hidden
            ),
            ids,
        )


class UnionVectors:
    """`Vectors` over the parts that share an embedder."""

    def __init__(self, parts: Sequence[tuple[Part, "Vectors"]]) -> None:
        self._parts = parts
        self.size = sum(vectors.size for _, vectors in parts)

    def search(self, query: "Floats", limit: int, documents: Collection[int] | None = None) -> dict[int, float]:
        return best(self._merged(lambda vectors, part: vectors.search(query, limit, part.own(documents))), limit)

    def similarities(self, query: "Floats", ids: Collection[int]) -> dict[int, float]:
        return self._merged(lambda vectors, part: vectors.similarities(query, part.own(ids) or ()))

    def _merged(self, score: Callable[["Vectors", Part], dict[int, float]]) -> dict[int, float]:
        found: dict[int, float] = {}
        for part, vectors in self._parts:
            with part.store.disk_errors():
                found |= {id_ + part.offset: value for id_, value in score(vectors, part).items()}
        return found


class UnionView(View):
    def __init__(self, catalog: UnionCatalog, views: Sequence[View]) -> None:
        self.catalog, self.identity = catalog, catalog.get("identity")
        self._parts = list(zip(catalog.parts, views, strict=True))

    @cached_property
    def keywords(self) -> Keywords:
        shards: list[Shard] = []
        for part, view in self._parts:
            with part.store.disk_errors():
                shards += (replace(own, offset=part.offset, hidden=part.hidden) for own in view.keywords.shards)
        return Keywords(shards, self.catalog.count_chunks() + 1)  # One index counts its marker too.

    @cached_property
    def spaces(self) -> dict[Space, "Vectors"]:
        alike: dict[Space, list[tuple[Part, Vectors]]] = defaultdict(list)
        for part, view in self._parts:
            with part.store.disk_errors():
                for space, vectors in view.spaces.items():
                    alike[space].append((part, vectors))
        return {space: cast("Vectors", UnionVectors(parts)) for space, parts in alike.items()}

    @cached_property
    def vectors(self) -> "Vectors":
        """Only those that `catalog.embedder` made."""
        return self.spaces.get(self.catalog.embedder) or cast("Vectors", UnionVectors([]))
