"""A million chunks through the real store: million.py build|time WORK QUESTION_SET SMALL_INDEX [INDEX…]

The text is real sentences, read from files. The vectors are synthetic: see mixtures.py. Whole searches are
compared with those of the first index.
"""

import statistics
import sys
import time
from pathlib import Path

from measure import RAG, measure, spread
from mixtures import Exact, Mixtures, recall

import rag_cli
from rag_cli.store.vector_files import as_arrays

FILES, SECTIONS = 10_000, 100


def build(work, mixtures):
    (work / "docs").mkdir(parents=True, exist_ok=True)
    for file in range(FILES):
        if not (path := work / "docs" / f"{file}.md").exists():
            numbers = range(file * SECTIONS, (file + 1) * SECTIONS)
            parts = (
                f"## M{n}\n\n{text.lstrip('#`~<')}\n\n"
                for n, text in zip(numbers, mixtures.texts(numbers), strict=True)
            )
            path.write_text(f"# Mixture\n\n{''.join(parts)}", encoding="utf-8")
    with rag_cli.Index.open(work / ".rag", create=True) as index:
        index.add(work / "docs", embed=False)
        catalog = index._store.catalog
        for batch in catalog.pending(10_000):
            numbers = [int(text.partition("\n")[0].rpartition("M")[2]) for text in batch.values()]
            with catalog.transaction():
                for key, vector in zip(batch, mixtures.vectors(numbers).astype("<f2"), strict=True):
                    catalog.put_vector(key, vector.tobytes())
        index.update()


def time_it(work, mixtures, small):
    with rag_cli.Index.open(work / ".rag") as index:
        status, exact = index.status(), Exact(mixtures.queries)
        print(f"{status.chunks:,} chunks; the vector index is {status.vector_index}")
        with index._stages() as (view, _):
            for batch in view.catalog.vectors():
                exact.see(*as_arrays(batch))
            found = [list(view.vectors.search(query, 100))[:10] for query in mixtures.queries]
        print(f"recall@10: {recall(found, exact.nearest()):.3f}")
        times = []
        for question in mixtures.questions:
            started = time.perf_counter()
            index.search(question, rerank=False)
            times.append(1000 * (time.perf_counter() - started))
        print(f"fused search: median {statistics.median(times):.0f} ms, 95% within {sorted(times)[94]:.0f} ms")
    pairs = [[measure(RAG, "search", q, "--index", i) for i in (work / ".rag", small)] for q in mixtures.questions[:9]]
    print(
        f"a whole search: {spread([big.seconds for big, _ in pairs])} s in {max(b.megabytes for b, _ in pairs):.0f} MB"
    )
    print(f"to the small index's: {spread([big.seconds / little.seconds for big, little in pairs])}")
    updates = []
    for file in range(3):
        with (work / "docs" / f"{file}.md").open("a", encoding="utf-8") as text:
            text.write(f"This line was added at {time.time()}.\n")
        updates.append(measure(RAG, "index", "update", "--index", work / ".rag").seconds)
    print(f"one edited file: {spread(updates)} s")


def main(verb, work, question_set, *folders):
    mixtures = Mixtures(folders, Path(question_set))
    if verb == "build":
        build(Path(work), mixtures)
    else:
        time_it(Path(work), mixtures, folders[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
