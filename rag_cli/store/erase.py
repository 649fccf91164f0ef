"""Takes the last traces of deleted text out of the index's files.

Deleting a document only hides it from Tantivy and from a large FAISS file, and SQLite keeps copies in its log and in
the unused parts of pages. So all three are written afresh. The catalog notes that this is owed, in the transaction
that deletes, and a run that is killed leaves it to the next.
"""

import logging
import shutil
import time

from rag_cli.store import keyword_files
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store

log = logging.getLogger(__name__)

AT_ONCE = 5000
"""Chunks up to which it takes a second or two, and follows every change."""
DAY = 24 * 60 * 60
READERS_SECONDS = 0.5
"""How long a question that still reads the old state is waited for, unless the user has asked for the erasure."""


def is_quick(catalog: Catalog) -> bool:
    return catalog.count_chunks() <= AT_ONCE


def is_overdue(catalog: Catalog) -> bool:
    return not is_quick(catalog) and time.time() - (catalog.get("erased") or 0) > DAY


def erase(store: Store, *, is_asked_for: bool = False) -> None:
    """Needs the writer's lock. An index that an earlier release wrote has no note, and is taken to have traces."""
    catalog = store.catalog
    if catalog.get("traces") == 0:
        return
    if not is_quick(catalog):
        log.info("Erasing deleted text, which writes the index afresh.")
    keyword_files.catch_up(store.folder, catalog, afresh=True)
    store.vectors.catch_up(thorough=True)
    if catalog.vacuum(None if is_asked_for else READERS_SECONDS):
        with catalog.transaction():
            catalog.set(traces=0, erased=time.time())
    elif is_asked_for:
        log.warning("Another command is still reading the deleted text. Run `rag index check` once it has ended.")


def drop_results(store: Store) -> None:
    """Evaluation results may quote any file, so they go when text does."""
    if store.catalog.get("traces") and (folder := store.folder / "eval").exists():
        shutil.rmtree(folder, ignore_errors=True)
        log.info("Deleted %s, whose results may quote old text. `rag eval --out FILE` keeps results.", folder)
