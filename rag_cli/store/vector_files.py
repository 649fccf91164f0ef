"""The FAISS store, which is one base file: written whole under a new name, never changed, and only ever mapped.

Its name says which catalog it is of, how far it reaches and its checksum, as FAISS would load damaged
bytes without a word. Python does the file I/O, since FAISS cannot open a non-ASCII path on Windows.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rag_cli.models.files import checksum_of
from rag_cli.store.catalog import Catalog
from rag_cli.store.vector_store import Reach

ANN_FROM = 100_000
"""Vectors from which the index is approximate, unless the user has chosen."""
ALWAYS_VERIFIED = 64 << 20
"""Bytes up to which the checksum is cheap enough to verify at every opening."""
ALWAYS_FOLDED = 50_000
"""Vectors up to which the base is cheap enough to rewrite after every change."""
MAX_UNFOLDED = 10_000
_NAME = re.compile(r"vectors-(\w+)-(flat|ann)-(\d+)-(\d+)-(\d+)-(\d+)\.faiss")


class Base(NamedTuple):
    path: Path
    kind: str
    last: int
    vectors: int


class FaissStore:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._folder = catalog, catalog.folder

    @property
    def kind(self) -> str:
        return "ann" if any(self._folder.glob("vectors-*-ann-*.faiss")) else "flat"

    def require(self) -> None:
        """It lies beside the catalog."""

    def catch_up(self, *, thorough: bool = False, lazily: bool = False) -> bool:
        return compact(self._folder, self._catalog, thorough=thorough, lazily=lazily)

    def find(self, identity: str) -> "Mapped | None":
        base = find_base(self._folder, identity)
        return Mapped(base, self._catalog) if base else None

    def close(self) -> None:
        """A file is unmapped with its last reader."""


class Mapped:
    def __init__(self, base: Base, catalog: Catalog) -> None:
        self._base, self._catalog = base, catalog

    def open(self) -> Reach:
        import faiss
        import numpy as np

        if self._base.last <= self._catalog.last_vector():
            with suppress(OSError):  # A writer has just replaced it, and the catalog has it all.
                self._bytes = np.memmap(self._base.path, np.uint8, "r")
                reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self._bytes), self._bytes.size)
                self._index = faiss.read_index(reader, faiss.IO_FLAG_MMAP_IFC)
                return Reach(self._base.last, self._index.ntotal)
        return Reach()

    def candidates(self, query: Any, count: int, allowed: Collection[int] | None) -> list[int]:
        from rag_cli.store import ann

        return ann.candidates(self._index, query, count, allowed)


def find_base(folder: Path, identity: str, *, thorough: bool = False) -> Base | None:
    """The newest sound base file of this catalog."""
    named = [match for name in os.listdir(folder) if (match := _NAME.fullmatch(name))]  # noqa: PTH208
    for match in sorted(named, key=lambda match: (-int(match[3]), int(match[4]))):
        path, (last, count, size, checksum) = folder / match[0], map(int, match.groups()[2:])
        with suppress(OSError):
            whole = match[1] == identity and path.stat().st_size == size
            if whole and ((size > ALWAYS_VERIFIED and not thorough) or checksum_of(path) == checksum):
                return Base(path, match[2], last, count)
    return None


def compact(folder: Path, catalog: Catalog, *, thorough: bool = False, lazily: bool = False) -> bool:
    """Fold recent and deleted vectors into a new base if they are worth it. Needs the writer's lock."""
    identity, (last, count) = catalog.get("identity"), catalog.vector_mark()
    base = find_base(folder, identity, thorough=thorough)
    kind = "ann" if {"on": True, "off": False}.get(catalog.get("ann"), count >= ANN_FROM) else "flat"
    base = base if base and base.last <= last and base.kind == kind else None
    if base:
        recent = last - base.last
        changes = recent + abs(base.vectors + recent - count)
        tolerated = max(MAX_UNFOLDED, count // 4) if lazily else (MAX_UNFOLDED if count > ALWAYS_FOLDED else 0)
        if changes <= (0 if thorough else tolerated):
            sweep(folder, keep=base.path)
            return False
    if not count:
        sweep(folder, keep=None)
        return False
    draft = folder / "vectors-draft"
    try:
        sound = kind == "ann" and base and find_base(folder, identity, thorough=True)
        _write(draft, _ann_index(catalog, sound or None) if kind == "ann" else flat_index(catalog))
        name = f"vectors-{identity}-{kind}-{last}-{count}-{draft.stat().st_size}-{checksum_of(draft)}.faiss"
        sweep(folder, keep=draft.replace(folder / name))
    finally:
        draft.unlink(missing_ok=True)
    return True


def as_arrays(batch: list[tuple[int, bytes]]) -> tuple[Any, Any]:
    """Catalog rows as float32 vectors and their ids."""
    import numpy as np

    vectors = np.frombuffer(b"".join(data for _, data in batch), "<f2").reshape(len(batch), -1)
    return vectors.astype(np.float32), np.array([number for number, _ in batch], np.int64)


def flat_index(catalog: Catalog, *, after: int = 0) -> Any:
    """An exact inner-product index of the vectors past an id, or None if there are none."""
    import faiss

    index = None
    for vectors, ids in map(as_arrays, catalog.vectors(after=after)):
        index = index or faiss.IndexIDMap(faiss.IndexFlatIP(vectors.shape[1]))
        index.add_with_ids(vectors, ids)
    return index


def _ann_index(catalog: Catalog, base: Base | None) -> Any:
    """The base brought up to date, or a newly trained index where the catalog has far outgrown it."""
    import faiss
    import numpy as np

    from rag_cli.store import ann

    ids = catalog.vector_ids()
    lists = ann.lists_for(len(ids))
    if base:
        with base.path.open("rb") as file:
            index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
        if lists / 2 <= ann.lists_of(index) <= lists * 2:
            ann.keep_only(index, ids)
            return ann.fill(index, map(as_arrays, catalog.vectors(after=base.last)))
    drawn = np.random.default_rng(0).permutation(ids)[: lists * ann.TRAINING_POINTS].tolist()
    sample = np.vstack([as_arrays(batch)[0] for batch in catalog.vectors(drawn)])
    return ann.fill(ann.trained(sample, lists), map(as_arrays, catalog.vectors()))


def _write(path: Path, index: Any) -> None:
    import faiss

    with path.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
        file.flush()
        os.fsync(file.fileno())


def sweep(folder: Path, *, keep: Path | None) -> None:
    for path in folder.glob("vectors-*"):
        if path != keep:
            with suppress(OSError):  # Windows keeps a file that a reader has mapped; the next run takes it.
                path.unlink()
