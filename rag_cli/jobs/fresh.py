"""Runs a search or a question on the files as they are now: catch up, run, and hold the result to what is unread.

Where some indexed text may be old, nothing is shown as it is written, since it might have to be taken back.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rag_cli.ingest.backlog import Backlog
from rag_cli.ingest.catch_up import catch_up
from rag_cli.ingest.writer import Writer
from rag_cli.models.loader import Models
from rag_cli.records import Answer, OnClaim, Results, Row, Verification
from rag_cli.settings import Filters
from rag_cli.store.store import Store, View

if TYPE_CHECKING:
    from rag_cli.jobs.current import Current

Result = TypeVar("Result", bound=Results | Answer | Verification | Row)


def ignore(_: object) -> None:
    """A callback that nobody has given."""


class Fresh:
    def __init__(self, store: Store, writer: Writer, models: Models) -> None:
        self._store, self._writer, self._models = store, writer, models

    def catch_up(self, only: Collection[Path] | None = None) -> Backlog:
        return catch_up(self._store, self._writer, may_write=self._models.settings.update, only=only)

    @contextmanager
    def view(self) -> Iterator[View]:
        with self._store.reading(mend=self._models.settings.update) as view:
            yield view

    def results(self, search: Callable[[View], Results]) -> Results:
        """A hit from a changed file stays, marked as stale."""
        return self._run(lambda view, _: [search(view)])[0][0]

    def answers(
        self, ask: Callable[[View, OnClaim], list[Answer]], filters: Filters, on_claim: OnClaim
    ) -> list[Answer]:
        answers, backlog = self._run(lambda view, is_final: ask(view, on_claim if is_final else ignore))
        with self._current(backlog, answers) as current:
            answers = [current.answer(answer, filters) for answer in answers]
        for answer in answers if backlog.may_be_old else ():
            for claim in answer.claims:
                on_claim(claim)
        return answers

    def verification(self, verify: Callable[[View], Verification], filters: Filters) -> Verification:
        [checked], backlog = self._run(lambda view, _: [verify(view)])
        with self._current(backlog, [checked]) as current:
            return current.verification(checked, filters)

    def rows(self, extract: Callable[[View], Iterator[Row]], on_row: Callable[[Row], None]) -> list[Row]:
        def told(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                on_row(row)
                yield row

        rows, backlog = self._run(lambda view, is_final: list(told(extract(view)) if is_final else extract(view)))
        if not backlog.may_be_old:
            return rows
        with self._current(backlog, rows) as current:
            return list(told(map(current.row, rows)))

    def _run(self, work: Callable[[View, bool], list[Result]]) -> tuple[list[Result], Backlog]:
        """`work` is told whether its results are final. Where the folders were not checked, their files are."""
        backlog = self.catch_up()
        with self.view() as view:
            results = work(view, not backlog.may_be_old)
            if not backlog.unchecked:
                return results, backlog
            from rag_cli.jobs.current import changed_files

            changed, before = changed_files(view.catalog, backlog, results), view.catalog.document_mark()
        if not changed:
            return results, backlog
        backlog = self.catch_up(changed)
        with self.view() as view:
            return results if view.catalog.document_mark() == before else work(view, False), backlog

    @contextmanager
    def _current(self, backlog: Backlog, results: Sequence[Result]) -> Iterator["Current"]:
        from rag_cli.jobs.current import Current

        with self._store.snapshot() as catalog:
            yield Current(catalog, self._models, backlog, results)
