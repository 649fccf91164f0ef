"""The rows of a sheet or CSV file, divided into the tables and notes that share it.

An empty row may part two tables or only two sections of one. The header above carries on unless the
rows below show one of their own.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from rag_cli.blocks import Block
from rag_cli.formats.tables.blocks import is_figure, is_year, table_blocks

_SAMPLE = 30
_TITLE_ROWS = 4


def region_blocks(rows: Sequence[Block]) -> list[Block]:
    """`rows` come with `cells`, `text` and their place, the empty ones too."""
    regions: list[list[Block]] = []
    for run in _runs(rows):
        if regions and _continues(regions[-1], run):
            regions[-1] += run
        else:
            regions.append(run)
    return [block for region in regions for block in _blocks(region)]


def _runs(rows: Sequence[Block]) -> list[list[Block]]:
    """Neighbouring table rows, with the lone cells above them and the empty rows below."""
    runs: list[list[Block]] = [[]]
    has_table = False
    for row in rows:
        if has_table and any(row.cells) and not any(runs[-1][-1].cells):
            runs.append([])
            has_table = False
        runs[-1].append(row)
        has_table = has_table or _says_several(row)
    return runs


def _says_several(row: Block) -> bool:
    said = set(row.cells) - {""}
    return len(said) > 1 or (any(map(is_figure, said)) and sum(map(bool, row.cells)) > 1)


def _filled(rows: list[Block]) -> set[int]:
    return {n for row in rows for n, cell in enumerate(row.cells) if cell}


def _continues(region: list[Block], run: list[Block]) -> bool:
    above = [row for row in region[-_SAMPLE:] if _says_several(row)]
    below = [row for row in run[:_SAMPLE] if _says_several(row)]
    if not above or not below:
        return False
    first, titled = below[0].cells, run[0] is not below[0]
    pairs = list(zip(first, above[-1].cells, strict=False))
    words = sum(is_figure(last) and any(map(str.isalpha, cell)) for cell, last in pairs)
    if len(below) == 1:
        return words < 2 - titled or any(map(is_figure, first))
    if not any(block.kind == "header" for block in table_blocks(below, expect_header=True)):
        return True
    if words or any(map(is_year, first)) or max(_filled(below)) != max(_filled(above)):
        return False
    return not titled or len(above) == 1


def _blocks(region: list[Block]) -> list[Block]:
    start = next((n for n, row in enumerate(region) if _says_several(row)), len(region))
    if start == len(region):
        return _notes(region)
    # An indented lone cell just above a header may name a group of its columns.
    start -= bool(start and any(region[start - 1].cells[1:]) and not region[start - 1].cells[0])
    rows = [row for row in region[start:] if any(row.cells)]
    columns = sorted(_filled(rows))
    if columns != list(range(max(len(row.cells) for row in rows))):
        rows = [replace(row, cells=_narrowed(row.cells, columns), exact=_narrowed(row.exact, columns)) for row in rows]
    notes = [row for row in region[:start] if row.text.strip()]
    titles = [replace(row, cells=(max(row.cells, default=""),)) for row in notes[-_TITLE_ROWS:]]
    return _notes(notes[:-_TITLE_ROWS]) + table_blocks(titles + rows, expect_header=True)


def _notes(rows: list[Block]) -> list[Block]:
    return [row.as_text(row.text) for row in rows if row.text.strip()]


def _narrowed(cells: tuple[str, ...], columns: list[int]) -> tuple[str, ...]:
    return tuple(cells[n] for n in columns[: bisect_left(columns, len(cells))])
