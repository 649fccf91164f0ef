"""Everything that changes an index. `rag_cli.Index` says what each change means to a user."""

import logging
import math
import secrets
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from rag_cli.errors import RagError
from rag_cli.ingest.drives import MISSING, folder_of
from rag_cli.ingest.losses import Confirm, losses, require_consent, spare
from rag_cli.ingest.moves import survey_following
from rag_cli.ingest.roots import Roots, kept_out, resolve_all, with_added, with_removed
from rag_cli.ingest.survey import Held, Survey, files_under, is_under
from rag_cli.ingest.sync import Report, Skipped, sync
from rag_cli.ingest.walk import lies_under
from rag_cli.models.loader import Models
from rag_cli.models.prepare.cache import canonical
from rag_cli.records import Progress
from rag_cli.settings import AddKeywords, Paths, require_number
from rag_cli.store import erase
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store

log = logging.getLogger(__name__)

CHUNK_WORDS = 300
MIN_CHUNK_WORDS = 20
Ann = Literal["auto", "on", "off"]


def quietly(stage: str, done: int, total: int) -> None:
    """Progress that is shown nowhere."""


class Writer:
    def __init__(self, store: Store, models: Models, derive: Callable[[Catalog], None]) -> None:
        """`derive` keeps a later stage's files in step with the catalog. It runs after each change, under the lock."""
        self._store, self._models, self._catalog, self._derive = store, models, store.catalog, derive

    def add(
        self,
        paths: Paths,
        options: AddKeywords,
        *,
        embed: bool,
        wait: bool,
        embedder: str | None,
        chunk_words: int | None,
        progress: Progress,
        confirm: Confirm | None,
    ) -> Report:
        with self._store.writing(wait=wait):
            held = Held.of(self._catalog)
            scope = resolve_all(paths, held.roots)
            if not self._catalog.get("embedder"):
                require_files(with_added(held.roots, scope, options), scope)
                self._set_recipe(embedder, chunk_words, traces=0, erased=time.time())
                held = Held.of(self._catalog)
            self._require_recipe(embedder, chunk_words)
            plan = survey_following(held, scope, lambda roots: with_added(roots, scope, options))
            for path in kept_out(plan.roots):
                if lies_under(path, set(scope)):
                    log.info("%s was removed, and stays out until it is added by name.", path)
            if not (plan.gone or plan.forgotten_skips):
                require_files(plan.roots, [path for path in scope if path not in held.roots])
            require_consent(losses(held, plan), confirm)
            return self._sync(plan, embed, progress)

    def update(self, *, embed: bool, wait: bool, progress: Progress, confirm: Confirm | None) -> Report:
        with self._store.writing(wait=wait):
            held = Held.of(self._catalog)
            require_consent(losses(held, plan := survey_following(held)), confirm)
            return self._sync(plan, embed, progress)

    def watch(self, *, embed: bool) -> Iterator[Report]:
        from rag_cli.ingest.watch import changes

        if not self._watched():
            raise RagError("No path has been added yet. Run `rag index PATH` first.")
        told: set[Skipped] = set()
        for number, _ in enumerate(changes(self._watched, self._store.folder)):
            with self._store.writing(wait=True):
                held = Held.of(self._catalog)
                require_consent(spare(held, plan := survey_following(held)), None)
                report = self._sync(plan, embed, quietly)
            news = tuple(skip for skip in report.skipped if skip not in told)
            told = set(report.skipped)
            if number == 0 or news or report.added or report.updated or report.removed:
                yield replace(report, skipped=news)

    def _watched(self) -> set[Path]:
        """The added folders, and the drives that may come back."""
        with self._store.snapshot() as catalog:
            # A lone file is watched through its folder, as editors save by replacing it.
            folders = {folder_of(root) for root in catalog.roots() if root.options}
            return folders | {skip.path for skip in catalog.skips() if skip.reason == MISSING}

    def remove(self, paths: Paths, *, wait: bool) -> Report:
        with self._store.writing(wait=wait):
            held = Held.of(self._catalog)
            scope = set(resolve_all(paths, held.roots))
            documents = [document for document in held.documents.values() if is_under(document, scope)]
            skips = [skip for skip in held.skips.values() if is_under(skip, scope)]
            paths_held = {d.path for d in documents} | {skip.path for skip in skips}
            paths_held |= {path for path, root in held.roots.items() if root.options}
            if unknown := scope.difference(paths_held, *(path.parents for path in paths_held)):
                hint = " `rag index check` erases what is left of deleted files." if self._catalog.get("traces") else ""
                raise RagError(f"{min(unknown)} is not in the index. `rag index list` shows what is.{hint}")
            gone, forgotten = [document.path for document in documents], [skip.path for skip in skips]
            plan = Survey(with_removed(held.roots, scope), gone=gone, forgotten_skips=forgotten)
            return self.carry_out(plan, embed=False, must_erase=True)

    def rebuild(
        self,
        *,
        embedder: str | None,
        chunk_words: int | None,
        ann: Ann | None,
        embed: bool,
        wait: bool,
        progress: Progress,
        confirm: Confirm | None,
    ) -> Report:
        if ann not in (None, *get_args(Ann)):
            raise RagError(f"ann is {ann}; it must be auto, on or off.")
        with self._store.writing(wait=wait):
            catalog, held = self._catalog, Held.of(self._catalog)
            require_consent(losses(held, plan := survey_following(held)), confirm)
            if embedder or chunk_words or not ann:
                self._set_recipe(embedder or catalog.get("embedder"), chunk_words or catalog.get("chunk_words"))
                plan = survey_following(Held.of(catalog))
            with catalog.transaction():
                catalog.set(ann=ann or catalog.get("ann"))
            return self._sync(plan, embed, progress)

    def check(self, *, wait: bool) -> list[str]:
        self._store.audit()
        if self._catalog.read_only:
            return []
        with self._store.writing(wait=wait):
            self._derive(self._catalog)
            mended = self._store.derive(thorough=True)
            erase.erase(self._store, is_asked_for=True)
            return mended

    def _sync(self, plan: Survey, embed: bool, progress: Progress) -> Report:
        """An update that the user has asked for, which takes as long as it needs."""
        if embed and (address := self._models.settings.ray):
            from rag_cli.ingest.cluster import require_cluster

            require_cluster(address)
        for each in plan.outdated:
            log.info("Reading %s again, as %s.", f"{each.files:,} file{'' if each.files == 1 else 's'}", each.reason)
        with self._catalog.transaction():
            self._catalog.set(keywords_only=not embed, too_slow=None)
        report = self.carry_out(plan, embed=embed, progress=progress)
        if erase.is_overdue(self._catalog):
            erase.erase(self._store)
        return report

    def carry_out(
        self,
        plan: Survey,
        *,
        embed: bool,
        progress: Progress = quietly,
        until: float = math.inf,
        must_erase: bool = False,
    ) -> Report:
        """Needs the writer's lock."""
        for old, new in plan.moved.items():
            log.info("%s has moved to %s.", old, new)
        report = sync(self._store, plan, self._models, embed=embed, progress=progress, until=until)
        self._derive(self._catalog)
        erase.drop_results(self._store)
        if must_erase or erase.is_quick(self._catalog):
            erase.erase(self._store, is_asked_for=must_erase)
        return report

    def _set_recipe(self, embedder: str | None, chunk_words: int | None, **others: object) -> None:
        """A new identity outdates every document and both derived indexes at one stroke."""
        require_number("--chunk-words", chunk_words, MIN_CHUNK_WORDS)
        name = self._models.choose_embedder(embedder or self._models.settings.embedder)
        with self._catalog.transaction():
            self._catalog.drop_all_vectors()
            words = chunk_words or CHUNK_WORDS
            self._catalog.set(embedder=name, chunk_words=words, probe=None, identity=secrets.token_hex(6), **others)

    def _require_recipe(self, embedder: str | None, chunk_words: int | None) -> None:
        own, words = self._catalog.get("embedder"), self._catalog.get("chunk_words")
        named = embedder or self._models.settings.embedder
        if named and canonical(named) != own:
            message = (
                f"This index is embedded with {own}, not {named}. `rag index rebuild --embedder {named}` changes it."
            )
            if embedder:
                raise RagError(message)
            log.warning("%s", message)
        if chunk_words not in (None, words):
            raise RagError(
                f"This index has chunks of up to {words} words. "
                f"`rag index rebuild --chunk-words {chunk_words}` changes it."
            )


def require_files(roots: Roots, scope: Collection[Path]) -> None:
    """Refuse paths that hold nothing at all, before anything is made or downloaded for them."""
    if scope and not any(files_under(roots, set(scope), ())):
        names = ", ".join(map(str, list(scope)[:3]))
        options = [root.options for path in scope if (root := roots.get(path)) and root.options]
        hint = "Hidden and ignored ones need --hidden or --no-ignore."
        if any(each.include or each.exclude for each in options):
            hint = "Check --include and --exclude."
        raise RagError(f"There are no files to index in {names}. {hint}")
