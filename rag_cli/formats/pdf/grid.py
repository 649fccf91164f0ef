"""A table's columns, found from where its cells stand, and its rows, with wrapped lines joined."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from rag_cli.formats.pdf.geometry import Line, Phrase
from rag_cli.formats.pdf.regions import is_figure
from rag_cli.text.numbers import CURRENCY

_LOOSE_SIGN = re.compile(rf"(?<=[{CURRENCY}(]) (?=[\d(—–])|(?<=[\d)—]) (?=[%)])")


@dataclass(slots=True)
class Column:
    left: float
    right: float
    lines: set[int] = field(default_factory=set)
    """The lines that have a cell here; the header is -1."""

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def overlap(self, other: "Phrase | Column") -> float:
        """The width shared with the other, or minus the distance to it."""
        return min(self.right, other.right) - max(self.left, other.left)


def nearest(columns: list[Column], cell: Phrase | Column) -> int:
    return max(range(len(columns)), key=lambda n: columns[n].overlap(cell))


def find_columns(header: list[Line], body: list[Line]) -> list[Column]:
    """The fullest rows set the columns, so that a cell which spans several cannot run them together."""
    columns: list[Column] = []
    for number, line in sorted(enumerate(body), key=lambda item: -len(item[1].cells)):
        for cell in line.cells:
            touched = [column for column in columns if column.left < cell.right and cell.left < column.right]
            if not touched and (len(line.cells) > 1 or not columns or cell.right < min(c.left for c in columns)):
                columns.append(Column(cell.left, cell.right, {number}))
            elif len(touched) == 1 and len(line.cells) > 1:
                touched[0].left = min(touched[0].left, cell.left)
                touched[0].right = max(touched[0].right, cell.right)
                touched[0].lines.add(number)
            elif len(line.cells) > 1 and _are_stray_words(touched, cell):
                columns = [column for column in columns if all(column is not other for other in touched)]
                left, right = min(c.left for c in touched), max(c.right for c in touched)
                columns.append(Column(min(left, cell.left), max(right, cell.right), {number, *touched[0].lines}))
    lowest = max(reversed(header), key=lambda line: len(line.cells), default=None)
    for cell in lowest.cells if lowest else ():
        column = columns[nearest(columns, cell)]
        if column.overlap(cell) > 0:
            column.lines.add(-1)
        else:
            columns.append(Column(cell.left, cell.right, {-1}))
    return _merged(sorted(columns, key=lambda column: column.left), body[0].size)


def _are_stray_words(columns: list[Column], cell: Phrase) -> bool:
    """Whether the columns under this cell are only the words of one justified line."""
    alone = all(len(column.lines) == 1 and column.lines == columns[0].lines for column in columns)
    return alone and len(columns) > 2 and len(cell.words) >= len(columns)


def _merged(columns: list[Column], size: float) -> list[Column]:
    """Join neighbours that no line uses both of: a centred dash or header beside figures set flush right."""
    while True:
        choices = [
            (second.left - first.right, n)
            for n, (first, second) in enumerate(pairwise(columns))
            if not first.lines & second.lines
            and (second.left - first.right < 2 * size or ({-1} in (first.lines, second.lines) and n > 0))
        ]
        if not choices:
            return columns
        n = min(choices)[1]
        first, second = columns[n : n + 2]
        columns[n : n + 2] = [Column(first.left, second.right, first.lines | second.lines)]


def split_at_columns(cell: Phrase, columns: list[Column]) -> list[Phrase]:
    """Cut a phrase where cells stand so close that they were taken for one."""
    if len(cell.words) == 1 or sum(column.overlap(cell) > 0 for column in columns) < 2:
        return [cell]
    gaps = [second.left - first.right for first, second in pairwise(cell.words)]
    parts = [[cell.words[0]]]
    for gap, word in zip(gaps, cell.words[1:], strict=True):
        flush = any(abs(word.left - column.left) < 0.03 * cell.size for column in columns)
        inside = any(column.left < word.left - gap and word.left < column.right for column in columns)
        wide = gap > 0.34 * cell.size and (len(gaps) == 1 or gap > 1.25 * min(gaps) or min(gaps) > 0.4 * cell.size)
        if not inside and (wide or (flush and gap > 1.1 * min(gaps))):
            parts.append([])
        parts[-1].append(word)
    return [cell.part(words) for words in parts]


def join_lines(first: str, second: str) -> str:
    if first.endswith("-") and first[-2:-1].isalnum():
        return first + second
    return f"{first} {second}".strip()


def find_rows(body: list[Line], columns: list[Column]) -> list[list[str]]:
    """The text of each row's cells. Two figures never end up in one cell by the joining of lines."""
    placed = [_place(line, columns) for line in body]
    pitch = _pitch(body, placed)
    rows = [placed[0]]
    for n in range(1, len(body)):
        row, cells, line, before = rows[-1], placed[n], body[n], body[n - 1]
        step = line.y - before.y
        clash = any(a and is_figure(b) and is_figure(a) for a, b in zip(row[1:], cells[1:], strict=True))
        if clash or step > 1.7 * line.size or (row[0].endswith(":") and cells[0]):
            wraps = False
        elif cells[0].endswith(":") and not row[0] and any(row[1:2]):
            wraps = step < 1.4 * line.size  # A label centred beside a value of several lines.
        elif step < 0.85 * line.size:
            wraps = True  # Cells centred beside a label of two lines.
        elif not any(row[1:]):
            wraps = _label_runs_on(row[0], cells[0], before, line, columns, tight=step < 0.87 * pitch)
        else:
            wraps = _row_runs_on(row, cells, tight=step < 0.87 * pitch and step < 1.4 * line.size)
        if wraps:
            rows[-1] = [join_lines(a, b) for a, b in zip(row, cells, strict=True)]
        else:
            rows.append(cells)
    return [[_LOOSE_SIGN.sub("", cell) for cell in row] for row in rows]


def _place(line: Line, columns: list[Column]) -> list[str]:
    cells = [""] * len(columns)
    for whole in line.cells:
        for cell in split_at_columns(whole, columns):
            n = 0 if cell.left < columns[0].right and whole is line.cells[0] else nearest(columns, cell)
            cells[n] = f"{cells[n]} {cell.text}".lstrip()
    return cells


def _pitch(body: list[Line], placed: list[list[str]]) -> float:
    """The usual distance from one row to the next."""
    steps = [second.y - first.y for first, second in pairwise(body)]
    figured = [any(map(is_figure, cells[1:])) for cells in placed]
    sure = [step for step, pair in zip(steps, pairwise(figured), strict=True) if all(pair)]
    opening = [step for step, cells in zip(steps, placed[1:], strict=True) if cells[0] and any(cells[1:])]
    return median(sure) if sure else sorted(opening)[len(opening) * 3 // 4] if opening else 0.0


def _label_runs_on(label: str, rest: str, before: Line, line: Line, columns: list[Column], *, tight: bool) -> bool:
    """Whether a label without values is the first part of the next line's, or a row that names a group."""
    if label.endswith(":"):
        return False
    if not rest or rest[0].islower() or label[-1] in ",-&/" or label.count("(") > label.count(")"):
        return True
    if before.bold != line.cells[0].bold:
        return False
    word = line.cells[0].words[0]
    full = before.right + (word.right - word.left) > columns[0].right and len(label) > 35
    last = label.rsplit(maxsplit=1)[-1]
    return tight or full or (last.islower() and len(last) <= 3 and rest[0] in "$0123456789")


def _row_runs_on(row: list[str], cells: list[str], *, tight: bool) -> bool:
    if any(map(is_figure, cells[1:])):
        return not any(map(is_figure, row[1:])) and (tight or cells[0][:1].islower())
    if cells[0] and not any(cells[1:]):
        return not cells[0].endswith(":") and (tight or (cells[0][0].islower() and not row[0][:1].islower()))
    return tight or (not cells[0] and all(above for above, cell in zip(row, cells, strict=True) if cell))
