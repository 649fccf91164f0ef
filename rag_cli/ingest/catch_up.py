"""The update that comes before a question. It is `watch`'s, cut off after a few seconds, and it may fail."""

import json
import logging
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from rag_cli.errors import IndexBusyError, RagError
from rag_cli.ingest import backlog
from rag_cli.ingest.backlog import Backlog, names_of
from rag_cli.ingest.losses import KEPT, require_consent, spare
from rag_cli.ingest.moves import survey_following
from rag_cli.ingest.survey import Held, Survey, ToRead
from rag_cli.ingest.writer import Writer
from rag_cli.store import erase
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store

log = logging.getLogger(__name__)

MOST_FILES = 20_000
"""Looking through more would take about a second."""
MOST_PENDING = 1000
"""With more chunks awaiting a vector, a few seconds of embedding would change little."""
SLOW = "that takes more than a few seconds"


def catch_up(store: Store, writer: Writer, *, may_write: bool, only: Collection[Path] | None = None) -> Backlog:
    """Read what has changed, or of that what lies under `only`, and say what is left."""
    with store.snapshot() as catalog:
        limit = f"The index has over {MOST_FILES:,} files, so only those that were found are checked for changes."
        unchecked = limit if catalog.count_files() > MOST_FILES else ""
        if unchecked and only is None:
            log.info("%s `rag index update` looks for new ones.", unchecked)
            return Backlog(skipped=tuple(catalog.skips()), may_be_old=True, unchecked=unchecked)
        held = Held.of(catalog)
    try:
        spare(held, plan := survey_following(held, only))
    except RagError as error:
        log.warning("%s", unchecked := f"The folders cannot be checked for changes. {error}")
        return Backlog(skipped=tuple(held.skips.values()), may_be_old=True, unchecked=unchecked)
    cause = SLOW
    if not may_write or catalog.read_only:
        cause = "the index is read-only" if may_write else "updating is turned off"
    elif plan.gone or _wanted(catalog, plan) or _owes_work(catalog):
        try:
            with store.writing(question_waits=backlog.SECONDS):
                held, plan = _update(catalog, writer, only)
        except IndexBusyError:
            cause = "another command is writing to the index"
        except Exception as error:  # noqa: BLE001 - whatever stops the update, the index can still be asked
            cause = f"the update failed ({str(error).rstrip('.')})"
            log.debug("%s", cause)
    left = Backlog.of(held, plan, cause)
    for skip in left.skipped:
        if skip.reason == KEPT:
            log.warning("%s %s", skip.path, skip.reason)
    if left.unread:
        log.warning("%s", left.told(left.unread))
    return (
        replace(left, skipped=tuple(held.skips.values()), may_be_old=True, unchecked=unchecked) if unchecked else left
    )


def _update(catalog: Catalog, writer: Writer, only: Collection[Path] | None) -> tuple[Held, Survey]:
    """Gives what is then left to do. The folders are surveyed again, as another question may have come first."""
    held = Held.of(catalog)
    require_consent(spare(held, plan := survey_following(held, only)), None)
    wanted, until = _wanted(catalog, plan), time.monotonic() + backlog.SECONDS
    report = writer.carry_out(replace(plan, to_read=wanted), embed=_embeds(catalog), until=until)

    held = Held.of(catalog)
    spare(held, left := survey_following(held, only))
    unread = {entry.signature for entry in left.to_read if not entry.was_tried}
    read = [entry.path for entry in wanted if entry.signature not in unread]
    if wanted and not read:  # So that the questions that follow do not each wait for them in vain.
        with catalog.transaction():
            catalog.set(too_slow=json.dumps(sorted(unread)))

    skipped = [skip for skip in report.skipped if skip.path in set(read)]
    read = [path for path in read if path not in held.skips]
    done = [f"{verb} {names_of(paths)}" for verb, paths in (("read", read), ("forgot", plan.gone)) if paths]
    if done:
        log.info("Caught up: %s.", "; ".join(done))
    for skip in skipped[: backlog.NAMED]:
        log.warning("Skipped: %s %s", skip.path, skip.reason)
    if more := len(skipped[backlog.NAMED :]):
        log.warning("Skipped %s more. `rag index status` lists them.", f"{more:,}")
    if outdated := sum(each.files for each in left.outdated):
        log.info("Newer readers have yet to read %s of the files again. `rag index update` does it.", f"{outdated:,}")
    return held, left


def _wanted(catalog: Catalog, plan: Survey) -> list[ToRead]:
    """Changed files before those that a newer reader reads again, and small ones first."""
    too_slow = backlog.too_slow(catalog)
    entries = (entry for entry in plan.to_read if not (entry.was_tried or entry.signature in too_slow))
    return sorted(entries, key=lambda e: (e.known is not None and e.known.signature == e.signature, e.size))


def _embeds(catalog: Catalog) -> bool:
    return not catalog.get("keywords_only") and catalog.count_pending() <= MOST_PENDING


def _owes_work(catalog: Catalog) -> bool:
    """An earlier run was cut off before its last steps."""
    return bool((catalog.count_pending() and _embeds(catalog)) or (catalog.get("traces") and erase.is_quick(catalog)))
