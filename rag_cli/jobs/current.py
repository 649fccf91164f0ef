"""Holds a result to the files as they are now, where the index could not be brought up to them first.

A quote from a changed file counts only if its sentences still stand there, under the same heading and lead-in.
And nothing is called absent while something that might answer is unread.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rag_cli.blocks import Chunk
from rag_cli.formats.registry import format_of, is_spreadsheet
from rag_cli.ingest.backlog import NAMED, Backlog, chunks_now
from rag_cli.ingest.drives import MISSING
from rag_cli.ingest.survey import is_under
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Cell, Citation, Claim, Evidence, Passage, Results, Row, Verification
from rag_cli.search.evidence import units_of
from rag_cli.search.scope import allowed_documents, paths_within
from rag_cli.settings import Filters
from rag_cli.store.archives import exists
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Skip
from rag_cli.store.union import home_of
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.cite import quote_of

Result = Results | Answer | Verification | Row


def changed_files(catalog: Catalog, backlog: Backlog, results: Iterable[Result]) -> set[Path]:
    """Of the files that the results show, those that no longer are as they were read."""
    paths = {path for result in results for path in _shown(result)} if backlog.may_be_old else ()
    documents = filter(None, map(catalog.document, paths))
    return {each.path for each in documents if not is_under(each, backlog.away) and each.is_stale()}


def _shown(result: Result) -> Iterator[Path]:
    if isinstance(result, Results):
        yield from (hit.path for hit in result.hits)
    elif isinstance(result, Row):
        yield result.path
    else:
        yield from (citation.passage.path for citation in result.citations)
    if isinstance(result, Answer):
        yield from (passage.path for passage in result.nearest)
        yield from [result.closest.passage.path] if result.closest else []


class Current:
    """Each method gives a result as it may be shown."""

    def __init__(self, catalog: Catalog, models: Models, backlog: Backlog, results: Iterable[Result]) -> None:
        self._catalog, self._backlog = catalog, backlog
        self._changed = changed_files(catalog, backlog, results)
        self._now: dict[Path, list[Chunk]] = {}
        homes = {own.path: home_of(catalog, own.id)[0] for own in filter(None, map(catalog.document, self._changed))}
        for home in set(homes.values()):  # Each index reads a file in its own way.
            self._now |= chunks_now(home, models, [path for path in homes if homes[path] is home])

    def answer(self, answer: Answer, filters: Filters) -> Answer:
        answer = replace(answer, nearest=tuple(filter(self._is_unchanged, answer.nearest)))
        unread = paths_within(self._backlog.unread, filters.within)
        cited = [*answer.citations, *filter(None, [answer.closest])]
        is_of_whole = answer.computed or answer.path  # A sum rests on every row, and a summary on every page.
        lost = [c for c in cited if not self._located(c) or (is_of_whole and c.passage.path in self._changed)]
        if lost:
            answer = _withheld(answer, self._why(lost[0].passage.path), self._most_like(lost[0]))
        elif answer.computed and (sheets := _adding_rows(unread, cited)):
            answer, unread = _withheld(answer, self._backlog.told(sheets), self._located(cited[0])), []
        elif self._changed:
            citations = tuple(filter(None, map(self._located, answer.citations)))
            answer = replace(answer, citations=citations, closest=answer.closest and self._located(answer.closest))
            answer = replace(answer, passages=(), tokens=()) if self._changed & set(_paths(answer.passages)) else answer

        unread = [path for path in unread if path not in _paths(c.passage for c in lost[:1])]
        if not answer.declined:
            return replace(answer, notes=(*answer.notes, *self._skips(answer.question, filters, cited=cited)))
        causes = [self._backlog.told(unread)] if unread else []
        causes += [cause for cause in self._skips(answer.question, filters) if not lost]
        if answer.outcome == "absent" and answer.pending:
            causes += self._pending(filters)
        if answer.outcome == "absent" and causes:
            return replace(answer, outcome="unsure", reason=" ".join(["Nothing was found in what is read.", *causes]))
        return replace(answer, reason=" ".join(filter(None, [answer.reason, *causes, self._backlog.unchecked])))

    def verification(self, checked: Verification, filters: Filters) -> Verification:
        located = {citation.n: self._located(citation) for citation in checked.citations}
        lost = {c.n: c.passage.path for c in checked.citations if not located[c.n]}

        def held(claim: Claim) -> Claim:
            path = next((lost[n] for n in claim.citations if n in lost), None)
            if path:
                return Claim(claim.text, (), "not_found", note=self._why(path), gap=claim.gap)
            if claim.verdict != "not_found":
                return claim
            causes = (
                [self._backlog.told(unread)] if (unread := paths_within(self._backlog.unread, filters.within)) else []
            )
            return replace(claim, note=" ".join(filter(None, [claim.note, *causes, *self._skips(claim.text, filters)])))

        return Verification(tuple(map(held, checked.claims)), tuple(filter(None, located.values())))

    def row(self, row: Row) -> Row:
        if row.path in self._changed and is_spreadsheet(row.path):  # A cell may be a sum over all its rows.
            return Row(row.path, dict.fromkeys(row.fields, Cell()))
        located = {name: cell.citation and self._located(cell.citation) for name, cell in row.fields.items()}
        cells = {name: Cell(row.fields[name].value, cited) if cited else Cell() for name, cited in located.items()}
        return Row(row.path, cells)

    def _is_unchanged(self, passage: Passage) -> bool:
        return passage.path not in self._changed or passage.chunk in self._now.get(passage.path, ())

    def _located(self, citation: Citation) -> Citation | None:
        """The citation with the lines and the surroundings that its quote has now. None, if it no longer stands."""
        old = citation.passage
        if old.path not in self._changed:
            return citation
        said = _said(_units_quoted(old, citation.quote))
        for chunk in self._now.get(old.path, ()):
            if said and chunk.section == old.chunk.section and citation.quote in chunk.body:
                units = _units_quoted(Passage(old.path, chunk, old.score, collection=old.collection), citation.quote)
                if _said(units) == said:
                    return replace(quote_of(units), n=citation.n)
        return None

    def _most_like(self, citation: Citation) -> Citation | None:
        """What the file says now in the quote's place."""
        old, path = set(terms(citation.quote)), citation.passage.path

        def shared(text: Chunk | Evidence) -> int:
            return len(old.intersection(terms(text.text)))

        chunk = max(self._now.get(path, ()), key=shared, default=None)
        units = units_of(Passage(path, chunk, collection=citation.passage.collection), "", set()) if chunk else []
        unit = max(units, key=shared, default=None)
        return quote_of([unit]) if unit and shared(unit) else None

    def _why(self, path: Path) -> str:
        if path in self._backlog.unread:
            return self._backlog.told([path])
        skip = next((skip for skip in self._backlog.skipped if skip.path == path), None)
        if skip:
            return f"{path.name} has changed, and now {skip.reason}"
        if above := next((skip for skip in self._backlog.skipped if skip.path in path.parents), None):
            return f"{path.name} is in {above.path.name}, which {above.reason}"
        return f"{path.name} has {'changed' if exists(path) else 'gone'} since it was read."

    def _skips(self, question: str, filters: Filters, cited: Sequence[Citation] | None = None) -> list[str]:
        """A word of a file's name or folders is enough to doubt a "no". Beside what is `cited`, all must be asked."""
        asked = set(content_terms(question))

        def fits(skip: Skip) -> bool:
            if skip.reason == MISSING or skip.signature.startswith("0:"):
                return False
            own = {term for term in content_terms(skip.path.stem) if term.isalpha()}
            if cited is not None:
                return bool(own) and own <= asked and skip.path not in _paths(c.passage for c in cited)
            folders = skip.path.relative_to(skip.root).parts[:-1] if skip.path.is_relative_to(skip.root) else ()
            return not asked.isdisjoint(terms(" ".join([*folders, skip.path.stem])))

        fitting = {skip.path: skip for skip in self._backlog.skipped if fits(skip)}
        return [f"{path.name} {fitting[path].reason}" for path in paths_within(fitting, filters.within)[:NAMED]]

    def _pending(self, filters: Filters) -> list[str]:
        count = self._catalog.count_pending(allowed_documents(self._catalog, filters))
        some = f"{count:,} passages have" if count > 1 else "One passage has"
        return [f"{some} no vector yet, and can be found by keyword only. `rag index` adds them."] if count else []


def _withheld(answer: Answer, reason: str, closest: Citation | None) -> Answer:
    return replace(
        answer, outcome="unsure", reason=reason, closest=closest and replace(closest, n=1),
        claims=(), citations=(), notes=(), computed=None, passages=(), tokens=(), confidence=None,
    )  # fmt: skip


def _adding_rows(unread: Iterable[Path], cited: Sequence[Citation]) -> list[Path]:
    """Any spreadsheet may be a further export, and any note a further row of a table of notes."""
    if any(block.markup == "property" for own in cited for block in own.passage.chunk.blocks):
        return [path for path in unread if format_of(path.name).name == "markdown"]
    return list(filter(is_spreadsheet, unread))


def _paths(passages: Iterable[Passage]) -> list[Path]:
    return [passage.path for passage in passages]


def _units_quoted(passage: Passage, quote: str) -> list[Evidence]:
    start = passage.chunk.body.find(quote)
    return [unit for unit in units_of(passage, "", set()) if unit.span[0] < start + len(quote) and unit.span[1] > start]


def _said(units: Sequence[Evidence]) -> list[tuple[str, str]]:
    return [(unit.lead_in, unit.text) for unit in units]
