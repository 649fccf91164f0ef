"""How a file's tables were understood, for `rag index show`."""

from rag_cli.records import ColumnOutline, Passage, TableOutline
from rag_cli.store.catalog import Catalog
from rag_cli.tables.columns import Column
from rag_cli.tables.grids import first_row
from rag_cli.tables.sources import sources_of
from rag_cli.text.dates import spelled

_NUMBERS = {"identifier": "identifier", "year": "year", "clock": "duration", "percent": "percentage", "money": "money"}


def outlines(catalog: Catalog, passages: list[Passage]) -> list[TableOutline]:
    """Each as a question meets it, so together with the other files of its kind."""
    firsts = {(p.chunk.section, row.table): p for p in reversed(passages) if (row := first_row(p))}
    found = {}
    for passage in reversed(firsts.values()):
        with sources_of(catalog, [passage], None) as sources:
            for table in (source.forms[0] for source in sources):
                columns = tuple(ColumnOutline(own.name, _type(own), _remarks(own)) for own in table.columns)
                found[TableOutline(table.source, table.size, columns, tuple(table.summaries), tuple(table.notes))] = 0
    return list(found)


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
