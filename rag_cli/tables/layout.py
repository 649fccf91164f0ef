"""What a table's layout means: header rows that were read as data, section labels, and totals."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from rag_cli.tables.columns import is_blank
from rag_cli.tables.grids import Grid
from rag_cli.text.dates import YEAR
from rag_cli.text.numbers import SCALE_WORD, read_number

Cells = tuple[str, ...]
HEADER_ROWS = 4
_YEAR = re.compile(rf"{YEAR}(?!\d)")
_TOTAL = re.compile(
    r"^(?:grand |sub-? ?)?totals?\b|\b(?:sub-?)?totals?:?$|^(?:sum|summe|gesamt|totale|totaal):?$", re.IGNORECASE
)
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


def total_rows(rows: Sequence[Cells], mark: str) -> set[int]:
    """The rows that add up others.

    One that is labelled as a total must add up, or have no other text: "Total Fitness" may be a shop.
    One without such a label must have figures that add up, and fewer words than the row above.
    """
    totals: set[int] = set()
    for n, cells in enumerate(rows):
        labelled = any(map(_TOTAL.search, cells[:3]))
        if not labelled and cells[0] and n < len(rows) - 1:
            continue
        words, above = _count_words(cells), _count_words(rows[n - 1 if n else -1])
        if labelled and (words < above or any(_TOTAL.fullmatch(cell) for cell in cells)):
            totals.add(n)
        elif labelled and words == above == 1:
            totals.update(
                [n] if n == len(rows) - 1 or is_section(rows[n + 1]) or _adds_up(rows, n, totals, mark) else []
            )
        elif words < above and _adds_up(rows, n, totals, mark):
            totals.add(n)
    return totals


def _count_words(cells: Cells) -> int:
    return sum(not is_blank(cell) and not is_figure(cell) for cell in cells)


def _adds_up(rows: Sequence[Cells], n: int, totals: set[int], mark: str) -> bool:
    """Whether the row's last figure is the sum of an unbroken run of at least two rows above it."""
    figures = [(place, number) for place, cell in enumerate(rows[n]) if (number := read_number(cell, mark))]
    if not figures or not figures[-1][1].value:
        return False
    place, wanted = figures[-1]
    running, count = 0.0, 0
    for earlier in range(n - 1, -1 if n == len(rows) - 1 else max(-1, n - 200), -1):
        if earlier not in totals and (number := read_number(rows[earlier][place], mark)):
            running, count = running + number.value, count + 1
            if count > 1 and math.isclose(running, wanted.value, abs_tol=0.011):
                return True
    return False
