"""What an index holds, and how far it is behind its files. Nothing here changes it."""

from dataclasses import dataclass
from pathlib import Path

from rag_cli.blocks import DateSource
from rag_cli.errors import RagError
from rag_cli.ingest.bibliography import keys_of
from rag_cli.ingest.drives import MISSING
from rag_cli.ingest.roots import kept_out, resolve
from rag_cli.ingest.survey import Held, Outdated, ToRead, survey
from rag_cli.ingest.sync import Skipped
from rag_cli.records import Passage
from rag_cli.settings import StrPath
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document


@dataclass(frozen=True)
class DocumentInfo:
    path: Path
    title: str
    language: str
    chunks: int
    date: str | None = None
    """In ISO form, as exact as it is known: "2024-03-05", "2024-03" or "2024"."""
    date_source: DateSource | None = None
    """`file` marks the last resort: the time at which the file was last written."""
    authors: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    key: str | None = None
    """What it is cited by, in BibTeX and pandoc. A BibTeX file has none."""
    doi: str | None = None


@dataclass(frozen=True)
class Status:
    documents: int
    chunks: int
    pending: int
    embedder: str | None
    chunk_words: int | None
    vector_index: str
    updated: float | None
    """Seconds since the epoch."""
    roots: tuple[Path, ...]
    new: tuple[Path, ...]
    changed: tuple[Path, ...]
    missing: tuple[Path, ...]
    skipped: tuple[Skipped, ...]
    outdated: tuple[Outdated, ...] = ()
    """What the next update reads again, though the files may not have changed."""
    removed: tuple[Path, ...] = ()
    """What `remove` keeps out of the added folders."""

    @property
    def behind(self) -> bool:
        return bool(self.pending or self.new or self.changed or self.missing)


def list_documents(catalog: Catalog, ids: set[int] | None) -> list[DocumentInfo]:
    found = sorted(catalog.documents(), key=lambda document: document.path)
    keys = keys_of(found)
    return [_described(document, keys.get(document.path)) for document in found if ids is None or document.id in ids]


def _described(document: Document, key: str | None) -> DocumentInfo:
    known = document.properties
    return DocumentInfo(
        document.path, known.title, document.language, document.chunks,
        known.date or None, known.date_source or None, known.authors, known.tags, known.aliases, key, known.doi or None,
    )  # fmt: skip


def passages_of(catalog: Catalog, path: StrPath) -> list[Passage]:
    real = resolve(path)
    if (document := catalog.document(real)) is None:
        reason = next((skip.reason for skip in catalog.skips() if skip.path == real), None)
        why = f"it {reason}" if reason else "`rag index list` shows what is."
        raise RagError(f"{path} is not in the index: {why}")
    stale = document.is_stale()
    return [Passage(real, stored.chunk, None, stale) for stored in catalog.chunks_of(document.id)]


def status_of(catalog: Catalog, vector_index: str) -> Status:
    held = Held.of(catalog)
    plan = survey(held, held.roots)
    skips = {skip.path: skip for skip in (*held.skips.values(), *plan.skipped)}
    unplugged = [s.path for s in plan.skipped if s.reason == MISSING]
    fresh = [e for e in plan.to_read if e.path not in skips or skips[e.path].signature != e.signature]
    return Status(
        documents=catalog.document_mark()[1],
        chunks=catalog.count_chunks(),
        pending=catalog.count_pending(),
        embedder=catalog.get("embedder"),
        chunk_words=catalog.get("chunk_words"),
        vector_index=vector_index,
        updated=catalog.get("updated"),
        roots=tuple(root.path for root in held.roots.values() if root.options),
        new=tuple(e.path for e in fresh if e.known is None),
        changed=tuple(e.path for e in fresh if _has_changed(e)),
        missing=(*plan.gone, *unplugged),
        skipped=tuple(Skipped(p, s.reason) for p, s in skips.items() if p not in plan.forgotten_skips),
        outdated=plan.outdated,
        removed=tuple(kept_out(held.roots)),
    )


def _has_changed(entry: ToRead) -> bool:
    """In its bytes, or in how the user wants it read."""
    known = entry.known
    return known is not None and ((known.recipe != entry.recipe and not entry.outdated) or known.is_stale())
