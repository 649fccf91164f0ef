"""The approximate vector index: inverted lists of RaBitQ codes (Gao and Long 2024), a bit a dimension.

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
PROBED = 250
"""Lists that a search reads. Their length grows with the square root of the index's size, and so does its time."""
SPARE = 5
"""Candidates for each vector that is wanted, since the codes rank them only roughly."""
Batches = Iterable[tuple[NDArray[np.float32], NDArray[np.int64]]]


def lists_for(count: int) -> int:
    return max(1, min(int(2 * math.sqrt(count)), count // TRAINING_POINTS))


def trained(sample: NDArray[np.float32], lists: int) -> Any:
    """An empty index."""
    width, has_graph = sample.shape[1], lists >= GRAPH_FROM
    # The random rotation makes every bit tell as much, however an embedder uses its dimensions.
    quantizer = "_HNSW32" if has_graph else ""
    index = faiss.index_factory(width, f"RR,IVF{lists}{quantizer},RaBitQ", faiss.METRIC_INNER_PRODUCT)
    inverted = faiss.extract_index_ivf(index)
    inverted.cp.niter, inverted.cp.min_points_per_centroid = 8, 1
    graph = faiss.IndexHNSWFlat(width, 32, faiss.METRIC_INNER_PRODUCT) if has_graph else None
    inverted.clustering_index = graph
    index.train(sample)
    inverted.clustering_index = None
    return index


def lists_of(index: Any) -> int:
    """0 for a flat index."""
    inverted = faiss.try_extract_index_ivf(index)
    return inverted.nlist if inverted else 0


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
    if lists := lists_of(index):
        # A filter or a deep search leaves fewer candidates in each list, so more lists are read.
        share = 1.0 if allowed is None else min(1.0, len(allowed) / index.ntotal)
        count *= SPARE
        probed = min(lists, math.ceil(max(PROBED, 2 * count * lists / index.ntotal) / share))
        graph = faiss.SearchParametersHNSW(efSearch=2 * probed) if lists >= GRAPH_FROM else None
        options = faiss.SearchParametersIVF(sel=selector, nprobe=probed, quantizer_params=graph)
    else:
        options = faiss.SearchParameters(sel=selector)
    _, [ids] = index.search(query[None], min(count, index.ntotal), params=options)
    return [int(id_) for id_ in ids if id_ >= 0]  # FAISS pads with -1.
