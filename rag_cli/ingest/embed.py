"""Gives a vector to every chunk that lacks one."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from rag_cli.errors import ModelError
from rag_cli.models.interfaces import Embedder
from rag_cli.models.loader import Models
from rag_cli.store import vector_files
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store, View

BATCH = 64
GPU_FROM = 2000
"""Fewer chunks are embedded on the CPU in the time that torch takes to start."""
PROBE = "The index remembers the vector of this sentence."
SAME_MODEL = 0.95

Batch = dict[bytes, str]
Encoded = tuple[Batch, Any]
"""With a row of vectors."""
Progress = Callable[[str, int, int], None]
"""Called with the stage ("reading", in bytes, or "embedding", in chunks), the work done and its total."""


def embedder_of(catalog: Catalog, models: Models) -> Embedder:
    """The index's own embedder, checked to be the model that made its vectors and not only its namesake."""
    import numpy as np

    embedder = models.embedder(name := catalog.get("embedder"))
    if stored := catalog.get("probe"):
        then, now = np.frombuffer(stored, "<f2"), embedder.embed([PROBE])[0]
        if then.shape != now.shape or float((then * now).sum()) < SAME_MODEL:
            raise ModelError(f"{name} has changed since it embedded this index. Run `rag index rebuild`.")
    return embedder


def similarity(view: View, models: Models, one: str, other: str) -> float:
    """The cosine of two texts."""
    vectors = embedder_of(view.catalog, models).embed([one, other])
    return float((vectors[0] * vectors[1]).sum())


def embed_pending(store: Store, models: Models, progress: Progress) -> int:
    """Commits each batch, and gives the number of texts that were encoded."""
    catalog = store.catalog
    encoded, done, total = 0, 0, catalog.count_pending()
    if not total:
        return 0
    embedder = embedder_of(catalog, models)
    if not catalog.get("probe"):
        with catalog.transaction():
            catalog.set(probe=embedder.embed([PROBE]).astype("<f2").tobytes())
    with closing(_encode(catalog, models, total)) as results:
        progress("embedding", done, total)
        for batch, vectors in results:
            with catalog.transaction():
                rows = zip(batch, vectors.astype("<f2"), strict=True)
                done += sum(catalog.put_vector(key, row.tobytes()) for key, row in rows)
            progress("embedding", done, total)
            before, encoded = encoded, encoded + len(batch)
            if before // vector_files.MAX_UNFOLDED != encoded // vector_files.MAX_UNFOLDED:
                vector_files.compact(store.folder, catalog, lazily=True)
    return encoded


def _encode(catalog: Catalog, models: Models, total: int) -> Generator[Encoded, None, None]:
    name = catalog.get("embedder")
    if address := models.settings.ray:
        from rag_cli.ingest.cluster import encode_on_cluster

        yield from encode_on_cluster(address, models.shelf.get("embedder", name), catalog.pending(BATCH))
    else:
        with models.bulk_embedder(name, gpu=total >= GPU_FROM) as embedder:
            yield from ((batch, embedder.embed(list(batch.values()))) for batch in catalog.pending(BATCH))
