"""The Python interface, which the command line and the evaluation use too."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from rag_cli.errors import IndexBusyError, ModelError, NoIndexError, RagError
from rag_cli.ingest.bibliography import bibtex_of
from rag_cli.ingest.inventory import DocumentInfo, Status, list_documents, passages_of, status_of
from rag_cli.ingest.losses import Confirm
from rag_cli.ingest.roots import resolve
from rag_cli.ingest.sync import Report
from rag_cli.ingest.writer import Ann, Writer, quietly
from rag_cli.jobs.fresh import Fresh, ignore
from rag_cli.jobs.origins import with_collections
from rag_cli.models.children import scratch_folder
from rag_cli.models.loader import Models
from rag_cli.records import (
    Answer,
    Cell,
    Citation,
    Claim,
    OnClaim,
    Passage,
    Progress,
    Results,
    Row,
    TableOutline,
    Verification,
)
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import (
    AddKeywords,
    AskOptions,
    FilterKeywords,
    Mode,
    Paths,
    SearchOptions,
    Settings,
    StrPath,
    as_tuple,
    filters_from,
)
from rag_cli.store import collections, union
from rag_cli.store.catalog import Catalog
from rag_cli.store.store import Store, View

__all__ = [
    "Answer", "Cell", "Citation", "Claim", "Index", "IndexBusyError", "ModelError", "NoIndexError",
    "Passage", "RagError", "Report", "Results", "Row", "Settings", "Status", "Verification",
]  # fmt: skip

log = logging.getLogger(__name__)

EMBEDDED_ON_THE_FLY = 200
"""Past this many chunks, a temporary index goes by keywords and the reranker, to answer in seconds."""


class Index:
    """An index folder with its models, or several that are asked as one. Use it from one thread at a time.

    Whatever asks or searches first reads the files that have changed, unless the setting `update` is off.
    If the folder is deleted and made again, the next call uses the new index.
    """

    def __init__(self, stores: Sequence[Store], models: Models) -> None:
        self._stores, self._models = stores, models

    def _current(self) -> Sequence[Store]:
        for store in self._stores:
            store.reopen_if_replaced()
        return self._stores

    def _snapshot(self) -> AbstractContextManager[Catalog]:
        return union.snapshot(self._current())

    @property
    def _store(self) -> Store:
        store, *others = self._current()
        if others:
            raise RagError("This works on one index at a time, and several are open. Name one.")
        return store

    @property
    def _writer(self) -> Writer:
        return Writer(self._store, self._models, _derive_tables)

    @property
    def _fresh(self) -> Fresh:
        stores = self._current()
        return Fresh(stores, [Writer(store, self._models, _derive_tables) for store in stores], self._models)

    @classmethod
    def open(
        cls,
        path: Paths | None = None,
        *,
        collection: str | Iterable[str] | None = None,
        create: bool = False,
        settings: Settings | None = None,
    ) -> Self:
        """Index folders and named collections, any number of each.

        With neither: RAG_INDEX, or the nearest `.rag` from the current folder upwards, or else the setting
        `collection`. That setting is passed over with `create`, so that nothing is added to a collection unasked.
        """
        settings = settings or Settings.resolve()
        named = (collections.folders_of if create else collections.existing)(as_tuple("collection", collection))
        folders = collections.locate_all([*as_tuple("path", path), *named], None if create else settings.collection)
        with ExitStack() as opened:
            stores = [opened.enter_context(closing(Store(f, create=create, vectors=settings.vectors))) for f in folders]
            index = cls(stores, Models(settings))
            opened.pop_all()
        return index

    @classmethod
    @contextmanager
    def temporary(
        cls, sources: StrPath | bytes | Iterable[StrPath | bytes], *, settings: Settings | None = None
    ) -> Iterator[Self]:
        """An index of files, or of a file's bytes, that is gone afterwards. Bytes get the name `stdin`."""
        sources = [sources] if isinstance(sources, str | bytes | os.PathLike) else list(sources)
        if not sources:
            raise RagError("No source was given. Name a file or folder, or pass a file's bytes.")
        settings = replace(settings or Settings.resolve(), vectors=None)  # It would leave its table behind.
        with (
            scratch_folder("rag-") as scratch,
            cls.open(scratch / "index", create=True, settings=settings) as index,
        ):
            paths = []
            for number, source in enumerate(sources):
                if isinstance(source, bytes):
                    (path := index.path.parent / str(number) / "stdin").parent.mkdir()
                    path.write_bytes(source)
                paths.append(path if isinstance(source, bytes) else source)
            report = index.add(paths, embed=False)
            problems = [f"{skip.path.name} {skip.reason}" for skip in report.skipped]
            if not report.chunks:
                raise RagError(problems[0] if problems else "The sources hold no text.")
            for problem in problems:
                log.warning("%s", problem)
            if report.chunks <= EMBEDDED_ON_THE_FLY:
                index.update()
            yield index

    @property
    def path(self) -> Path:
        """The index's folder. Of several, the first."""
        return self._stores[0].folder

    @property
    def paths(self) -> list[Path]:
        return [store.folder for store in self._stores]

    def path_of(self, file: StrPath) -> Path:
        """The folder of the index that holds a file, or else of the first."""
        with self._snapshot() as catalog:
            document = catalog.document(resolve(file))
            return union.home_of(catalog, document.id if document else 0)[0].folder

    # Changing it

    def add(
        self,
        paths: Paths,
        *,
        embed: bool = True,
        wait: bool = False,
        embedder: str | None = None,
        chunk_words: int | None = None,
        progress: Progress = quietly,
        confirm: Confirm | None = None,
        **options: Unpack[AddKeywords],
    ) -> Report:
        """Add files and folders, and bring them up to date. The options are remembered for `update`.

        Before most of a folder is forgotten, `confirm` is told why, and says whether to go on. Without it, files
        that have been deleted are forgotten, and files that a pattern now leaves out are an error.
        """
        return self._writer.add(
            paths, options, embed=embed, wait=wait, embedder=embedder, chunk_words=chunk_words,
            progress=progress, confirm=confirm,
        )  # fmt: skip

    def update(
        self, *, embed: bool = True, wait: bool = False, progress: Progress = quietly, confirm: Confirm | None = None
    ) -> Report:
        """Bring every added path up to date."""
        return self._writer.update(embed=embed, wait=wait, progress=progress, confirm=confirm)

    def catch_up(self, paths: Paths = ()) -> None:
        """The short update that every question begins with, of all paths or of these. For use before `show`."""
        self._fresh.catch_up(list(map(resolve, as_tuple("paths", paths))) or None)

    def watch(self, *, embed: bool = True) -> Iterator[Report]:
        """Update as files change, for ever, with a report each time. The lock is held only while writing."""
        return self._writer.watch(embed=embed)

    def remove(self, paths: Paths, *, wait: bool = False) -> Report:
        """Erase files and folders from the index, until they are added again by name. Nothing is touched on disk."""
        return self._writer.remove(paths, wait=wait)

    def rebuild(
        self,
        *,
        embedder: str | None = None,
        chunk_words: int | None = None,
        ann: Ann | None = None,
        embed: bool = True,
        wait: bool = False,
        progress: Progress = quietly,
        confirm: Confirm | None = None,
    ) -> Report:
        """Read and embed everything again. A file that cannot be read now keeps its text.

        With `ann` alone, only the vector index is built again, from the vectors that there are.
        """
        return self._writer.rebuild(
            embedder=embedder, chunk_words=chunk_words, ann=ann, embed=embed, wait=wait,
            progress=progress, confirm=confirm,
        )  # fmt: skip

    def check(self, *, wait: bool = False) -> list[str]:
        """Verify every checksum. Name the derived indexes that had to be mended from the catalog."""
        return self._writer.check(wait=wait)

    # Describing it

    def documents(self, **filters: Unpack[FilterKeywords]) -> list[DocumentInfo]:
        """The indexed documents, by path."""
        with self._snapshot() as catalog:
            return list_documents(catalog, allowed_documents(catalog, filters_from(filters)))

    def bibtex(self, **filters: Unpack[FilterKeywords]) -> str:
        """A BibTeX entry for each document, under the `key` that `documents` gives it."""
        with self._snapshot() as catalog:
            return bibtex_of(catalog, allowed_documents(catalog, filters_from(filters)))

    def show(self, path: StrPath) -> list[Passage]:
        """One file's chunks, as they were read."""
        with self._snapshot() as catalog:
            return with_collections(passages_of(catalog, path), catalog)

    def tables(self, path: StrPath) -> list[TableOutline]:
        """How one file's tables were understood: their columns and types, and what was left out."""
        from rag_cli.tables.outline import outlines

        with self._snapshot() as catalog:
            return outlines(catalog, passages_of(catalog, path))

    def status(self) -> Status:
        """The totals, and the files that are new, changed, missing or skipped."""
        with self._store.snapshot() as catalog:
            return status_of(catalog, self._store.vectors.kind)

    def fingerprint(self) -> str:
        """Changes whenever the index's text or vectors do."""
        with self._store.snapshot() as catalog:
            return str((catalog.get("identity"), catalog.document_mark(), catalog.vector_mark()))

    # Asking it

    def search(
        self,
        query: str,
        *,
        k: int = 5,
        mode: Mode = "hybrid",
        rerank: bool = True,
        files: bool = False,
        every: bool = False,
        **filters: Unpack[FilterKeywords],
    ) -> Results:
        """The best passages. `SearchOptions` explains the options."""
        from rag_cli.documents.searching import results_for

        options = SearchOptions(
            k=k, mode=mode, rerank=rerank, files=files, every=every, **filters_from(filters).filters
        )
        text = _text(query)
        return replace(self._fresh.results(lambda view: results_for(view, text, self._models, options)), query=query)

    def ask(
        self,
        question: str,
        *,
        history: Sequence[Answer] = (),
        on_claim: Callable[[Claim], None] | None = None,
        on_source: Callable[[Citation], None] | None = None,
        progress: Progress = quietly,
        **keywords: Any,
    ) -> Answer:
        """A checked, cited answer. The keywords are the filters and options of `AskOptions`, such as `short=True`.

        `history` holds a conversation's earlier answers, which the question may follow on from.
        `on_claim` is given each sentence once it is checked and the answer is known to stand. Before that,
        `on_source` is given the best passage, which may yet turn out not to answer. `progress` is told of each
        document, where the question is put to several in turn.
        """
        from rag_cli.answer.candidate import Context
        from rag_cli.jobs.turn import answer_turn
        from rag_cli.search.question import parse

        options = AskOptions.of(keywords)
        parse(text := _text(question))

        def run(view: View, told: OnClaim) -> list[Answer]:
            shown = on_source and (lambda found: None if found.passage.stale else on_source(found))
            return [answer_turn(Context(view, self._models, options, progress), text, history, told, shown)]

        return self._fresh.answers(run, options, on_claim or ignore)[0]

    def quiz(self, topic: str, *, explain: bool = False, **filters: Unpack[FilterKeywords]) -> Answer:
        """A Jeopardy clue whose answer is the topic, with a claim for each of its facts."""
        from rag_cli.jobs.quiz import quiz

        text, allowed = _text(topic), filters_from(filters)
        return self._fresh.answers(
            lambda view, _: [quiz(view, text, self._models, allowed, explain=explain)], allowed, ignore
        )[0]

    def verify(
        self,
        text: str,
        *,
        source: str | None = None,
        draft: StrPath | None = None,
        progress: Progress = quietly,
        **filters: Unpack[FilterKeywords],
    ) -> Verification:
        """Each sentence's verdict, against the index or else against the text `source`. No generator is loaded.

        `draft` names the file that the text is from, which is no evidence for itself.
        """
        from rag_cli.jobs.verify import in_index, in_tables, in_text, verify

        if source is not None:
            return verify(_text(text), in_text(_text(source)), self._models, progress)
        own, allowed = _text(text), filters_from(filters)
        path = resolve(draft) if draft else None

        def run(view: View) -> Verification:
            given = (view, self._models, allowed, path)
            return verify(own, in_index(*given), self._models, progress, in_tables(*given))

        return self._fresh.verification(run, allowed)

    def summarize(
        self,
        paths: Paths = (),
        *,
        words: int = 200,
        about: str | None = None,
        on_claim: Callable[[Claim], None] = ignore,
        **filters: Unpack[FilterKeywords],
    ) -> list[Answer]:
        """A cited summary of each document, of at most about `words`. A path may be a folder or a glob.

        With `about`, only what it says on that topic. `on_claim` is given each sentence once it is checked.
        """
        from rag_cli.jobs.summarize import summaries

        places, allowed = as_tuple("paths", paths), filters_from(filters)
        topic = None if about is None else _text(about)

        def run(view: View, told: OnClaim) -> list[Answer]:
            return list(summaries(view, places, self._models, allowed, words, topic, told))

        return self._fresh.answers(run, allowed, on_claim)

    def extract(
        self,
        fields: Mapping[str, str],
        *,
        progress: Progress = quietly,
        on_row: Callable[[Row], None] = ignore,
        **filters: Unpack[FilterKeywords],
    ) -> list[Row]:
        """A row for each document, from a question for each field's name. `on_row` is given each as it is finished."""
        from rag_cli.jobs.extract import extract

        allowed = filters_from(filters)
        return self._fresh.rows(lambda view: extract(view, fields, self._models, allowed, progress), on_row)

    @contextmanager
    def stages(self) -> Iterator[tuple[View, Models]]:
        """One snapshot of the index as it stands, and its models: what each stage of the pipeline is handed."""
        with self._fresh.view() as view:
            yield view, self._models

    def close(self) -> None:
        self._models.close()
        for store in self._stores:
            store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _derive_tables(catalog: Catalog) -> None:
    from rag_cli.tables.cache import catch_up

    catch_up(catalog)


def _text(given: object) -> str:
    """Half of a surrogate pair, which JSON and command lines can carry, is no text to a tokenizer."""
    if not isinstance(given, str):
        raise RagError(f"The question is {given!r:.80}; it must be a string.")
    return given.encode(errors="replace").decode()
