"""Forms as text: a tick box is "[x]" or "[ ]", and a box with a label and a value is "Label: value".

A form is drawn as a table, and is told from one by its labels: they end in a colon, or are bold beside plain values,
or stand beside values of mixed kinds. Doubt is settled for a table.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rag_cli.blocks import Block
from rag_cli.formats.tables.blocks import is_figure
from rag_cli.text.dates import dates_in
from rag_cli.text.visible import BOX, boxes_in_words

TICKED, UNTICKED = "[x]", "[ ]"

_BOX = re.compile(r"[☐☑☒]\ufe0f?[ \t\xa0]*")
_DINGBATS = {
    "Wingdings": dict(zip(b"\xa8opqr\xfe\xfdx\xfc\xfb", "☐☐☐☐☐☑☒☒✓✗", strict=True)),
    "Wingdings 2": dict(zip(b"\xa3*RQSTPO", "☐☐☑☒☒☒✓✗", strict=True)),
}
_LONGEST_LABEL = 100
_ENDS = (":", "：")
_PAIR = re.compile(r"([^\W\d_][^:：]{0,60})(?:: |：)\S")


def box(ticked: bool) -> str:
    """A tick box, for `with_boxes` to write out once its paragraph is whole."""
    return "☒" if ticked else "☐"


def with_boxes(text: str) -> str:
    """The text with each box written the one way, and a space after it."""
    return _BOX.sub(lambda found: f"{UNTICKED if found[0][0] == '☐' else TICKED} ", text)


def with_cells_in_words(blocks: list[Block]) -> list[Block]:
    """A row's cells go to the models as they are, so their boxes are put in words here. Its text keeps the signs."""
    return [
        replace(block, cells=tuple(map(boxes_in_words, block.cells)))
        if block.cells and BOX.search(block.text)
        else block
        for block in blocks
    ]


def dingbats(text: str, font: str | None) -> str:
    """Text in a font that draws boxes and ticks for letters, with or without 0xF000 added to their codes."""
    signs = _DINGBATS.get(font or "")
    return "".join(signs.get(ord(sign) % 0xF000, sign) for sign in text) if signs else text


def bullet_box(bullet: str, font: str | None = None) -> str:
    """The box that a checklist has for its bullet, or nothing. Office's own square bullet, "q", is only a bullet."""
    sign = "" if bullet in ("q", "\uf071") else dingbats(bullet, font)
    return sign if _BOX.fullmatch(sign) else ""


class Entry(NamedTuple):
    """A cell with text in it."""

    text: str
    column: int
    bold: bool = False


@dataclass
class _Pair:
    column: int
    label: str
    value: str = ""
    value_column: int | None = None

    @property
    def text(self) -> str:
        colon = ":" if self.label and not self.label.endswith((*_ENDS, "?")) else ""
        return f"{self.label}{colon} {self.value}".strip()


def pairs(cells: Sequence[Sequence[Entry]], *, headed: bool = False) -> list[Block]:
    """A block for each label and its value, or nothing if the rows are a table of data.

    `headed` says that the first row is set as a header, which only a colon after its label overrules.
    """
    rows = [[one._replace(text=" ".join(one.text.split())) for one in row if one.text.strip()] for row in cells]
    rows = [row for row in rows if row]
    full = [row for row in rows if len(row) > 1]
    is_schedule = len(full) > 3 and all(len(row) == 2 and is_figure(row[1].text) for row in full)
    if not full or is_schedule:
        return []
    if (edge := _second_copy(full)) is not None:
        sides = [[[one for one in row if (one.column >= edge) == right] for row in rows] for right in (False, True)]
        return [Block(pair.text) for side in sides for pair in _joined([list(_row(row, set())) for row in side])]
    ways = () if headed or all(one.bold for one in full[0]) else (_colon_columns, _bold_columns, _plain_columns)
    for labels in (set(), *(way(full) for way in ways)):
        found = [list(_row(row, labels)) for row in rows]
        if _is_form(found):
            return [Block(pair.text) for pair in _joined(found)]
    return []


def _is_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and any(map(str.isalpha, text))


def _label(text: str) -> str:
    """The label that a cell is, or opens with, by its colon."""
    if text.endswith(_ENDS):
        return text[:-1] if _is_label(text) else ""
    return found[1] if (found := _PAIR.match(text)) else ""


def _second_copy(rows: list[list[Entry]]) -> int | None:
    """The column at which the same labels start again, as in the signatures of two parties side by side."""
    edges = [
        copies[0].column
        for first, *rest in rows[1:]
        if (label := _label(first.text)) and len(copies := [one for one in rest if _label(one.text) == label]) == 1
    ]
    return min(edges) if 4 * len(edges) >= len(rows) else None


def _colon_columns(rows: list[list[Entry]]) -> set[int]:
    """The columns in which most cells end in a colon."""
    counts = Counter(one.column for row in rows for one in row if one.text.endswith(_ENDS))
    return {column for column, count in counts.items() if 2 * count > len(rows)}


def _bold_columns(rows: list[list[Entry]]) -> set[int]:
    """The columns that are bold throughout, if no others are."""
    bold = {one.column for row in rows for one in row if one.bold}
    return set() if any(one.column in bold and not one.bold for row in rows for one in row) else bold


def _plain_columns(rows: list[list[Entry]]) -> set[int]:
    """Every other column, if those between mix words, figures and dates, as no column of data does."""
    columns = sorted({one.column for row in rows for one in row})
    if len(columns) not in (2, 4) or len(rows) < 3:
        return set()
    for column in columns[1::2]:
        kinds = [_kind(one.text) for row in rows[1:] for one in row if one.column == column]
        if not 0 < max(kinds.count("figure"), kinds.count("date")) < 0.6 * len(kinds):
            return set()
    return set(columns[::2])


def _kind(text: str) -> str:
    if len(text) < 40 and any(2 * (end - start) > len(text) for (start, end), _ in dates_in(text)):
        return "date"
    return "figure" if is_figure(text) else "words"


def _row(row: list[Entry], labels: set[int]) -> Iterator[_Pair]:
    """A row's pairs. What is neither a label nor the value after one is a pair without a label."""
    waiting = None
    for text, column, _ in row:
        is_label = _is_label(text) and (text.endswith(_ENDS) or (column in labels and len(row) > 1))
        if waiting and not is_label:
            waiting.value, waiting.value_column, waiting = text, column, None
        elif is_label:
            yield (waiting := _Pair(column, text))
        elif label := _label(text):
            yield _Pair(column, text[: len(label) + 1], text[len(label) + 1 :].strip(), column)
        else:
            yield _Pair(column, "", text)


def _is_form(rows: list[list[_Pair]]) -> bool:
    """Whether most rows have labels, and no cell is left over but a title or the rest of a value."""
    values: set[int | None] = set()
    labelled = titles = 0
    for row in rows:
        if all(pair.label for pair in row):
            labelled += 1
            values |= {pair.value_column for pair in row if pair.value}
        elif any(pair.label or pair.column not in values for pair in row):
            titles += 1
            if len(row) > 1:
                return False
    return bool(values) and labelled > titles


def _joined(rows: list[list[_Pair]]) -> list[_Pair]:
    """The pairs in order, with each value that runs on under itself made whole."""
    found: list[_Pair] = []
    above: dict[int | None, _Pair] = {}
    for row in rows:
        for pair in row:
            if not pair.label and pair.column in above:
                above[pair.column].value += f" {pair.value}"
                continue
            found.append(pair)
            above = {column: one for column, one in above.items() if one.column != pair.column}
            if pair.label and pair.value_column != pair.column:
                above[pair.value_column] = pair
    return found
