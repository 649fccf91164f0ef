"""One sheet's share of a table: its records, a list of cells for each column, with what their layout implies."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise
from pathlib import Path

from rag_cli.tables.columns import SAMPLE, is_blank
from rag_cli.tables.grids import Exact, Grid, Row, shown
from rag_cli.tables.layout import is_figure, is_section, mark_of, summary_rows
from rag_cli.text.numbers import CURRENCY, SIGNS, exactly, read_number

MAX_COLUMNS = 500
GROUPED = 0.2
"""The share of a column that must be empty for its cells to be taken for the names of groups."""
_RESERVED = ("rowid", "oid", "_rowid_")
_DIRECTIONS = dict.fromkeys(("debit", "dr", "d", "out", "expense", "withdrawal", "soll", "s", "af"), -1)
_DIRECTIONS |= dict.fromkeys(("credit", "cr", "c", "in", "income", "deposit", "haben", "h", "bij"), 1)
_MARKED = re.compile(r"\d ?([CD])R\.?$", re.IGNORECASE)


@dataclass(eq=False)
class Part:
    path: Path
    sheet: str
    name: str
    """As a question may name it."""
    label: str
    """As an answer names it."""
    is_hidden: bool
    columns: dict[str, list[str]]
    sections: list[str]
    places: list[tuple[int, int]]
    """Each row's chunk and block."""
    summaries: list[str] = field(default_factory=list)
    """The rows that were left out."""

    def keep(self, wanted: Sequence[bool]) -> None:
        self.columns = {name: list(compress(cells, wanted)) for name, cells in self.columns.items()}
        self.sections, self.places = list(compress(self.sections, wanted)), list(compress(self.places, wanted))


def part_of(grids: Sequence[Grid], name: str, label: str) -> Part:
    """From the stretches of one sheet that have one header."""
    first = grids[0]
    header = distinct(first.header[: min(MAX_COLUMNS, *(len(grid.header) for grid in grids))])
    rows, sections, summaries = list[Row](), list[str](), list[str]()
    for grid in grids:
        totals = summary_rows([row.cells for row in grid.rows], mark_of(grid.rows) or ".")
        section = grid.caption if len({own.caption for own in grids}) > 1 else ""
        sparse = sum(is_section(row.cells) for row in grid.rows[:SAMPLE]) > 0.4 * len(grid.rows[:SAMPLE])
        for n, row in enumerate(grid.rows):
            if n in totals:
                summaries.append(" | ".join(filter(None, map(shown, row.cells))))
            elif len(header) > 2 and is_section(row.cells) and (not sparse or is_figure(row.cells[0])):
                section = section if is_figure(row.cells[0]) else row.cells[0]  # A numbered row may be empty.
            else:
                rows.append(row)
                sections.append(section)
    columns = {name: [row.cells[n] for row in rows] for n, name in enumerate(header)}
    _fill_groups(columns)
    _sign_amounts(columns)
    _attach_units(columns)
    return Part(
        first.path, first.sheet, name, label, first.is_hidden, columns, sections, [r[1:] for r in rows], summaries
    )


def distinct(header: Iterable[str]) -> list[str]:
    """Names that SQL can tell apart, from each other and from its own."""
    seen = Counter(_RESERVED)
    names = []
    for n, written in enumerate(header, 1):
        name = base = written.replace("\0", "") or f"Column {n}"
        while seen[name.lower()]:
            seen[base.lower()] += 1
            name = f"{base} ({seen[base.lower()]})"
        seen[name.lower()] += 1
        names.append(name)
    return names


def _fill_groups(columns: dict[str, list[str]]) -> None:
    """At the left of a table, a name or a date that is never written twice running stands for the rows under it."""
    for cells in list(columns.values())[:-1]:
        filled = list(filter(None, cells))
        is_grouped = cells and cells[0] and len(filled) <= (1 - GROUPED) * len(cells) and len(filled) > 1
        if not is_grouped or any(a == b for a, b in pairwise(filled)) or any(map(is_figure, filled[:SAMPLE])):
            return
        for n in range(1, len(cells)):
            cells[n] = cells[n] or cells[n - 1]


def _sign_amounts(columns: dict[str, list[str]]) -> None:
    """Money that went out is negative, where a column of debits and credits, or a "CR" after an amount, tells."""
    for name, cells in columns.items():
        if {found[1].upper() for cell in set(cells) if cell[-1:] in "Rr." and (found := _MARKED.search(cell))} == {"C"}:
            _negate(cells, [not _MARKED.search(cell) for cell in cells])
        elif len(said := {cell.lower() for cell in cells if cell}) == 2 and {*map(_DIRECTIONS.get, said)} == {-1, 1}:
            amounts = [columns[other] for other in _figures_beside(columns, name)]
            if amounts and (max(map(len, said)) > 1 or _is_money(amounts[0])):
                amounts.sort(key=lambda own: not _is_money(own))
                _negate(amounts[0], [_DIRECTIONS.get(cell.lower()) == -1 for cell in cells])


def _negate(cells: list[str], is_out: Sequence[bool]) -> None:
    """Amounts that have signs already stay as they are."""
    mark = mark_of([Row(tuple(cells[:SAMPLE]), 0, 0)]) or "."
    numbers = {cell: number for cell in set(cells) if (number := read_number(cell, mark))}
    if all(number.value >= 0 for number in numbers.values()):
        exact = {cell: (exactly(own._replace(value=-own.value)), exactly(own)) for cell, own in numbers.items()}
        for n, cell in enumerate(cells):
            cells[n] = Exact(exact[cell][not is_out[n]], cell) if cell in exact else cell


def _is_money(cells: Sequence[str]) -> bool:
    return any(re.search(rf"[{CURRENCY}]|[.,]\d\d$", cell) for cell in cells[:SAMPLE])


def _attach_units(columns: dict[str, list[str]]) -> None:
    """A column of currencies or units speaks of the figures beside it."""
    for name, cells in columns.items():
        said = set(cells[:SAMPLE]) - {""}
        is_currency = any(cell.lower() in SIGNS for cell in said) or name.lower() in ("currency", "ccy")
        shape = rf"[A-Za-z]{{3}}|[{CURRENCY}]" if is_currency else r"[^\W\d]{1,9}"
        if not ((is_currency or name.lower() in ("unit", "uom")) and all(re.fullmatch(shape, cell) for cell in said)):
            continue
        bare = [columns[other] for other in _figures_beside(columns, name) if not currency_in(other)]
        for amounts in sorted(bare, key=lambda own: is_currency and not _is_money(own))[:1]:
            amounts[:] = map(with_unit, amounts, cells)


def with_unit(cell: str, unit: str) -> str:
    return f"{cell} {unit}" if unit and cell[-1:].isdigit() and not set(cell) & set(CURRENCY) else cell


def currency_in(name: str) -> str:
    """Of a column called "Amount (£)" or "Price EUR"."""
    found = re.findall(rf"[{CURRENCY}]|\b[A-Z]{{3}}\b", name)
    return next((word for word in found if word.lower() in SIGNS), "")


def _figures_beside(columns: dict[str, list[str]], name: str) -> list[str]:
    """The names of the columns of figures, the nearest first."""
    names = list(columns)
    near = sorted(names, key=lambda other: abs(names.index(other) - names.index(name)))
    samples = {other: [cell for cell in columns[other][:SAMPLE] if not is_blank(cell)] for other in near}
    return [other for other, cells in samples.items() if 2 * sum(map(is_figure, cells)) > len(cells)]
