"""From the passages that a search found to the whole tables that they are parts of."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache

from rag_cli.blocks import Chunk
from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import Evidence, Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document, load_chunk
from rag_cli.tables.cache import families, grids_in, is_large, large_table
from rag_cli.tables.families import Member, resembles
from rag_cli.tables.grids import Grid, Row, first_row, grid_holding
from rag_cli.tables.notes import table_of_notes
from rag_cli.tables.table import Table, build, listing
from rag_cli.tables.unpivot import unpivot
from rag_cli.text.dates import date_of
from rag_cli.text.sentences import sentences

TABLES = 4
SHORT_DOCUMENT = 12
"""In a document of up to this many chunks, all the text counts as being round its table."""


@dataclass(frozen=True, eq=False)
class Source:
    """One table of the user's, as it stands and, where it has the shape of a report, unpivoted."""

    forms: tuple[Table, ...]
    is_spreadsheet: bool
    prose: str = ""
    """The text round it."""


@contextmanager
def sources_of(
    catalog: Catalog, passages: Sequence[Passage], allowed: set[int] | None, question: str = ""
) -> Iterator[list[Source]]:
    """The first few different tables, in the passages' order."""
    found: list[Source] = []
    seen: set[object] = set()
    every = cache(lambda: [[m for m in own if allowed is None or m.document in allowed] for own in families(catalog)])
    with ExitStack() as stack:
        for passage in passages:
            row = first_row(passage)
            if len(found) == TABLES or not (row and row.table) or not (document := catalog.document(passage.path)):
                continue
            if row.markup == "property":
                rows = [own for own in passages if (first := first_row(own)) and first.markup == "property"]
                if passage is not rows[0] or not (notes := table_of_notes(catalog, rows, allowed, question)):
                    continue
                source = Source((notes,), True)
            elif is_spreadsheet(document.path) and (member := Member(document.id, row.table.columns)).header:
                if member in seen:
                    continue
                seen.update(family := next((own for own in every() if member in own), [member]))
                source = _spreadsheets(catalog, family, every(), question)
            elif (grid := grid_holding(catalog, document, row)) and grid.rows[0] not in seen:
                seen.add(grid.rows[0])
                source = _from_grids([grid], _sentences_round(catalog, document, grid), is_spreadsheet(document.path))
            else:
                continue
            for table in source.forms:
                stack.enter_context(closing(table.db))
            found += [source] if source.forms[0].size > 1 or row.table.columns else []
        yield found


def _spreadsheets(catalog: Catalog, family: Sequence[Member], every: Sequence[Sequence[Member]], asked: str) -> Source:
    """A file that lost rows to another is read alone, and so whole, when the question names it."""
    if is_large(catalog, family):
        source = Source((large_table(catalog, family),), True)
    else:
        source = _from_grids(grids_in(catalog, family), [], True)
    table, documents = source.forms[0], catalog.documents({member.document for member in family})
    named = [own for own in documents if re.search(rf"(?i)(?<!\w){re.escape(own.path.stem)}(?!\w)", asked)]
    if len(named) == 1 < len(documents) and named[0].path.stem in table.repeating and not date_of(named[0].path.stem):
        for form in source.forms:
            form.db.close()
        return _spreadsheets(catalog, [member for member in family if member.document == named[0].id], [], "")
    like = {m.document for own in every if own and resembles(own[0].header, family[0].header) for m in own}
    if others := sorted(own.path.name for own in catalog.documents(like.difference(d.id for d in documents))):
        table.notes.append(f"Left out, for having other columns: {listing(others)}.")
    return source


def _from_grids(parts: Sequence[Grid], around: Sequence[Row], is_sheet: bool) -> Source:
    report = unpivot(parts[0], around) if len(parts) == 1 else None
    forms = (build(parts, sqlite3.connect(":memory:")), *filter(None, [report]))
    return Source(forms, is_sheet, " ".join(sentence.cells[0] for sentence in around))


def _sentences_round(catalog: Catalog, document: Document, grid: Grid) -> list[Row]:
    reach = SHORT_DOCUMENT if document.chunks <= SHORT_DOCUMENT else 1
    first, last = grid.rows[0].chunk, grid.rows[-1].chunk
    near = catalog.chunks({*range(first - reach, first + 1), *range(last, last + reach + 1)})
    return [
        Row((sentence,), stored.id, position)
        for stored in near
        if stored.document.id == document.id
        for position, block in enumerate(load_chunk(stored.body).blocks)
        if not block.table
        for sentence in sentences(block.text)
    ]


def evidence_of(catalog: Catalog, table: Table, rowids: Sequence[int]) -> tuple[Evidence, ...]:
    """The rows as they stand in their files."""
    places = list(dict.fromkeys(table.row(rowid)[1:] for rowid in rowids))
    stored = catalog.chunks({chunk for chunk, _ in places})
    stale = {document: document.is_stale() for document in {chunk.document for chunk in stored}}
    passages = {chunk.id: Passage(chunk.document.path, chunk.chunk, stale=stale[chunk.document]) for chunk in stored}
    cited = []
    for number, position in places:
        chunk = passages[number].chunk
        block = chunk.blocks[position]
        start = sum(map(len, chunk.gaps[: position + 1])) + sum(len(before.text) for before in chunk.blocks[:position])
        named = zip(block.table.columns if block.table else (), block.cells, strict=False)
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell) or block.text
        end = start + len(block.text)
        if block.markup == "property":  # A note's row is all of its properties.
            text = Chunk(tuple(own for own in chunk.blocks if own.markup == "property")).body
            end = len(text)
        cited.append(Evidence(passages[number], block, (start, end), text))
    return tuple(cited)
