"""A page's phrases as blocks, with what must be remembered from one page to the next."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from rag_cli.blocks import Block, Table
from rag_cli.formats.forms import Entry, pairs
from rag_cli.formats.pdf.columns import flows
from rag_cli.formats.pdf.geometry import (
    RIGHT_TO_LEFT,
    Line,
    Phrase,
    Rule,
    is_right_to_left,
    lines_of,
    mirrored,
)
from rag_cli.formats.pdf.grid import Column, find_columns, find_rows, nearest
from rag_cli.formats.pdf.header import column_names
from rag_cli.formats.pdf.line_numbers import LineNumbers
from rag_cli.formats.pdf.margins import Extent, Margins
from rag_cli.formats.pdf.prose import prose_blocks
from rag_cli.formats.pdf.regions import Region, is_unit, regions
from rag_cli.formats.pdf.spelling import mend_words, plain
from rag_cli.formats.source import Reading

_SENTENCE_END = re.compile(r"(?<=[a-z\d)]{2}\.)[”\"]? (?=[A-Z])")
_MAX_TITLE = 300
_MAX_FORM_COLUMNS = 6
_MAX_COLUMNS = 100
"""Wider than this, it is a map or a drawing with labels."""


@dataclass(frozen=True, slots=True)
class _LastTable:
    table: Table
    columns: list[Column]
    page: int
    end: int
    """The number of blocks in the document once its last row was in."""


class Layout:
    """Collects a document, a page at a time."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._margins = Margins()
        self._line_numbers = LineNumbers()
        self._pictures: dict[int, list[Block]] = {}
        self._sizes: Counter[float] = Counter()
        self._aside = ""
        self._last: _LastTable | None = None

    def add_page(
        self,
        page: int,
        phrases: list[Phrase],
        rules: Callable[[], list[Rule]] = list,
        extent: Extent | None = None,
    ) -> None:
        """`rules` is called only where a table's header is in doubt."""
        phrases = self._line_numbers.strip(phrases)
        for phrase in phrases:
            self._sizes[round(phrase.size, 1)] += len(phrase.text)
        text = "".join([phrase.text for phrase in phrases])
        if RIGHT_TO_LEFT.search(text) and is_right_to_left(text):
            phrases, rules = mirrored(phrases), list
        for flow in flows(self._margins.strip(phrases, page, extent)):
            self._add_flow(page, lines_of(flow), rules)

    def add_aside(self, page: int, phrases: list[Phrase]) -> None:
        """Add text that runs across the page's main direction: a stamp, an axis, a sideways table."""
        text = " ".join([phrase.text for phrase in phrases])
        repeated, self._aside = text == self._aside and len(phrases) < 3, text
        for flow in () if repeated else flows(phrases):
            self._add_flow(page, lines_of(flow), list)

    def add_picture(self, page: int, blocks: list[Block], above: list[Phrase]) -> None:
        """Add a picture's text to the last page, after the nearest of the phrases above it."""
        own = range(bisect_left(self.blocks, page, key=lambda block: block.page or 0), len(self.blocks))
        above = sorted(above, key=lambda phrase: -phrase.y)
        place = next((n + 1 for one in above for n in own if one.text[:40] in self.blocks[n].text), own.start)
        self._pictures.setdefault(place, []).extend(replace(block, page=page) for block in blocks)

    def reading(self) -> Reading:
        blocks = mend_words(self.blocks)
        for place in sorted(self._pictures, reverse=True):
            blocks[place:place] = self._pictures[place]
        largest = [block for block in blocks if block.page == 1 and block.level == 1]
        return Reading(blocks, largest[0].text if len(largest) == 1 and largest[0] in blocks[:5] else "")

    def _add_flow(self, page: int, lines: list[Line], rules: Callable[[], list[Rule]]) -> None:
        if not lines:
            return
        ends = sorted(line.right for line in lines)
        margin, body_size = ends[len(ends) * 9 // 10], self._body_size(lines)
        done = 0
        for region in self._with_leftover(regions(lines), lines, page):
            header, body = lines[region.start : region.body], lines[region.body : region.end]
            columns = find_columns(header, body)
            if 2 <= len(columns) <= _MAX_COLUMNS:
                self.blocks += prose_blocks(lines[done : region.start], page, body_size=body_size, margin=margin)
                self._add_table(page, header, body, columns, rules)
                done = region.end
        self.blocks += prose_blocks(lines[done:], page, body_size=body_size, margin=margin)

    def _with_leftover(self, found: list[Region], lines: list[Line], page: int) -> list[Region]:
        """Add the one row that a table may have left for this page, which alone looks like no table."""
        last, line = self._last, lines[0]
        if not last or last.page != page - 1 or len(line.cells) < 2 or (found and found[0].start == 0):
            return found
        whole = last.end == len(self.blocks) and len(line.cells) == len(last.columns)
        return [Region(0, 0, 1), *found] if whole and self._continues(last, page, find_columns([], [line])) else found

    def _body_size(self, lines: list[Line]) -> float:
        """The commonest size so far, or that of the full lines here if larger: it errs to few headings."""
        full = sorted(line.size for line in lines if len(line.text) > 60 and len(line.cells) == 1)
        usual = max(self._sizes, key=self._sizes.__getitem__, default=lines[0].size)
        return max(usual, full[len(full) // 2]) if len(full) >= 3 else usual

    def _add_table(
        self,
        page: int,
        header: list[Line],
        body: list[Line],
        columns: list[Column],
        rules: Callable[[], list[Rule]],
    ) -> None:
        last = self._last
        continues = last is not None and not header and self._continues(last, page, columns)
        if form := _form([*header, *body], headed=continues):
            self.blocks += [replace(block, page=page) for block in form]
            return
        if last and continues:
            table, columns = last.table, _widened(last.columns, columns)
        else:
            names, remarks = column_names(header, columns, rules)
            title = self._title(page)
            if last and not title and last.end == len(self.blocks) and last.page >= page - 1:
                same = last.page == page or last.table.columns == tuple(names)
                title = last.table.caption if same else ""
            caption = " ".join(filter(None, [title, *(text for text in remarks if text not in title)]))
            table = Table(tuple(names) if any(names) else (), caption)
            if header:
                text = " | ".join(filter(None, [*remarks, *names]))
                self.blocks.append(Block(text, "header", page=page, cells=tuple(names), table=table))
        for cells in find_rows(body, columns):
            text = " | ".join(filter(None, cells))
            self.blocks.append(Block(text, "row", page=page, cells=tuple(cells), table=table))
        self._last = _LastTable(table, columns, page, len(self.blocks))

    def _continues(self, last: _LastTable, page: int, columns: list[Column]) -> bool:
        """Whether rows without a header stand in the columns of the table that has just broken off."""
        between = self.blocks[last.end :]
        if page - last.page > 1 or len(between) > 3 or any(len(block.text) > 100 for block in between):
            return False
        if any(_starts_afresh(block, last, page) for block in between):
            return False
        homes = [nearest(last.columns, column) for column in columns]
        aligned = all(last.columns[n].overlap(column) > 0 for n, column in zip(homes, columns, strict=True))
        return aligned and len(set(homes)) == len(homes) and len(homes) >= min(4, 0.7 * len(last.columns))

    def _title(self, page: int) -> str:
        """The short lines just above a table, or the sentence that introduces it."""
        parts: list[str] = []
        for block in reversed(self.blocks[-4:]):
            text = plain(block.text)
            leads_in = block.page == page - 1 and (text[-1:] == ":" or block.kind == "heading" or is_unit(text))
            if block.table or not (block.page == page or leads_in):
                break
            sentence = text if block.kind == "heading" else _SENTENCE_END.split(text)[-1]
            unrelated = text[-1] == "." and not all(map(is_unit, parts))
            if unrelated or len(sentence) + sum(map(len, parts)) > _MAX_TITLE:
                break
            parts.insert(0, sentence)
            if sentence != text or (block.kind == "heading" and len(parts) > 1 and parts[-1][-1] in ".:"):
                break
        return " ".join(parts)


def _form(lines: list[Line], *, headed: bool) -> list[Block]:
    """The lines as labels and values, if they are those of a form."""
    if max(len(line.cells) for line in lines) > _MAX_FORM_COLUMNS:
        return []
    bold = tuple(cell.text for line in lines for cell in line.cells if cell.bold)
    rows = find_rows(lines, find_columns([], lines))
    return pairs([[Entry(text, n, text.startswith(bold)) for n, text in enumerate(row)] for row in rows], headed=headed)


def _starts_afresh(block: Block, last: _LastTable, page: int) -> bool:
    """Whether text between two sets of rows introduces a new table. No header is better than a wrong one."""
    if block.text in last.table.caption or "continued" in block.text.lower():
        return False
    if block.kind == "heading":
        return block.level < 4 or page > last.page or len(last.columns) < 3
    return block.page == page and block.text[-1] in ".:"


def _widened(known: list[Column], found: list[Column]) -> list[Column]:
    """An earlier page's columns, as wide as this page's cells make them."""
    columns = list(known)
    for column in found:
        n = nearest(known, column)
        columns[n] = replace(column, lines=set())
    return columns
