"""The approximate vector index: inverted lists of 4-bit codes, an eighth the size of the flat one.

It only proposes candidates, which are then scored from the catalog's own vectors. This module knows
nothing of the catalog, so it can be measured alone.
"""

import math
from collections.abc import Collection, Iterable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

TRAINING_POINTS = 40
"""Vectors sampled for each list."""
GRAPH_FROM = 2048
"""From this many lists on, the nearest are found through a graph and not by comparing with all."""
SCANNED = 350_000
"""A search reads lists that hold about this many vectors, so its time hardly grows with the index."""
Batches = Iterable[tuple[NDArray[np.float32], NDArray[np.int64]]]


def lists_for(count: int) -> int:
    return max(1, min(int(2 * math.sqrt(count)), count // TRAINING_POINTS))


def trained(sample: NDArray[np.float32], lists: int) -> Any:
    """An empty index."""
    graph = "_HNSW32" * (lists >= GRAPH_FROM)
    index = faiss.index_factory(sample.shape[1], f"IVF{lists}{graph},SQ4", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid = 8, 1
    index.train(sample)
    return index


def fill(index: Any, batches: Batches) -> Any:
    for vectors, ids in batches:
        index.add_with_ids(vectors, ids)
    return index


def keep_only(index: Any, ids: Collection[int]) -> None:
    kept = faiss.IDSelectorBatch(np.fromiter(ids, np.int64))
    index.remove_ids(faiss.IDSelectorNot(kept))


def candidates(index: Any, query: NDArray[np.float32], count: int, allowed: Collection[int] | None = None) -> list[int]:
    """The ids of about the best vectors of a flat or an approximate index."""
    faiss.omp_set_num_threads(1)  # One query gains nothing from more, and idle ones spin.
    selector = None if allowed is None else faiss.IDSelectorBatch(np.fromiter(allowed, np.int64))
    if isinstance(index, faiss.IndexIVF):
        # A filter or a deep search leaves fewer candidates in each list, so more lists are read.
        share = 1.0 if allowed is None else min(1.0, len(allowed) / index.ntotal)
        probed = min(index.nlist, math.ceil(max(SCANNED, 4 * count) * index.nlist / index.ntotal / share))
        graph = faiss.SearchParametersHNSW(efSearch=2 * probed) if index.nlist >= GRAPH_FROM else None
        options, count = faiss.SearchParametersIVF(sel=selector, nprobe=probed, quantizer_params=graph), 2 * count
    else:
        options = faiss.SearchParameters(sel=selector)
    _, [ids] = index.search(query[None], min(count, index.ntotal), params=options)
    return [int(id_) for id_ in ids if id_ >= 0]  # FAISS pads with -1.
