"""Which lines of a flow make a table, and which of those are its header.

No borders are needed: a table is a run of lines with wide gaps in them. Figures mark the data rows,
so words or dates above figures are a header, and the same after figures begin a new table.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from rag_cli.formats.pdf.geometry import Line, Phrase
from rag_cli.text.dates import YEAR
from rag_cli.text.numbers import CURRENCY, SCALE_WORD

_FIGURE = re.compile(
    rf"(?:[A-Z]{{1,3}}(?=[{CURRENCY}])|[A-Z]{{3}} (?=\d))?[-−–+(<>~{CURRENCY} ]*"
    rf"(?:\.?\d[\d.,' ]*|[—–-]+)[ )%{CURRENCY}*]*(?:[a-zA-Z]{{1,3}}|\^\d+| ?\(\w\))?"
)
_YEAR = re.compile(rf"(?:[A-Z]{{1,2}}\d? ?)?{YEAR}(?!\d|[.,]\d).{{0,5}}|[A-Z]{{1,2}} ?\d{{1,2}}|\d[QH].*")
_LABEL = re.compile(rf"\d+(?:st|nd|rd|th)|\d\d?, {YEAR}.*")
_UNIT = re.compile(rf"\((?=.*[^\W\d]{{3}}).*\)|(?i:(?:\S+ ){{0,3}}in {SCALE_WORD}s\b[^.:\d]{{0,80}})")
_MAX_HEADER_LINES = 9
_MAX_LONE_LINES = 8
_MAX_STEP = 3.6
"""The furthest that one row may stand below another, in ems."""


@dataclass(frozen=True, slots=True)
class Region:
    """A table's lines: the header from `start`, and the rows from `body` up to `end`."""

    start: int
    body: int
    end: int


def is_figure(text: str) -> bool:
    """Whether a cell is a quantity, or the dash that stands for none. A date or an ordinal is not."""
    return bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text) and not _LABEL.fullmatch(text)


def is_unit(text: str) -> bool:
    """Whether this is a remark on a whole table: anything in brackets, or a scale such as "In thousands"."""
    return bool(_UNIT.fullmatch(text))


def regions(lines: list[Line]) -> list[Region]:
    found: list[Region] = []
    start = 0
    while start < len(lines):
        if len(lines[start].cells) < 2:
            start += 1
            continue
        end = _end(lines, start)
        if _is_table(lines[start:end]):
            body = start + _header_length(lines[start:end])
            floor = found[-1].end if found else 0
            top = _top(lines, start, end, floor)
            if top == body:
                top = body = _first_label(lines, start, floor)
            found.append(Region(top, body, end))
            start = end
        else:
            start += 1
    return found


def _has_figures(line: Line) -> bool:
    return any(is_figure(cell.text) for cell in line.cells[1:])


def _end(lines: list[Line], start: int) -> int:
    """Where the table that begins at `start` ends."""
    end, left = start + 1, lines[start].left
    second = lines[start].cells[1].left  # Where the columns after the labels begin.
    rows, figure_rows = 0, int(_has_figures(lines[start]))
    for n in range(start + 1, len(lines)):
        line, before = lines[n], lines[n - 1]
        if line.y - before.y > _MAX_STEP * max(line.size, before.size) or n - end >= _MAX_LONE_LINES:
            break
        if len(line.cells) == 1:
            around = [other.size for other in (lines[end - 1], *lines[n + 1 : n + 2])]
            crosses = line.left < left + 2 * line.size and line.right > second + 2 * line.size
            if (crosses and not is_unit(line.text)) or line.size > 1.25 * max(around):
                break
            if end == n and _finishes_row(before, line, left):
                end = n + 1
            continue
        if _has_figures(line):
            figure_rows += 1
        elif figure_rows and figure_rows >= 0.7 * rows and _opens_table(lines, n):
            break
        rows += bool(figure_rows)
        end, left = n + 1, min(left, line.left)
        second = line.cells[1].left if line.left < left + 4 * line.size else min(second, line.left)
    return end


def _finishes_row(row: Line, line: Line, left: float) -> bool:
    if line.y - row.y > 1.45 * line.size:
        return line.left > left + 4 * line.size and is_figure(line.text) and line.y - row.y < 2 * line.size
    return line.text[0].islower() or (line.left > left + 4 * line.size and not line.bold)


def _opens_table(lines: list[Line], n: int) -> bool:
    """Whether a line without figures, after rows with them, heads new columns or is one more row."""
    line, before = lines[n], lines[n - 1]
    step = (line.y - before.y) / line.size
    if any(cell.text[0].islower() for cell in line.cells[1:]) and step < 1.5:
        return False
    dated = sum(bool(re.search(rf"\b{YEAR}\b", cell.text)) for cell in line.cells)
    apart = step > 2 or len(before.cells) == 1
    worded = not all(len(cell.text) <= 3 for cell in line.cells[1:])
    likely = line.bold or (apart and dated >= 2) or (step > 2.5 and line.left > before.left + 4 * line.size)
    return worded and likely and any(map(_has_figures, lines[n + 1 : n + _MAX_HEADER_LINES]))


def _is_table(lines: list[Line]) -> bool:
    """Whether gaps line up from row to row, which those of justified prose do only by chance."""
    rows = [line for line in lines if len(line.cells) > 1]
    if len(rows) < 2:
        return False
    pairs = list(pairwise(rows))
    return 2 * sum(_share_a_gap(first, second) for first, second in pairs) >= len(pairs)


def _share_a_gap(first: Line, second: Line) -> bool:
    if _has_figures(second):
        return True
    gaps = [[(a.right, b.left) for a, b in pairwise(line.cells)] for line in (first, second)]
    return any(min(a[1], b[1]) - max(a[0], b[0]) > 0.9 * first.size for a in gaps[0] for b in gaps[1])


def _header_length(lines: list[Line]) -> int:
    first = next((n for n, line in enumerate(lines) if _has_figures(line)), None)
    rows = [line for line in lines if len(line.cells) > 1]
    if first is None or first > _MAX_HEADER_LINES:
        bold = next((n for n, line in enumerate(lines) if not line.bold), 0)
        if 0 < bold <= _MAX_HEADER_LINES:
            return bold
        titled = not any(character.isdigit() or character == ":" for character in lines[0].text)
        return int(titled and len(rows) >= 3 and len(lines[0].cells) >= 3)
    left = min(line.left for line in lines[first:])
    values = min(line.cells[1].left for line in lines[first:] if _has_figures(line))
    width = max(len(line.cells) for line in rows)
    labels_end = min(values, median(line.cells[0].right for line in lines[first:] if _has_figures(line)))
    length, labelled = 0, False
    for n, line in enumerate(lines[:first]):
        has_label = line.left < min(left + 4 * line.size, values) or line.cells[0].right < labels_end
        if len(line.cells) == 1 and (has_label or line.right < values) and not is_unit(line.text):
            continue  # A row of its own, unless more header follows.
        # Below a line that names every column, a line with a label is more likely a row.
        complete = n > 0 and len(lines[n - 1].cells) >= width - 1 and line.y - lines[n - 1].y > 1.7 * line.size
        if has_label and (labelled or complete) and not _is_header_line(line, lines[n - 1]):
            break
        length, labelled = n + 1, labelled or has_label
    if len(rows) > 2 and first == 0 and _numbered_header(lines[0], rows[1:]):
        return 1
    return length


def _is_header_line(line: Line, before: Line) -> bool:
    wrapped = line.y - before.y < 1.25 * line.size and line.cells[0].text[-1] == ")"
    dated = all(_YEAR.fullmatch(cell.text) for cell in line.cells[1:])
    return line.bold or wrapped or dated or is_unit(line.cells[0].text) or line.cells[0].text[0].islower()


def _numbered_header(line: Line, rows: list[Line]) -> bool:
    """Whether a first line with figures in it is a header after all, such as one of sizes or ages."""
    figures = sum(is_figure(cell.text) for cell in line.cells)
    return line.bold and 2 * figures < len(line.cells) - 1 and not any(row.bold for row in rows[:2])


def _top(lines: list[Line], start: int, end: int, floor: int) -> int:
    """Where the header begins, counting lone lines that stand over the columns, but not a title."""
    left, right = min(line.left for line in lines[start:end]), max(line.right for line in lines[start:end])
    labels: list[Phrase] = [line.cells[0] for line in lines[start:end] if _has_figures(line)]
    labels_end = median(label.right for label in labels) if labels else left + 4 * lines[start].size
    while start > floor:
        line, below = lines[start - 1], lines[start]
        centred = abs((line.left + line.right) - (left + right)) < 0.06 * (right - left)
        if below.y - line.y > 2.6 * line.size or line.size > 1.2 * below.size:
            break
        if line.text[-1] == ":":
            break
        if line.left < labels_end or (centred and line.left < below.left + line.size) or _has_figures(line):
            break
        if centred and below.left < labels_end and below.cells[1].left > line.left:
            break
        start -= 1
    return start


def _first_label(lines: list[Line], start: int, floor: int) -> int:
    """Where a table without a header begins, counting the first line of a wrapped label."""
    wrapped = start > floor and lines[start].text[0].islower()
    return start - 1 if wrapped and lines[start - 1].right < lines[start].cells[1].left else start
