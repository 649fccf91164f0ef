"""How a file's tables were understood, for `rag index show`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import ColumnOutline, Passage, TableOutline
from rag_cli.store.catalog import Catalog
from rag_cli.tables.columns import Column
from rag_cli.tables.grids import first_row, grids_of
from rag_cli.tables.sources import sources_of
from rag_cli.tables.table import Table, build
from rag_cli.text.dates import spelled

_NUMBERS = {"identifier": "identifier", "year": "year", "clock": "duration", "percent": "percentage", "money": "money"}


def outlines(catalog: Catalog, passages: list[Passage]) -> list[TableOutline]:
    """Each as a question meets it, so a spreadsheet together with the other files of its kind."""
    found: dict[TableOutline, None] = {}
    for table in _tables(catalog, passages):
        columns = tuple(ColumnOutline(own.name, _type(own), _remarks(own)) for own in table.columns)
        found[TableOutline(table.source, table.size, columns, tuple(table.summaries), tuple(table.notes))] = None
    return list(found)


def _tables(catalog: Catalog, passages: list[Passage]) -> Iterator[Table]:
    if not (passages and (document := catalog.document(passages[0].path))):
        return
    if not is_spreadsheet(document.path):
        for grid in (grid for grid in grids_of(catalog, document) if grid.rows):
            with closing(sqlite3.connect(":memory:")) as db:
                yield build([grid], db)
        return
    firsts = {row.table.columns: own for own in passages if (row := first_row(own)) and row.table}
    for passage in firsts.values():
        with sources_of(catalog, [passage], None) as sources:
            yield from (source.forms[0] for source in sources)


def _type(column: Column) -> str:
    return next((name for trait, name in _NUMBERS.items() if trait in column.traits), column.kind)


def _remarks(column: Column) -> tuple[str, ...]:
    units = [variant.text for variant in column.variants if variant.kind == "unit"]
    remarks = [
        f"From {spelled(column.values[0])} to {spelled(column.values[-1])}." if column.kind == "date" else "",
        "What went out counts as negative." if "spending" in column.traits else "",
        f"Converted to {column.unit}." if column.unit and ":" not in column.unit else "",
        f"In {', '.join(units)}, which are never added together." if units else "",
        f"Taken with {column.assumed}, which the file does not settle." if column.assumed else "",
    ]
    return (*filter(None, remarks), *column.notes)
