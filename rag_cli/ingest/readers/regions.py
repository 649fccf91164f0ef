"""The rows of a sheet or CSV file, divided into the tables and notes that share it.

An empty row may part two tables or only two sections of one. The header above carries on unless the
rows below show one of their own.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from rag_cli.ingest.readers.tables import is_figure, table_blocks
from rag_cli.records import Block

_SAMPLE = 30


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
    """Neighbouring rows with text, each run with the empty rows that follow it."""
    runs: list[list[Block]] = []
    for row in rows:
        if not runs or (any(row.cells) and not any(runs[-1][-1].cells)):
            runs.append([])
        runs[-1].append(row)
    return runs


def _says_several(row: Block) -> bool:
    return len(set(row.cells) - {""}) > 1 or sum(map(is_figure, row.cells)) > 1


def _filled(rows: list[Block]) -> set[int]:
    return {n for row in rows for n, cell in enumerate(row.cells) if cell}


def _continues(region: list[Block], run: list[Block]) -> bool:
    above = [row for row in region[-_SAMPLE:] if _says_several(row)]
    below = [row for row in run[:_SAMPLE] if _says_several(row)]
    if not above or not below:
        return not above and len(region) < 8
    columns = _filled(above)
    if len(above) == 1:
        return len(_filled(below) - columns - {0}) == 0
    if not any(block.kind == "header" for block in table_blocks(below, expect_header=True)):
        return True
    first = below[0].cells
    over_figures = any(
        cell and is_figure(last) and any(map(str.isalnum, cell))
        for cell, last in zip(first, above[-1].cells, strict=False)
    )
    return not over_figures and _filled(below) == columns and run[0] is below[0]


def _blocks(region: list[Block]) -> list[Block]:
    shown = [row for row in region if row.text.strip()]
    columns = sorted(_filled(shown))
    if len(columns) < 2:
        return [replace(row, cells=()) for row in shown]
    if columns != list(range(max(len(row.cells) for row in shown))):
        shown = [replace(row, cells=_narrowed(row.cells, columns)) for row in shown]
    if not any(map(_says_several, shown)):
        return [replace(row, cells=()) for row in shown]
    return table_blocks(shown, expect_header=True)


def _narrowed(cells: tuple[str, ...], columns: list[int]) -> tuple[str, ...]:
    return tuple(cells[n] for n in columns[: bisect_left(columns, len(cells))])
