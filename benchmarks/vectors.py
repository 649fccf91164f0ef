"""The vector index alone: vectors.py build|time COUNT WORK QUESTION_SET INDEX [INDEX…]

The vectors are synthetic (see mixtures.py) and are streamed, never stored. So the candidates are rescored from
vectors made afresh, where a real index reads them from its catalog.
"""

import statistics
import sys
import time
from pathlib import Path

import faiss
import numpy as np
import psutil
from mixtures import Exact, Mixtures, recall

from rag_cli.store import ann

BATCH = 50_000


def build(count, work, mixtures):
    def batches():
        for start in range(0, count, BATCH):
            ids = np.arange(start, min(count, start + BATCH))
            yield mixtures.vectors(ids), ids

    started, lists = time.process_time(), ann.lists_for(count)
    index = ann.trained(mixtures.vectors(np.arange(lists * ann.TRAINING_POINTS)), lists)
    exact, checking = Exact(mixtures.queries), 0.0
    for batch in batches():
        ann.fill(index, [batch])
        checking -= time.process_time()
        exact.see(*batch)
        checking += time.process_time()
    work.mkdir(parents=True, exist_ok=True)
    faiss.write_index(index, str(work / "index"))
    np.save(work / "true.npy", exact.nearest())
    minutes, size = (time.process_time() - started - checking) / 60, (work / "index").stat().st_size / 1e9
    print(f"{count:,} vectors in {lists:,} lists: {size:.2f} GB, built in {minutes:.1f} CPU minutes")


def time_it(work, mixtures):
    data, process = np.memmap(work / "index", np.uint8, "r"), psutil.Process()
    index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size), faiss.IO_FLAG_MMAP_IFC)
    found, times, memory = [], [], []
    for query in mixtures.queries:
        started = time.perf_counter()
        ids = np.array(ann.candidates(index, query, 100))
        found.append(ids[np.argsort(-np.einsum("ij,j->i", mixtures.vectors(ids), query))[:10]].tolist())
        times.append(1000 * (time.perf_counter() - started))
        memory.append(process.memory_info().rss / 1e9)
    print(f"recall@10 {recall(found, np.load(work / 'true.npy')):.3f}; median {statistics.median(times):.0f} ms")
    print(f"resident: {memory[0]:.2f} GB after one search, {memory[-1]:.2f} GB after {len(memory)}")


def main(verb, count, work, question_set, *folders):
    mixtures = Mixtures(folders, Path(question_set))
    if verb == "build":
        build(int(count), Path(work), mixtures)
    else:
        time_it(Path(work), mixtures)


if __name__ == "__main__":
    main(*sys.argv[1:])
