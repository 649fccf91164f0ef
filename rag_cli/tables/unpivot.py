"""A report's table as one figure a row, so that its years or months can be filtered and compared like any value.

    |       | 2019 | 2018 |          Item  | Heading | Value
    | Sales |  120 |  100 |   →      Sales | 2019    | 120
                                     Sales | 2018    | 100

Figures in the sentences round the table join it, where a sentence pairs each with a year.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from rag_cli.tables.columns import Column, Typed, Value, is_blank
from rag_cli.tables.grids import Grid, Row
from rag_cli.tables.layout import is_figure, is_section, mark_of, summary_rows, with_whole_header
from rag_cli.tables.table import Table, sql_name
from rag_cli.text.dates import NAMED_YEAR, year_of, years_in
from rag_cli.text.numbers import CURRENCY, SCALE_WORD, SCALES, read_number, stated_scale
from rag_cli.text.terms import is_function_word

MAX_CELLS = 3000
IN_TEXT = "In the text"
_AMOUNT = re.compile(rf"[{CURRENCY}] ?\d[\d,]*(?:\.\d+)?(?: {SCALE_WORD}|(?:[km]|[mb]n)\b)?|\d+(?:\.\d+)?%")


def unpivot(grid: Grid, sentences: Iterable[Row]) -> Table | None:
    """None unless the rows have a label on the left and figures, under at least two headings, beside it."""
    if len(grid.rows) * len(grid.header) > MAX_CELLS:
        return None
    grid = with_whole_header(grid)
    places = [n for n in range(1, len(grid.header)) if _holds_figures(grid, n)]
    labels = [row.cells[0] for row in grid.rows if row.cells[0]]
    if len(places) < max(2, 0.6 * (len(grid.header) - 1)) or 2 * sum(map(is_figure, labels)) >= len(labels):
        return None
    mark = mark_of(grid.rows) or "."
    totals = summary_rows([row.cells for row in grid.rows], mark)
    entries: list[Row] = []
    section, total_items = "", [IN_TEXT]
    for n, row in enumerate(grid.rows):
        if is_section(row.cells):
            section = row.cells[0].rstrip(":")
            continue
        item = row.cells[0] or f"Total {section}".strip()
        entries += [
            row._replace(cells=(section, item, grid.header[place] or f"Column {place + 1}", row.cells[place]))
            for place in places
            if row.cells[place]
        ]
        if n in totals:
            section = ""
            total_items.append(item)
    figures: list[Value] = [_value(row.cells[3], mark) for row in entries]
    headings = list(dict.fromkeys(row.cells[2] for row in entries))
    for row in (row for sentence in sentences for row in _stated(sentence, headings)):
        value = _value(row.cells[3], ".")
        scale = 1 if "%" in row.cells[3] else SCALES.get(stated_scale(grid.caption), 1)
        entries.append(row)
        figures.append(value and value / scale)
        total_items.append(row.cells[1])
    known = [figure for figure in figures if isinstance(figure, float)] or [0.0]
    columns = [
        Column(name, traits=[name.lower()], values=list(dict.fromkeys(filter(None, (r.cells[n] for r in entries)))))
        for n, name in enumerate(("Section", "Item", "Heading"))
    ]
    columns[1].totals = list(dict.fromkeys(total_items[1:]))
    columns[2].totals = [heading for heading in headings if re.search(r"(?i)\btotal$|^total\b", heading)]
    columns.append(Column("Value", "number", ["value"], low=min(known), high=max(known), mark=mark))
    title = f"{grid.name} {grid.caption} {grid.header[0]}"
    db = sqlite3.connect(":memory:")
    table = Table(db, sql_name(grid.name), grid.name, title, columns, len(entries), unpivoted=True)
    values: list[Sequence[Value]] = [*([row.cells[n] or None for row in entries] for n in range(3)), figures]
    table.fill(list(map(Typed, columns, values)), entries)
    return table


def _holds_figures(grid: Grid, place: int) -> bool:
    filled = [row.cells[place] for row in grid.rows if not is_blank(row.cells[place])]
    return 2 * sum(bool(read_number(cell) or read_number(cell, ",")) for cell in filled) > len(filled)


def _value(cell: str, mark: str) -> float | None:
    """In a report, a dash is zero."""
    number = read_number(cell, mark)
    return number.value if number else 0.0 if re.search("[-–—]", cell) and is_blank(cell) else None


def _naming(text: str) -> list[str]:
    """Its words, less those that only lead up to the next figure, such as "was" and "in"."""
    words = re.sub(r"[^\w\s'’-]", " ", text).split()
    while words and (is_function_word(words[-1]) or words[-1] == "respectively"):
        words.pop()
    return words


def _stated(sentence: Row, headings: list[str]) -> Iterator[Row]:
    """ "Rent was $5 million and $4 million in 2019 and 2018" gives two rows."""
    [text] = sentence.cells
    amounts, years = _AMOUNT.findall(text), list(dict.fromkeys(map(year_of, NAMED_YEAR.finditer(text))))
    if len(amounts) == len(years) > 1:
        stretches = NAMED_YEAR.sub("|", _AMOUNT.sub("|", text)).split("|")
        item = " ".join([word for stretch in stretches for word in _naming(stretch)][:20])
        for amount, year in zip(amounts, years, strict=True):
            heading = next((heading for heading in headings if years_in(heading) == [year]), str(year))
            yield sentence._replace(cells=(IN_TEXT, item, heading, amount))
