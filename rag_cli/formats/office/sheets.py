"""Spreadsheets (XLSX, XLS, ODS): a section a sheet, with each cell as the sheet shows it."""

import io
import re
from dataclasses import replace
from itertools import product
from xml.etree.ElementTree import Element

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rag_cli.blocks import HIDDEN_SHEET, Block
from rag_cli.errors import UnreadableError
from rag_cli.formats import html, unknown
from rag_cli.formats.archive import Archive, damaged, integer, is_locked_office, parse_xml
from rag_cli.formats.office.cell_text import cell_text, exact_text
from rag_cli.formats.office.excel_layout import excel_layouts
from rag_cli.formats.office.metadata import described
from rag_cli.formats.office.sheet_layout import Layout, Place, check_cells, ods_layouts, xls_layouts
from rag_cli.formats.source import HEAD_BYTES, LOCKED, Reading, SecretError, Source, is_binary
from rag_cli.formats.tables import delimited
from rag_cli.formats.tables.blocks import is_figure, is_year, row_text
from rag_cli.formats.tables.grid import CELL_BYTES, Cell, Grids
from rag_cli.formats.tables.regions import region_blocks


def read(source: Source) -> Reading:
    if is_locked_office(source.data):
        raise SecretError(LOCKED)
    if source.data.startswith(unknown.OLE_SIGNATURE):
        return _workbook(source, xls_layouts(source.data))
    if not source.data.startswith(b"PK\3\4") and not is_binary(source.data[:HEAD_BYTES]):
        return _export(source)
    archive = Archive(source.data)
    layouts = ods_layouts(archive) if "content.xml" in archive else excel_layouts(archive)
    return described(_workbook(source, layouts), archive)


def _export(source: Source) -> Reading:
    """Banks and shops give a spreadsheet's name to HTML, XML or separated values, since Excel opens those too."""
    if unknown.sniff(source.data) == "mail.message":
        return unknown.read(source)  # A web page in one file.
    text = source.text().lstrip()
    if not text.startswith("<"):
        return delimited.read(source)
    if not re.search(r"<(?:\w+:)?Workbook\b", text[:HEAD_BYTES]):
        return html.read(source)
    blocks, grids = [], Grids()
    for sheet in parse_xml(text, "it").iter("Worksheet"):
        rows = grids.blocks(list(map(_xml_row, sheet.iter("Row"))), expect_header=True)
        blocks += [Block(sheet.get("Name", ""), "heading", 1), *rows] if rows else []
    return Reading(blocks)


def _xml_row(row: Element) -> list[Cell]:
    """A row of Excel 2003's XML, where a cell that follows empty ones says which column it is in."""
    cells, column = [], 1
    for cell in row.findall("Cell"):
        skipped = max(integer(cell.get("Index")) - column, 0)
        text = "".join(piece for data in cell.findall("Data") for piece in data.itertext())
        cells += [Cell("", skipped)] if skipped else []
        cells.append(Cell(text.removesuffix("T00:00:00.000"), 1 + integer(cell.get("MergeAcross"))))
        column += skipped + cells[-1].columns
    return cells


def _workbook(source: Source, layouts: dict[str, Layout]) -> Reading:
    budget = Grids()
    blocks = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        for index, about in enumerate(book.sheets_metadata):
            source.beat()
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            layout = layouts.get(about.name, Layout())
            found = region_blocks(_rows(book.get_sheet_by_index(index), layout, budget))
            found += [Block(text, row=row, part="Comments") for row, text in layout.comments]
            if about.visible != SheetVisibleEnum.Visible:
                found = [replace(block, part=", ".join(filter(None, [HIDDEN_SHEET, block.part]))) for block in found]
            blocks += [Block(about.name, "heading", 1), *found] if found else []
    except BaseException as error:
        # The library is written in Rust, whose panic is no ordinary exception.
        if not isinstance(error, CalamineError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise (SecretError(LOCKED) if isinstance(error, PasswordError) else damaged(error)) from None
    count = sum(layout.uncalculated for layout in layouts.values())
    reason = (
        f"has formulas that were never calculated ({count:,}). Save it in a spreadsheet program to index their values."
    )
    return Reading(blocks, gap=UnreadableError(reason) if count else None)


def _rows(sheet: CalamineSheet, layout: Layout, budget: Grids) -> list[Block]:
    grid, exact = _grid(sheet, layout, budget)
    spans = _unmerge(grid, sheet.merged_cell_ranges or layout.merged, budget)
    exact |= {
        (row, column): "-" for (row, column), right in spans.items() if not right and _is_amount(grid[row][column])
    }
    rows: list[Block] = []
    for n, cells in enumerate(grid):
        filled = [(cell, spans.get((n, column))) for column, cell in enumerate(cells) if cell]
        # Empty rows matter once, as a gap; the lower rows of a tall merged title say nothing new.
        if any(span is None for _, span in filled) if filled else rows and rows[-1].text:
            text = row_text(cell for cell, span in filled if not span)
            own = tuple(exact.get((n, column), "") for column in range(len(cells))) if exact else ()
            rows.append(Block(text, row=n + 1, cells=tuple(cells), exact=own if any(own) else ()))
    return rows


def _grid(sheet: CalamineSheet, layout: Layout, budget: Grids) -> tuple[list[list[str]], dict[Place, str]]:
    """What every place shows from A1 on, and the values that differ from that."""
    corners = [*layout.shown, sheet.end or (0, 0)]
    height, width = (max(corner[side] for corner in corners) + 1 for side in (0, 1))
    check_cells(height * width)
    grid = [[""] * width for _ in range(height)]
    (top, left), stored = sheet.start or (0, 0), sheet.to_python()
    for row, values in enumerate(stored, top):
        codes = layout.formats.get(row, {})
        cells = ["" if value == "" else cell_text(value, codes.get(n, "")) for n, value in enumerate(values, left)]
        budget.spend(sum(map(len, cells)))
        grid[row][left : left + len(cells)] = cells
    for (row, column), text in layout.shown.items():
        grid[row][column] = cell_text(text)
    return grid, {
        (row, column): text
        for row, values in enumerate(stored, top)
        for column, value in enumerate(values, left)
        if value != "" and (text := exact_text(value, grid[row][column]))
    }


def _is_amount(text: str) -> bool:
    return is_figure(text) and not is_year(text)


def _unmerge(grid: list[list[str]], ranges: list[tuple[Place, Place]], budget: Grids) -> dict[Place, int]:
    """Write a merged cell in every row that it covers, and return each copy's distance to the right.

    A label is written in every column too. An amount is not, or a row would seem to hold it several times.
    """
    spans = {}
    for (top, left), (bottom, right) in ranges:
        if top >= len(grid) or left >= len(grid[0]) or not (text := grid[top][left]):
            continue
        rows = range(top, min(bottom + 1, len(grid)))
        columns = range(left, left + 1 if _is_amount(text) else min(right + 1, len(grid[0])))
        budget.spend(len(rows) * len(columns) * (len(text) + CELL_BYTES))
        for row, column in product(rows, columns):
            grid[row][column] = text
            spans[row, column] = column - left
        spans.pop((top, left), None)
    return spans
