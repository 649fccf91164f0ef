"""What the spreadsheet library does not tell: how cells are shown, comments, and a sheet's size before loading.

The library lays each sheet out as a full rectangle, so two far-apart cells could exhaust the memory.
This module reads ODS and XLS, and `excel_layout` reads XLSX.
"""

import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any
from xml.etree.ElementTree import Element

from rag_cli.errors import UnreadableError
from rag_cli.formats.archive import Archive, integer
from rag_cli.formats.office.opendocument import Story
from rag_cli.formats.source import LOCKED, SecretError, check_size
from rag_cli.text.marks import Shift, settled, shifted

MAX_CELLS = 16_000_000
"""The most places, empty or not, from a sheet's first cell to its last."""
_LONG_GAP = 50

Place = tuple[int, int]
"""A row and a column, counted from 0."""
_XLS_SHIFTS: dict[int, Shift] = {1: "raised", 2: "lowered"}


@dataclass
class Layout:
    formats: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """Number formats, by row and column."""
    shown: dict[Place, str] = field(default_factory=dict)
    """What cells show in place of their values: nothing if struck, an error, text with a power in it."""
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    links: list[tuple[Place, Place, str]] = field(default_factory=list)
    """The corners of each link, and its address."""
    closed_up: tuple[list[int], list[int]] | None = None
    """Where the library is given the sheet without its long gaps, the true number of each row and column."""
    comments: list[tuple[int, str]] = field(default_factory=list)
    """The row's number as shown, and the comment under its cell's name."""
    uncalculated: int = 0
    """How many formulas have no value, and are shown as they are written."""


class Extent:
    """Refuses a sheet that is too large to lay out, and names the cells that make it so."""

    def __init__(self) -> None:
        self._lowest = self._rightmost = (0, 0)

    def add(self, place: Place) -> None:
        if place[0] > self._lowest[0]:
            self._lowest = place
        if place[1] > self._rightmost[1]:
            self._rightmost = place

    @property
    def size(self) -> int:
        return (self._lowest[0] + 1) * (self._rightmost[1] + 1)

    def check(self) -> None:
        if self.size > MAX_CELLS:
            names = " and ".join(dict.fromkeys(cell_name(*place) for place in (self._lowest, self._rightmost)))
            reason = f"has a sheet that spans over {MAX_CELLS:,} cells, out to {names}."
            raise UnreadableError(f"{reason} Delete any stray cell, or split the sheet, to index it.")


def without_gaps(used: Iterable[int]) -> list[int]:
    """The rows or columns from the first to the last that is used, with only one left of each long empty run."""
    kept: list[int] = []
    for before, number in pairwise([-1, *sorted(set(used))]):
        kept += range(before + 1, number + 1) if number - before <= _LONG_GAP else (before + 1, number)
    return kept


def ods_layouts(archive: Archive) -> dict[str, Layout]:
    """Each sheet's layout by its name. These files keep the text that each cell showed."""
    story = Story(archive)
    return {sheet.get("name", ""): _ods(sheet, story) for sheet in story.content.iterfind("body/spreadsheet/table")}


def _ods(sheet: Element, story: Story) -> Layout:
    layout, extent = Layout(), Extent()
    top = size = 0
    for row in sheet.iter("table-row"):
        rows = range(top, top + integer(row.get("number-rows-repeated"), 1))
        left = 0
        for cell in row:
            columns = range(left, left + integer(cell.get("number-columns-repeated"), 1))
            if len(cell) or "value-type" in cell.attrib or "formula" in cell.attrib:
                extent.add((rows.stop - 1, columns.stop - 1))
                size += len(rows) * len(columns) * (sum(map(len, cell.itertext())) + 8)
                extent.check()
                check_size(size)
                _ods_cell(cell, rows, columns, story, layout)
            left = columns.stop
        top = rows.stop
    return layout


def _ods_cell(cell: Element, rows: range, columns: range, story: Story, layout: Layout) -> None:
    kind, paragraphs = cell.get("value-type"), cell.findall("p")
    shift = story.styles.shift(cell)
    text = " ".join(" ".join(story.text(paragraph, shift) for paragraph in paragraphs).split())
    if not kind and not paragraphs and "formula" in cell.attrib:
        layout.uncalculated += 1
        text = "=" + cell.attrib["formula"].partition("=")[2]
    for place in product(rows, columns):
        if shift is None or ((text or paragraphs) and kind not in ("date", "time", "boolean") and text != "###"):
            layout.shown[place] = text
        elif kind == "percentage":
            layout.formats[place[0]][place[1]] = "General%"
    height, width = (integer(cell.get(f"number-{name}-spanned"), 1) for name in ("rows", "columns"))
    if height * width > 1:
        layout.merged.append(((rows.start, columns.start), (rows.start + height - 1, columns.start + width - 1)))
    for note in cell.findall("annotation"):
        said = " ".join(map(story.text, note.findall("p")))
        layout.comments.append((rows.start + 1, f"{cell_name(rows.start, columns.start)}: {said}"))


def xls_layouts(data: bytes) -> dict[str, Layout]:
    """Each sheet's layout by its name, or none where only the main library can open the file."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
        return {sheet.name: _xls(sheet, book) for sheet in book.sheets()}
    except UnreadableError:
        raise
    except Exception as error:  # noqa: BLE001 - it meets damage with errors of every type
        if str(error) == "Workbook is encrypted":  # The main library takes that for damage.
            raise SecretError(LOCKED) from None
        return {}


def _xls(sheet: Any, book: Any) -> Layout:
    from xlrd import XL_CELL_BLANK, XL_CELL_EMPTY, XL_CELL_ERROR, XL_CELL_NUMBER, error_text_from_code

    layout, extent = Layout(), Extent()
    for row, cells in enumerate(sheet.get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype in (XL_CELL_EMPTY, XL_CELL_BLANK):
                continue
            extent.add((row, column))
            style = book.xf_list[cell.xf_index]
            if runs := sheet.rich_text_runlist_map.get((row, column)):
                edges = pairwise([(0, style.font_index), *runs, (len(cell.value), 0)])
                pieces = ((cell.value[start:end], book.font_list[font]) for (start, font), (end, _) in edges)
                kept = (
                    shifted(text, _XLS_SHIFTS.get(font.escapement, "")) for text, font in pieces if not font.struck_out
                )
                layout.shown[row, column] = settled("".join(kept))
            elif book.font_list[style.font_index].struck_out:
                layout.shown[row, column] = ""
            elif cell.ctype == XL_CELL_ERROR:
                layout.shown[row, column] = error_text_from_code[cell.value]
            elif cell.ctype == XL_CELL_NUMBER and style.format_key:
                layout.formats[row][column] = book.format_map[style.format_key].format_str or ""
    extent.check()
    for link in sheet.hyperlink_list:
        if isinstance(address := link.url_or_path, str) and link.type != "workbook":
            address += f"#{link.textmark}" if link.textmark else ""
            layout.links.append(((link.frowx, link.fcolx), (link.lrowx, link.lcolx), address))
    layout.comments = [
        (row + 1, f"{cell_name(row, n)}: {note.text}") for (row, n), note in sorted(sheet.cell_note_map.items())
    ]
    return layout


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"
