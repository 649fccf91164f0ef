"""A table's cells as text, gathered from the catalog's chunks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self

from rag_cli.blocks import HIDDEN_SHEET, Block
from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import Passage
from rag_cli.store.catalog import Catalog
from rag_cli.store.rows import Document, load_chunk


class Exact(str):
    """A cell as it is computed with, where the file shows it otherwise: "1.4" for "1", or "-40" for a debit's "40"."""

    __slots__ = ("shown",)
    shown: str

    def __new__(cls, value: str, cell: str) -> Self:
        exact = super().__new__(cls, value)
        exact.shown = shown(cell)
        return exact


def shown(cell: str) -> str:
    return cell.shown if isinstance(cell, Exact) else cell


class Row(NamedTuple):
    cells: tuple[str, ...]
    chunk: int
    block: int
    """Its position among the chunk's blocks."""


@dataclass
class Grid:
    header: tuple[str, ...]
    path: Path
    sheet: str = ""
    caption: str = ""
    is_hidden: bool = False
    rows: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.path.stem} {self.sheet}".strip()


def grids_of(catalog: Catalog, document: Document) -> Iterator[Grid]:
    """A table runs on, across chunks and pages, until other text or another header comes."""
    grid: Grid | None = None
    for number, body in catalog.bodies_of(document.id):
        chunk = load_chunk(body)
        for position, block in enumerate(chunk.blocks):
            if grid and (not block.table or block.table.columns != grid.header):
                yield grid
                grid = None
            if block.kind == "row" and block.table:
                if grid is None:
                    sheet, above = (chunk.section[:1], ()) if is_spreadsheet(document.path) else ((), chunk.section)
                    caption = " ".join([*above[-2:], block.table.caption]).strip()
                    grid = Grid(block.table.columns, document.path, "".join(sheet), caption, block.part == HIDDEN_SHEET)
                if block.cells != grid.header:
                    grid.rows.append(Row(_exact_cells(block) if block.exact else block.cells, number, position))
    if grid:
        yield grid


def _exact_cells(row: Block) -> tuple[str, ...]:
    return tuple(Exact(own, cell) if own else cell for cell, own in zip_longest(row.cells, row.exact, fillvalue=""))


def grid_holding(catalog: Catalog, document: Document, row: Block) -> Grid | None:
    header = row.table.columns if row.table else ()
    found = (grid for grid in grids_of(catalog, document) if grid.header == header)
    return next((grid for grid in found if any(row.cells == tuple(map(shown, r.cells)) for r in grid.rows)), None)


def first_row(passage: Passage) -> Block | None:
    return next((block for block in passage.chunk.blocks if block.kind == "row" and block.table), None)
