"""A drawn table, with merged cells and spacer columns, reduced to the grid that a reader sees."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rag_cli.blocks import Block
from rag_cli.formats.source import check_size
from rag_cli.formats.tables.blocks import is_figure, row_text, table_blocks
from rag_cli.text.numbers import CURRENCY

CELL_BYTES = 8
"""What a place in a grid counts for against the size limit, even when it is empty."""

_PREFIXES = frozenset([*CURRENCY, "US$", "(", "$(", "($"])
_SUFFIXES = frozenset([")", "%", ")%", "%)"])
_DASHES = frozenset("-–—")


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    columns: int = 1
    rows: int = 1
    header: bool = False


@dataclass(frozen=True, slots=True)
class _Placed:
    text: str
    start: int
    end: int
    header: bool


class Grids:
    """Reads the tables of one file. What their spans unfold to counts against one size limit."""

    def __init__(self) -> None:
        self._size = 0

    def spend(self, size: int) -> None:
        self._size += size
        check_size(self._size)

    def blocks(self, rows: Sequence[Sequence[Cell]], *, expect_header: bool = False) -> list[Block]:
        """Each row lists the cells that begin in it, as in HTML."""
        placed = [glued for row in self._place(rows) if (glued := _glue(row))]
        points = _column_points(placed)
        if len(points) < 2 or len(placed) < 2:
            return [Block(row_text(cell.text for cell in row)) for row in placed]
        self.spend(len(points) * len(placed) * CELL_BYTES)
        marked = len(list(takewhile(lambda row: all(cell.header for cell in row), placed)))
        # A merged cell names every column under it, but as data it is one value and stands once.
        found = table_blocks(
            [Block(row_text(cell.text for cell in row), cells=self._cells(row, points, repeat=True)) for row in placed],
            header_rows=marked if 0 < marked < len(placed) else None,
            expect_header=expect_header,
        )
        return [
            replace(block, cells=self._cells(row, points, repeat=False)) if block.kind == "row" else block
            for block, row in zip(found, placed, strict=True)
        ]

    def _place(self, rows: Sequence[Sequence[Cell]]) -> list[list[_Placed]]:
        placed = []
        hanging: dict[int, tuple[_Placed, int]] = {}
        for n, row in enumerate(rows):
            hanging = {start: held for start, held in hanging.items() if held[1] > n}
            line = [cell for cell, _ in hanging.values()]
            self.spend(sum(len(cell.text) + 8 * CELL_BYTES for cell in line))
            column = 0
            for cell in row:
                while column in hanging:
                    column = hanging[column][0].end
                text = " ".join(cell.text.split())
                line.append(_Placed(text, column, column + max(cell.columns, 1), cell.header))
                if cell.rows > 1:
                    hanging[column] = (line[-1], n + cell.rows)
                column = line[-1].end
            placed.append(sorted((cell for cell in line if cell.text), key=lambda cell: cell.start))
        return placed

    def _cells(self, row: list[_Placed], points: list[int], *, repeat: bool) -> tuple[str, ...]:
        cells = [""] * len(points)
        for cell in row:
            first = bisect_left(points, cell.start)
            count = bisect_left(points, cell.end) - first if repeat else 1
            self.spend((count - 1) * len(cell.text))
            cells[first : first + count] = [cell.text] * count
        return tuple(cells)


def _glue(row: list[_Placed]) -> list[_Placed]:
    """Typeset accounts put "$" and ")" in cells of their own, to line the digits up."""
    glued: list[_Placed] = []
    for cell in row:
        if glued and (
            (glued[-1].text in _PREFIXES and _is_amount(cell.text))
            or (cell.text in _SUFFIXES and not cell.header and _is_amount(glued[-1].text))
        ):
            glued[-1] = replace(glued[-1], text=glued[-1].text + cell.text, end=cell.end)
        else:
            glued.append(cell)
    return glued


def _is_amount(text: str) -> bool:
    return is_figure(text) or text in _DASHES


def _column_points(rows: list[list[_Placed]]) -> list[int]:
    """The fewest drawn columns such that every cell with text lies over one of them."""
    points: list[int] = []
    for end, start in sorted({(cell.end, cell.start) for row in rows for cell in row}):
        if not points or points[-1] < start:
            points.append(end - 1)
    return points
