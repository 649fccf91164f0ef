"""A grid of cells as blocks: which rows are the caption, which the header, and which the data.

A header cell that spans columns may be repeated in each of them, or stand in the first and leave the
rest empty. Doubt is settled for "data": a row without column names says less, but nothing false.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from rag_cli.blocks import Block, Table
from rag_cli.text.dates import HEADING_YEAR, IN_FIGURES
from rag_cli.text.numbers import CURRENCY

Cells = tuple[str, ...]

_MAX_TITLE_ROWS = 8
_MAX_HEADER_ROWS = 4
_MAX_NAME = 200
_SAMPLE = 30
_FIGURE = re.compile(r"[^\w]{0,4}\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[^\w]{0,4}")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,6}(?:\.[0-9]{1,3})?")
_DATE = re.compile(rf"{IN_FIGURES}(?:[ T][\d:.]+Z?)?")


def row_text(cells: Iterable[str]) -> str:
    """A row as a reader sees it, for formats that have no lines to quote."""
    return " | ".join(cell for cell in cells if cell)


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, with any sign, currency symbol, brackets or percent sign."""
    return len(cell) < 40 and _FIGURE.fullmatch(cell) is not None


def is_year(cell: str) -> bool:
    return HEADING_YEAR.fullmatch(cell) is not None


def table_blocks(rows: Sequence[Block], *, header_rows: int | None = None, expect_header: bool = False) -> list[Block]:
    """Give each row its kind and its table. `rows` come with `cells`, `text` and their place.

    `header_rows` is for formats that mark their header; without it the header is inferred.
    `expect_header` is for data files, whose first row names the columns unless it plainly does not.
    """
    grid = [tuple(cell.strip() for cell in row.cells) for row in rows]
    width = max(map(len, grid), default=0)
    start = _count_titles(grid[: _MAX_TITLE_ROWS + 1], width) if header_rows != 0 else 0
    if header_rows is None or 0 < header_rows <= start:
        top = [_padded(cells, width) for cells in grid[start : start + _SAMPLE]]
        end = start + _count_header(top, expect_header)
    else:
        end = header_rows
    table = Table(
        _join_levels([_padded(cells, width) for cells in grid[start:end]]),
        " ".join(dict.fromkeys(cell for cells in grid[:start] for cell in cells if cell)),
    )
    blocks = [row.as_text(row.text) for row in rows[:start]]
    for n in range(start, len(rows)):
        # Padding stops at a width that no real table has, or one wide row would multiply the memory.
        cells = _padded(grid[n], min(width, len(grid[n]) + 256))
        blocks.append(replace(rows[n], kind="header" if n < end else "row", cells=cells, table=table))
    return [block for block in blocks if block.text.strip()]


def _padded(cells: Cells, width: int) -> Cells:
    return cells + ("",) * (width - len(cells))


def _count_titles(grid: list[Cells], width: int) -> int:
    """The leading rows that say one thing from the left edge, above a row that says more."""
    for n, cells in enumerate(grid):
        said = set(cells) - {""}
        if cells and cells[0] and not any(cells[2:]) and _full_header_follows(grid[n + 1 :], width):
            continue
        if len(said) > 1 or (said and not cells[0] and not _stands_apart(grid[n + 1 :], width)):
            return n
    return 0


def _full_header_follows(below: list[Cells], width: int) -> bool:
    """Above a full row of names, a pair such as "Exported | 3 May" is part of the title."""
    wide = next((cells for cells in below if any(cells[2:])), ())
    return len(wide) == width and all(wide) and _names_columns(wide, [])


def _stands_apart(below: list[Cells], width: int) -> bool:
    """An indented lone cell is a title if a gap or title follows; otherwise it heads some columns."""
    return bool(below) and width > 2 and not any(below[0][1:])


def _count_header(grid: list[Cells], expected: bool) -> int:
    if len(grid) < 2 or not _is_header(grid[0], grid[1:], expected):
        return 0
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(grid) - 1) and _continues_header(
        grid[count - 1], grid[count], grid[count + 1 :], second=count == 1
    ):
        count += 1
    return count


def _is_header(cells: Cells, body: list[Cells], expected: bool) -> bool:
    if len(cells) == 1:
        return expected and _names_columns(cells, body)
    if not cells[0] and any(cells) and _share(body, 0, bool) > 0.5 and all(map(_is_short, cells)):
        return True
    if expected and _is_scale(cells, body):
        return True
    if not _names_columns(cells, body):
        over_figures = [cell for n, cell in enumerate(cells) if cell and _holds_figures(body, n)]
        return expected and 2 * sum(map(_is_value, over_figures)) < len(over_figures)
    if len(cells) > 2:
        return True
    # Two columns are as often keys and values, whose first pair must not name the others.
    if cells[0].endswith(":"):
        return False
    return expected or _holds_figures(body, 0) or _holds_figures(body, 1)


def _continues_header(above: Cells, cells: Cells, body: list[Cells], *, second: bool) -> bool:
    named = [n for n, cell in enumerate(cells) if n and _has_word(cell)]
    if not named or not _names_columns(cells, body):
        return False
    unlabelled = cells[0] in ("", above[0])
    repeated = any(left and left == right for left, right in pairwise(above[1:]))
    gapped = any(not above[n] for n in named)
    over_figures = 2 * sum(_holds_figures(body, n) for n in named) > len(named)
    if over_figures:
        return unlabelled or repeated or gapped
    under_groups = second and above[0] in ("", above[1])
    return (repeated and (unlabelled or under_groups)) or (gapped and not cells[0])


def _names_columns(cells: Cells, body: list[Cells]) -> bool:
    """Whether a row holds only words, or years and dates that the cells below do not go on with."""
    years = [int(year[1]) for cell in cells if (year := HEADING_YEAR.fullmatch(cell))]
    series = sorted(years) in (years, years[::-1]) and (len(years) > 2 or min(years, default=0) >= 1900)
    if not series and any(later - earlier > 10 for earlier, later in pairwise(sorted(years))):
        return False
    for n, cell in enumerate(cells):
        period = next((kind for kind in (HEADING_YEAR, _DATE) if kind.fullmatch(cell)), None)
        if _share(body, n, period.fullmatch) > 0.6 if period else is_figure(cell) or not _is_short(cell):
            return False
    return any(cells)


def _is_scale(cells: Cells, body: list[Cells]) -> bool:
    """Whether a name is followed by numbers that are the steps of a scale, as in "Size, 36, 38, 40"."""
    steps = _steps(cells)
    if is_figure(cells[0]) or len(steps) < 2 or min(steps) <= 0:
        return False
    rising = sum(min(_steps(row), default=0) > 0 for row in body)
    multiples = all(Decimal(cell) % Decimal(cells[1]) == 0 for cell in cells[1:]) if Decimal(cells[1]) > 1 else False
    return len(set(steps)) == 1 or multiples or (len(steps) > 2 and 2 * rising < len(body))


def _steps(cells: Cells) -> list[Decimal]:
    numbers = [Decimal(cell) for cell in cells[1:] if _PLAIN_NUMBER.fullmatch(cell)]
    return [later - earlier for earlier, later in pairwise(numbers)] if len(numbers) == len(cells) - 1 else []


def _is_short(cell: str) -> bool:
    return len(cell) <= _MAX_NAME


def _has_word(cell: str) -> bool:
    return any(map(str.isalnum, cell)) or cell in ("%", *CURRENCY)


def _is_value(cell: str) -> bool:
    return is_figure(cell) or _DATE.fullmatch(cell) is not None


def _holds_figures(body: list[Cells], column: int) -> bool:
    return _share(body, column, _is_value) >= 0.75


def _share(body: list[Cells], column: int, test: Callable[[str], object]) -> float:
    """The share of a column that passes a test, leaving out empty cells and dashes."""
    filled = [cells[column] for cells in body if any(map(str.isalnum, cells[column]))]
    return sum(bool(test(cell)) for cell in filled) / len(filled) if filled else 0.0


def _join_levels(levels: list[Cells]) -> Cells:
    if len(levels) > 1:
        starts: set[int] = set()
        levels = [*(_spread(cells, levels[-1], starts) for cells in levels[:-1]), levels[-1]]
    names = tuple(
        " ".join(" ".join(dict.fromkeys(name for name in column if name != "-")).split())
        for column in zip(*levels, strict=True)
    )
    return names if any(names) else ()


def _spread(cells: Cells, lowest: Cells, starts: set[int]) -> Cells:
    """Carry a name over the empty cells to its right, up to the next group of any level above."""
    # A level that repeats its names has its spans written out already.
    if any(left and left == right for left, right in pairwise(cells)):
        starts.update(n for n in range(1, len(cells)) if cells[n] != cells[n - 1])
        return cells
    spread = list(cells)
    for n in range(1, len(cells)):
        if cells[n]:
            starts.add(n)
        elif n not in starts and lowest[n] and lowest[n - 1] and n > 1:
            spread[n] = spread[n - 1]
    return tuple(spread)
