"""Carries out a survey: text is committed as it is read, and vectors follow."""

import math
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rag_cli.ingest.embed import embed_pending
from rag_cli.ingest.jobs import Job, Outcome
from rag_cli.ingest.survey import Outdated, Survey, ToRead, programs_mark
from rag_cli.models.loader import Models
from rag_cli.records import Progress
from rag_cli.store import keyword_files
from rag_cli.store.archives import OPENED
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document, Skip
from rag_cli.store.store import Store

COMMIT_SECONDS = 2.0
MAX_WORKERS = 8


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str
    is_new: bool = field(default=True, compare=False)
    """False for a file that an earlier run skipped for the same reason. A folder out of reach is always news."""


@dataclass(frozen=True)
class Report:
    """What a run did. The first four count files; `chunks` is the index's total."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    chunks: int = 0
    embedded: int = 0
    pending: int = 0
    skipped: tuple[Skipped, ...] = ()
    outdated: tuple[Outdated, ...] = ()
    """Why files were read again that had not changed."""


def sync(
    store: Store, plan: Survey, models: Models, *, embed: bool, progress: Progress, until: float = math.inf
) -> Report:
    """Needs the writer's lock. It may be stopped anywhere, and stops by itself at `until`; the next run carries on."""
    catalog = store.catalog
    known = {(skip.path, skip.reason) for skip in catalog.skips() if skip.signature}
    shutil.rmtree(store.folder / OPENED, ignore_errors=True)
    if plan.gone or plan.forgotten_skips:  # Unfinished OCR may be of such a file.
        shutil.rmtree(store.folder / "scratch", ignore_errors=True)
    with catalog.transaction():  # The roots go with their documents, so that a kill leaves none without one.
        catalog.put_roots(plan.roots.values())
        for path in plan.gone:
            catalog.remove_document(path)
        for path in plan.forgotten_skips:
            catalog.clear_skip(path)
        for skip in plan.skipped:
            catalog.put_skip(skip)
        catalog.add_mounts(plan.mounts)
    counts = Counter(removed=len(plan.gone), unchanged=plan.unchanged)
    if plan.to_read:
        counts += _read(store, plan.to_read, models, progress, until)
    is_cut_short = counts.pop("read", 0) < len(plan.to_read)
    keyword_files.catch_up(store.folder, catalog)
    if embed:
        counts["embedded"] = embed_pending(store, models, progress, until)
    with catalog.transaction():
        if not is_cut_short:
            catalog.drop_unused_vectors()  # Only now, so that text which moved has found its vector again.
        catalog.set(updated=time.time())
    store.vectors.catch_up()
    surveyed = {entry.path for entry in plan.to_read} | {skip.path for skip in plan.skipped}
    skips = catalog.skips()
    if not (is_cut_short or any(skip.passing and skip.signature for skip in skips)):
        shutil.rmtree(store.folder / "scratch", ignore_errors=True)
    skipped = tuple(Skipped(s.path, s.reason, (s.path, s.reason) not in known) for s in skips if s.path in surveyed)
    chunks, pending = catalog.count_chunks(), catalog.count_pending()
    return Report(**counts, chunks=chunks, pending=pending, skipped=skipped, outdated=plan.outdated)


def _read(store: Store, files: list[ToRead], models: Models, progress: Progress, until: float) -> Counter[str]:
    from rag_cli.ingest.pool import read_files

    catalog, counts, lacking = store.catalog, Counter[str](), cache(programs_mark)
    token_limit, words = models.token_limit(catalog.get("embedder")), catalog.get("chunk_words")
    entries = {entry.path: entry for entry in files}
    jobs = [Job(e.path, e.options, token_limit, words, _held_digest(e), store.folder / "scratch") for e in files]
    done, total = 0, sum(entry.size for entry in files)
    finished: list[tuple[ToRead, Outcome]] = []

    def commit() -> None:
        with catalog.transaction():
            counts.update(filter(None, (_record(catalog, *pair, lacking) for pair in finished)), read=len(finished))
        finished.clear()

    committed = time.monotonic()
    with closing(read_files(jobs, min(models.settings.workers, MAX_WORKERS))) as results:
        for result in results:
            if result:
                finished.append((entries[result[0].path], result[1]))
                done += finished[-1][0].size
            progress("reading", done, total)
            if time.monotonic() > until:
                break
            if finished and time.monotonic() - committed > COMMIT_SECONDS:
                commit()
                keyword_files.catch_up(store.folder, catalog)
                committed = time.monotonic()
    commit()
    return counts


def _held_digest(entry: ToRead) -> str | None:
    known = entry.known
    return known.digest if known and known.recipe == entry.recipe and not (entry.retry or entry.outdated) else None


def _record(catalog: Catalog, entry: ToRead, outcome: Outcome, lacking: Callable[[bool], str]) -> str | None:
    """Store one outcome, and say how it counts. A file that could not be read keeps its old chunks."""
    change, known = None, entry.known
    same_text = (
        known is not None
        and known.digest == outcome.digest
        and (outcome.same or [(c.text, c.body) for c in catalog.chunks_of(known.id)] == outcome.chunks)
    )
    if known and same_text and known.recipe == entry.recipe and not entry.outdated:
        catalog.touch_document(entry.path, entry.root, outcome.signature)
        catalog.clear_skip(entry.path)
        change = "unchanged"
    elif outcome.chunks:
        facts = (outcome.signature, entry.recipe, outcome.digest, outcome.title, outcome.language)
        document = Document(0, entry.path, entry.root, *facts, len(outcome.chunks), outcome.stated)
        catalog.put_document(document, outcome.chunks)
        change = "unchanged" if same_text and entry.outdated else "updated" if known else "added"
    elif outcome.forget and known:
        catalog.remove_document(entry.path)
        change = "removed"
    if outcome.problem:
        stamp = outcome.signature or entry.signature
        recipe = entry.recipe + lacking(entry.options.ocr) if outcome.needs_program else entry.recipe
        catalog.put_skip(Skip(entry.path, entry.root, stamp, recipe, outcome.problem, outcome.passing))
    return change
