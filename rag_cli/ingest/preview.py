"""What `rag index` would read, and roughly how long it would take. It makes no index and loads no model."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rag_cli import formats
from rag_cli.errors import UnreadableError
from rag_cli.ingest.moves import survey_following
from rag_cli.ingest.roots import resolve_all, with_added
from rag_cli.ingest.survey import Held, Survey
from rag_cli.ingest.writer import require_files
from rag_cli.store.archives import member_at
from rag_cli.store.catalog import FILE
from rag_cli.store.rows import Skip
from rag_cli.store.store import Store

# Rough rates of two laptop cores, enough to tell minutes from hours.
TEXT_SHARE = {
    "pdf": 0.1,
    "word": 0.1,
    "slides": 0.01,
    "image": 0.0,
    "html": 0.2,
    "mail": 0.2,
    "mailbox": 0.2,
    "outlook": 0.1,
    "legacy": 0.1,
    "opendocument": 0.1,
    "notebook": 0.2,
}
READ_BYTES_A_SECOND = 1_500_000
EMBEDDED_BYTES_A_SECOND = 40_000
SECONDS_AN_IMAGE = 1.5


def preview(folder: Path, paths: Sequence[Path], options: dict[str, Any]) -> Survey:
    held = Held()
    if (folder / FILE).exists():
        with closing(Store(folder)) as store, store.snapshot() as catalog:
            held = Held.of(catalog)
    scope = resolve_all(paths, held.roots)
    if not held.roots:
        require_files(with_added(held.roots, scope, options), scope)
    plan = survey_following(held, scope, lambda roots: with_added(roots, scope, options))
    for entry in plan.to_read:
        try:
            formats.screen(entry.path.name, _head(entry.path), entry.size)
        except (UnreadableError, OSError) as error:
            reason = f"cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
            plan.skipped.append(Skip(entry.path, entry.root, entry.signature, entry.recipe, reason, passing=False))
    refused = {skip.path for skip in plan.skipped}
    plan.to_read = [entry for entry in plan.to_read if entry.path not in refused]
    return plan


def _head(path: Path) -> bytes:
    if member := member_at(path):
        return member.head(formats.HEAD_BYTES)
    with path.open("rb") as file:
        return file.read(formats.HEAD_BYTES)


def hours(plan: Survey, *, embed: bool) -> float:
    kinds = [formats.format_of(entry.path.name).name for entry in plan.to_read]
    text = sum(entry.size * TEXT_SHARE.get(kind, 1.0) for entry, kind in zip(plan.to_read, kinds, strict=True))
    rate = EMBEDDED_BYTES_A_SECOND if embed else READ_BYTES_A_SECOND
    return (text / rate + kinds.count("image") * SECONDS_AN_IMAGE) / 3600
