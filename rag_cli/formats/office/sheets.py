"""Spreadsheets (XLSX, XLS, ODS): a section a sheet, with each cell as the sheet shows it."""

import io
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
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
from rag_cli.formats.office.excel_layout import excel_layouts, with_parts
from rag_cli.formats.office.metadata import described
from rag_cli.formats.office.sheet_layout import Extent, Layout, Place, ods_layouts, without_gaps, xls_layouts
from rag_cli.formats.source import HEAD_BYTES, LOCKED, Reading, SecretError, Source, is_binary
from rag_cli.formats.tables import delimited
from rag_cli.formats.tables.blocks import is_figure, is_year, row_text
from rag_cli.formats.tables.grid import CELL_BYTES, Cell, Grids
from rag_cli.formats.tables.regions import region_blocks
from rag_cli.text.links import with_address
from rag_cli.text.numbers import read_number


def read(source: Source) -> Reading:
    if is_locked_office(source.data):
        raise SecretError(LOCKED)
    if source.data.startswith(unknown.OLE_SIGNATURE):
        return _workbook(source, xls_layouts(source.data))
    if not source.data.startswith(b"PK\3\4") and not is_binary(source.data[:HEAD_BYTES]):
        return _export(source)
    archive = Archive(source.data)
    layouts, parts = (ods_layouts(archive), {}) if "content.xml" in archive else excel_layouts(archive)
    source = replace(source, data=with_parts(source.data, parts)) if parts else source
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
    shown, stored = _cells(sheet, layout, budget)
    numbers, columns = without_gaps(shown), without_gaps(column for row in shown.values() for column in row)
    budget.spend(len(numbers) * len(columns))
    grid = [[row.get(column, "") for column in columns] for row in (shown.pop(number, {}) for number in numbers)]
    exact = {(bisect_left(numbers, row), bisect_left(columns, column)): text for (row, column), text in stored.items()}

    def within(first: Place, last: Place) -> tuple[range, range]:
        down = range(bisect_left(numbers, first[0]), bisect_right(numbers, last[0]))
        return down, range(bisect_left(columns, first[1]), bisect_right(columns, last[1]))

    for first, last, address in layout.links:
        for row, column in product(*within(first, last)):
            budget.spend(len(address) + CELL_BYTES)
            if not read_number(grid[row][column]):  # "12.5 kg" stays a figure.
                grid[row][column] = with_address(grid[row][column], address)
    spans = _unmerge(grid, [within(*corners) for corners in sheet.merged_cell_ranges or layout.merged], budget)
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
            rows.append(Block(text, row=numbers[n] + 1, cells=tuple(cells), exact=own if any(own) else ()))
    return rows


def _cells(sheet: CalamineSheet, layout: Layout, budget: Grids) -> tuple[dict[int, dict[int, str]], dict[Place, str]]:
    """What the filled cells show, by row and column, and the values that differ from that."""
    shown, exact, extent = defaultdict[int, dict[int, str]](dict), {}, Extent()
    (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (0, 0)
    extent.add((bottom, right))
    extent.check()
    rows, columns = layout.closed_up or (range(bottom + 1), range(right + 1))
    for (row, column), text in layout.shown.items():
        shown[row][column] = cell_text(text)
    # The library gives rows from the top, and columns from the first that is used.
    for row, values in zip(rows, sheet.iter_rows() if sheet.start else (), strict=False):
        if values.count("") == len(values):
            continue
        own, codes = shown[row], layout.formats.get(row, {})
        for column, value in zip(columns[left:], values, strict=False):
            if value != "":
                if column not in own:
                    own[column] = cell_text(value, codes.get(column, ""))
                if text := exact_text(value, own[column]):
                    exact[row, column] = text
        budget.spend(sum(map(len, own.values())))
    return shown, exact


def _is_amount(text: str) -> bool:
    return is_figure(text) and not is_year(text)


def _unmerge(grid: list[list[str]], ranges: list[tuple[range, range]], budget: Grids) -> dict[Place, int]:
    """Write a merged cell in every row that it covers, and return each copy's distance to the right.

    A label is written in every column too. An amount is not, or a row would seem to hold it several times.
    """
    spans = {}
    for rows, across in ranges:
        top, left = rows.start, across.start
        if not (rows and across and (text := grid[top][left])):
            continue
        columns = across[:1] if _is_amount(text) else across
        budget.spend(len(rows) * len(columns) * (len(text) + CELL_BYTES))
        for row, column in product(rows, columns):
            grid[row][column] = text
            spans[row, column] = column - left
        spans.pop((top, left), None)
    return spans
