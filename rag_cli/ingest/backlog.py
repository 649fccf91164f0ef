"""What a question finds that the index has not read, and a look into such a file that changes nothing."""

import json
import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rag_cli.blocks import Chunk
from rag_cli.ingest.drives import MISSING
from rag_cli.ingest.jobs import Job
from rag_cli.ingest.roots import by_path, owner
from rag_cli.ingest.survey import Held, Survey
from rag_cli.models.loader import Models
from rag_cli.settings import AddOptions
from rag_cli.store.archives import member_at
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Skip, load_chunk, signature

SECONDS = 5.0
"""How long a question may spend on reading and embedding."""
NAMED = 3


@dataclass(frozen=True)
class Backlog:
    """Without arguments, that of an index that is up to date."""

    unread: tuple[Path, ...] = ()
    """New and changed files."""
    cause: str = ""
    """Why they were not read, to follow "as"."""
    skipped: tuple[Skip, ...] = ()
    away: frozenset[Path] = frozenset()
    """Drives and added folders that are missing. Their files are asked as they were."""
    may_be_old: bool = False
    """Some file may no longer say what the index holds of it."""
    unchecked: str = ""
    """Why the folders were not looked through, where they were not."""

    @classmethod
    def of(cls, held: Held, plan: Survey, cause: str = "") -> Self:
        """A file that was only touched has not changed, where there is time to find that out."""
        until = time.monotonic() + SECONDS
        unread = [
            entry
            for entry in plan.to_read
            if (entry.known is None and not entry.was_tried)
            or (entry.known is not None and (time.monotonic() > until or entry.known.is_stale()))
        ]
        skips = [*plan.skipped, *(held.skips[entry.path] for entry in plan.to_read if entry.was_tried)]
        skipped = tuple(skip for skip in skips if skip.reason != MISSING)
        is_kept = any(
            (not skip.signature and plan.has_unseen)
            or (skip.path in held.documents and held.documents[skip.path].signature != skip.signature)
            for skip in skipped
        )
        return cls(
            tuple(entry.path for entry in unread if not entry.was_tried),
            cause,
            skipped,
            frozenset(skip.path for skip in skips if skip.reason == MISSING),
            is_kept or bool(plan.gone) or any(entry.known for entry in unread),
        )

    def told(self, paths: Collection[Path]) -> str:
        are, them = ("is", "it") if len(paths) == 1 else ("are", "them")
        return f"{names_of(paths)} {are} new or changed, and unread, as {self.cause}. `rag index update` reads {them}."


def names_of(paths: Collection[Path]) -> str:
    """ "a.md and b.md", or "a.md, b.md, c.md and 12 more"."""
    names = [path.name for path in list(paths)[:NAMED]]
    names += [f"{len(paths) - NAMED:,} more"] if len(paths) > NAMED else []
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def too_slow(catalog: Catalog) -> set[str]:
    """The signatures of the files that a question has run out of time over."""
    return set(json.loads(catalog.get("too_slow") or "[]"))


def _signature_now(path: Path) -> str:
    return member.signature if (member := member_at(path)) else signature(path.stat()) if path.is_file() else ""


def chunks_now(catalog: Catalog, models: Models, paths: Collection[Path]) -> dict[Path, list[Chunk]]:
    """The files as they would be indexed now. One that cannot be read, or not in time, is left out."""
    from rag_cli.ingest.pool import read_files

    roots, limit = by_path(catalog.roots()), models.token_limit(catalog.get("embedder"))
    slow = too_slow(catalog)
    jobs = [
        Job(path, (root and root.options) or AddOptions(), limit, catalog.get("chunk_words"))
        for path in paths
        if (stamp := _signature_now(path)) and stamp not in slow
        for root in [owner(path, roots)]
    ]
    found, until = {}, time.monotonic() + SECONDS
    with closing(read_files(jobs, models.settings.workers)) as results:
        for result in results:
            if result and result[1].chunks:
                found[result[0].path] = [load_chunk(chunk.body) for chunk in result[1].chunks]
            if time.monotonic() > until:
                break
    return found
