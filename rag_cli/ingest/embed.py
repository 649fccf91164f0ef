"""Gives a vector to every chunk that lacks one."""

import math
import time
from collections.abc import Generator
from contextlib import closing

from rag_cli.ingest.jobs import Encoded
from rag_cli.models.loader import PROBE, Models
from rag_cli.records import Progress
from rag_cli.store import vector_files
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store

BATCH = 64
GPU_FROM = 2000
"""Fewer chunks are embedded on the CPU in the time that torch takes to start."""


def embed_pending(store: Store, models: Models, progress: Progress, until: float) -> int:
    """Commits each batch, and gives the number of texts that were encoded. It begins no further one after `until`."""
    catalog = store.catalog
    encoded, done, total = 0, 0, catalog.count_pending()
    if not total:
        return 0
    embedder = models.index_embedder(*catalog.embedder)
    if not catalog.get("probe"):
        with catalog.transaction():
            catalog.set(probe=embedder.embed([PROBE]).astype("<f2").tobytes())
    with closing(_encode(catalog, models, total, may_send=until == math.inf)) as results:
        progress("embedding", done, total)
        for batch, vectors in results:
            with catalog.transaction():
                rows = zip(batch, vectors.astype("<f2"), strict=True)
                done += sum(catalog.put_vector(key, row.tobytes()) for key, row in rows)
            progress("embedding", done, total)
            before, encoded = encoded, encoded + len(batch)
            if before // vector_files.MAX_UNFOLDED != encoded // vector_files.MAX_UNFOLDED:
                store.vectors.catch_up(lazily=True)
            if time.monotonic() > until:
                break
    return encoded


def _encode(catalog: Catalog, models: Models, total: int, *, may_send: bool) -> Generator[Encoded, None, None]:
    """A question has no time to join a cluster."""
    name = catalog.get("embedder")
    if may_send and (address := models.settings.ray):
        from rag_cli.ingest.cluster import encode_on_cluster

        yield from encode_on_cluster(address, models.cache.get("embedder", name), catalog.pending(BATCH))
    else:
        with models.bulk_embedder(name, gpu=total >= GPU_FROM) as embedder:
            yield from ((batch, embedder.embed(list(batch.values()))) for batch in catalog.pending(BATCH))
