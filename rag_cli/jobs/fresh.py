"""Runs a search or a question on the files as they are now: catch up, run, and hold the result to what is unread.

Where some indexed text may be old, nothing is shown as it is written, since it might have to be taken back.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rag_cli.ingest.backlog import Backlog
from rag_cli.ingest.catch_up import catch_up
from rag_cli.ingest.writer import Writer
from rag_cli.jobs.origins import with_collections
from rag_cli.models.loader import Models
from rag_cli.records import Answer, OnClaim, Results, Row, Verification
from rag_cli.settings import Filters
from rag_cli.store import union
from rag_cli.store.store import Store, View

if TYPE_CHECKING:
    from rag_cli.jobs.current import Current

Result = TypeVar("Result", bound=Results | Answer | Verification | Row)


def ignore(_: object) -> None:
    """A callback that nobody has given."""


class Fresh:
    def __init__(self, stores: Sequence[Store], writers: Sequence[Writer], models: Models) -> None:
        self._stores, self._writers, self._models = stores, writers, models

    def catch_up(self, only: Collection[Path] | None = None) -> Backlog:
        update = partial(catch_up, may_write=self._models.settings.update, only=only)
        return _joined(list(map(update, self._stores, self._writers)))

    @contextmanager
    def view(self) -> Iterator[View]:
        with union.reading(self._stores, mend=self._models.settings.update) as view:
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

        def work(view: View, is_final: bool) -> list[Row]:
            rows = (with_collections(row, view.catalog) for row in extract(view))
            return list(told(rows) if is_final else rows)

        rows, backlog = self._run(work)
        if not backlog.may_be_old:
            return rows
        with self._current(backlog, rows) as current:
            return list(told(map(current.row, rows)))

    def _run(self, work: Callable[[View, bool], list[Result]]) -> tuple[list[Result], Backlog]:
        """`work` is told whether its results are final. Where the folders were not checked, their files are."""
        backlog = self.catch_up()
        with self.view() as view:
            results = with_collections(work(view, not backlog.may_be_old), view.catalog)
            if not backlog.unchecked:
                return results, backlog
            from rag_cli.jobs.current import changed_files

            changed, before = changed_files(view.catalog, backlog, results), view.catalog.document_mark()
        if not changed:
            return results, backlog
        backlog = self.catch_up(changed)
        with self.view() as view:
            is_same = view.catalog.document_mark() == before
            return results if is_same else with_collections(work(view, False), view.catalog), backlog

    @contextmanager
    def _current(self, backlog: Backlog, results: Sequence[Result]) -> Iterator["Current"]:
        from rag_cli.jobs.current import Current

        with union.snapshot(self._stores) as catalog:
            yield Current(catalog, self._models, backlog, results)


def _joined(backlogs: Sequence[Backlog]) -> Backlog:
    return Backlog(
        unread=tuple(dict.fromkeys(path for own in backlogs for path in own.unread)),
        cause=" and ".join(dict.fromkeys(own.cause for own in backlogs if own.unread)),
        skipped=tuple(skip for own in backlogs for skip in own.skipped),
        away=frozenset(path for own in backlogs for path in own.away),
        may_be_old=any(own.may_be_old for own in backlogs),
        unchecked=" ".join(dict.fromkeys(own.unchecked for own in backlogs if own.unchecked)),
    )
