"""From the passages that a search found to the whole tables that they are parts of."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from rag_cli.records import Evidence, Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document, load_chunk
from rag_cli.tables.cache import is_large, large_table
from rag_cli.tables.grids import Grid, Row, family, first_row, grid_holding, header_of, is_spreadsheet, parts_of
from rag_cli.tables.table import Table, build
from rag_cli.tables.unpivot import unpivot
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
def sources_of(catalog: Catalog, passages: Sequence[Passage], allowed: set[int] | None) -> Iterator[list[Source]]:
    """The first few different tables, in the passages' order."""
    found: list[Source] = []
    seen: set[tuple[object, ...]] = set()
    with ExitStack() as stack:
        for passage in passages:
            row = first_row(passage)
            if len(found) == TABLES or not row or not (document := catalog.document(passage.path)):
                continue
            header = header_of(row)
            if is_spreadsheet(document.path) and header:
                if (document.id, header) in seen:
                    continue
                documents = family(catalog, document, header, allowed)
                seen.update((member.id, header) for member in documents)
                source = _spreadsheets(catalog, documents, header)
            elif (grid := grid_holding(catalog, document, row)) and grid.rows[0] not in seen:
                seen.add(grid.rows[0])
                source = _from_grids([grid], _sentences_round(catalog, document, grid), is_spreadsheet(document.path))
            else:
                continue
            for table in source.forms:
                stack.enter_context(closing(table.db))
            found += [source] if source.forms[0].size > 1 or header else []
        yield found


def _spreadsheets(catalog: Catalog, documents: Sequence[Document], header: tuple[str, ...]) -> Source:
    if is_large(documents):
        return Source((large_table(catalog, documents, header),), True)
    return _from_grids(parts_of(catalog, documents, header), [], True)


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
        cited.append(Evidence(passages[number], block, (start, start + len(block.text)), text))
    return tuple(cited)
