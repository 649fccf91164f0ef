"""What a table's layout means: header rows that were read as data, section labels, and totals."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean

from rag_cli.tables.columns import SAMPLE, is_blank
from rag_cli.tables.grids import Grid, Row
from rag_cli.text.dates import YEAR, read_date
from rag_cli.text.numbers import SCALE_WORD, decimal_mark, read_number

Cells = tuple[str, ...]
HEADER_ROWS = 4
FOOTER_ROWS = 6
LONGEST_GROUP = 200
"""Rows that a subtotal is compared with."""
_YEAR = re.compile(rf"{YEAR}(?!\d)")
_ENDS_IN_TOTAL = re.compile(r"\b(?:sub-?)?totals?:?$", re.IGNORECASE)
_TOTAL = re.compile(
    rf"^(?:grand |sub-? ?)?totals?\b|{_ENDS_IN_TOTAL.pattern}|^(?:sum|summe|gesamt|totale|totaal):?$",
    re.IGNORECASE | re.MULTILINE,
)
_MEAN = re.compile(r"(?:\w+ )?(?:average|avg\.?|mean|durchschnitt|moyenne)(?: [\w ]+)?:?", re.IGNORECASE)
_UNITS = re.compile(rf"\(.*\)|.*\b{SCALE_WORD}s\b.*", re.IGNORECASE)


def is_figure(cell: str) -> bool:
    return bool(read_number(cell) or read_number(cell, ",")) and not _YEAR.match(cell)


def with_whole_header(grid: Grid) -> Grid:
    """Markdown allows one header row, so the years under "Year ended" arrive as data. Lift such rows."""
    width = max([len(grid.header), *(len(row.cells) for row in grid.rows)])
    header = _padded(grid.header, width)
    rows = [row if len(row.cells) == width else row._replace(cells=_padded(row.cells, width)) for row in grid.rows]
    levels = [header]
    spanning = not all(header) or len(set(header)) < width
    for row, below in zip(rows[:HEADER_ROWS], (rows[n:][:12] for n in range(1, HEADER_ROWS + 1)), strict=False):
        named = [n for n in range(1, width) if not is_blank(row.cells[n])]
        over_figures = sum(any(is_figure(lower.cells[n]) for lower in below) for n in named)
        names_all = all(row.cells) and not all(levels[-1][1:]) and over_figures
        if not spanning or any(map(is_figure, row.cells)) or (2 * over_figures <= len(named) and not names_all):
            break
        levels.append(row.cells)
    if len(levels) == 1:
        return replace(grid, header=header, rows=rows)
    aside, kept = [grid.caption], []
    for level in levels:
        names = {name for name in level[1:] if name}
        if width > 2 and (len(names) < 2 or all(map(_UNITS.fullmatch, names))):
            aside += [level[0], *sorted(names)]
        else:
            kept.append(level)
    spread = [*map(_spread, kept[:-1]), *kept[-1:]] or [header]
    joined = tuple(" ".join(dict.fromkeys(filter(None, names))) for names in zip(*spread, strict=True))
    return replace(grid, header=joined, caption=" ".join(filter(None, aside)), rows=rows[len(levels) - 1 :])


def _padded(cells: Cells, width: int) -> Cells:
    return cells + ("",) * (width - len(cells))


def _spread(level: Cells) -> Cells:
    """Give each column the name that spans it. A name may stand at the start of its span or in the middle."""
    places = [n for n in range(1, len(level)) if level[n]]
    span, rest = divmod(len(level) - 1, len(places) or 1)
    if places and not rest and all((place - 1) // span == n for n, place in enumerate(places)):
        return (level[0], *(level[place] for place in places for _ in range(span)))
    names: Iterator[str] = accumulate(level[1:], lambda left, name: name or left)
    return (level[0], *names)


def is_section(cells: Cells) -> bool:
    return len(cells) > 1 and bool(cells[0]) and (not any(cells[1:]) or (len(cells) > 2 and len(set(cells)) == 1))


def mark_of(rows: Sequence[Row]) -> str | None:
    return decimal_mark(cell for row in rows[:SAMPLE] for cell in row.cells)


def summary_rows(rows: Sequence[Cells], mark: str) -> set[int]:
    """The rows that sum up others. A label alone proves little: Total is also a chain of filling stations."""
    found: set[int] = set()
    for n, cells in enumerate(rows):
        is_labelled, is_near_end = _TOTAL.search("\n".join(cells)), len(rows) - n <= FOOTER_ROWS
        if is_labelled or is_near_end or not cells[0]:
            found.update([n] if _is_summary(rows, n, found, mark, is_labelled=bool(is_labelled)) else [])
    return found


def _is_summary(rows: Sequence[Cells], n: int, found: set[int], mark: str, *, is_labelled: bool) -> bool:
    cells, is_last = rows[n], n == len(rows) - 1
    record = rows[next((m for m in range(n - 1, -1, -1) if m not in found and not is_section(rows[m])), -1)]
    words, usual = _count_words(cells), _count_words(record)
    if not is_labelled and words >= usual and len(rows) - n > FOOTER_ROWS:
        return False
    figure, above = _figures_above(rows, n, found, mark)
    runs = [count for count, total in enumerate(accumulate(above), 1) if math.isclose(total, figure, abs_tol=0.011)]
    adds_up = bool(figure) and max(runs, default=0) > 1
    if any(cell[:1].isdigit() and read_date(cell, day_first=True) for cell in cells):
        return adds_up and (is_labelled or words == 1 < usual)
    if is_labelled:
        is_alone = words == 1 and (is_last or is_section(rows[n + 1]))
        is_bare = any(map(_TOTAL.fullmatch, cells)) and (words == 1 or is_last)
        return words < usual or is_alone or is_bare or adds_up or bool(runs and any(map(_ENDS_IN_TOTAL.search, cells)))
    if len(above) > 1 and any(map(_MEAN.fullmatch, cells)):
        return math.isclose(figure, fmean(above), abs_tol=0.5 if figure.is_integer() else 0.05)
    if n - 1 in found and all(sum(map(bool, row)) < sum(map(bool, record)) for row in rows[n : n + FOOTER_ROWS]):
        return len(rows) - n <= FOOTER_ROWS and bool(figure)  # The tax and the amount due, under a subtotal.
    return adds_up and (words < usual or (is_last and len(above) in runs and len(above) > 2))


def _count_words(cells: Cells) -> int:
    return len({cell for cell in cells if not is_blank(cell) and not is_figure(cell)})


def _figures_above(rows: Sequence[Cells], n: int, found: set[int], mark: str) -> tuple[float, list[float]]:
    """The row's last figure, and those of the records over it, upwards."""
    figures = [(place, number) for place, cell in enumerate(rows[n]) if (number := read_number(cell, mark))]
    if not figures:
        return 0.0, []
    place, own = figures[-1]
    is_whole = len(rows) - n <= FOOTER_ROWS and (n == len(rows) - 1 or not all(rows[n]) or len(rows) < LONGEST_GROUP)
    upwards = range(n - 1, -1 if is_whole else max(-1, n - LONGEST_GROUP), -1)
    return own.value, [
        number.value for m in upwards if m not in found and (number := read_number(rows[m][place], mark))
    ]
