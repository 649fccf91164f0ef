"""Gives a column of cells its type. The whole column decides, and what does not fit is counted."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Literal

from rag_cli.text.dates import day_comes_first, likely_day_first, read_date
from rag_cli.text.numbers import CURRENCY, decimal_mark, read_number

Value = str | float | None
FITTING = 0.6
"""The share of a column's cells that must be numbers, or dates, for it to have that type."""
SPARSE = 0.3
"""A column with more empty cells than this, such as "Money in", is meant to have them."""
SAMPLE = 300
FEW_VALUES = 40
_BLANK = re.compile(rf"[-–—−?.\s{CURRENCY}%]*|n/?a|nil|null|nan", re.IGNORECASE)


@dataclass(eq=False)
class Column:
    name: str
    kind: Literal["text", "number", "date"] = "text"
    traits: list[str] = field(default_factory=list)
    """What the planner knows of the cells, such as "money", "unique" or "rising"."""
    values: list[str] = field(default_factory=list)
    """A text column's values in table order, if they are few. A date column's months, as "2025-03"."""
    low: float = 0.0
    high: float = 0.0
    mark: str = "."
    notes: list[str] = field(default_factory=list)
    """What must be said beside any answer that uses the column."""
    totals: list[str] = field(default_factory=list)
    """Values that label a total of other rows. Those rows count only when a question names them."""

    @property
    def sql(self) -> str:
        return quote_name(self.name)


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def is_blank(cell: str) -> bool:
    return _BLANK.fullmatch(cell) is not None


def typed_column(name: str, cells: Sequence[str], table_mark: str | None) -> tuple[Column, list[Value]]:
    """`table_mark` is the decimal mark of the table as a whole, for a column that does not prove its own."""
    counts = Counter({cell: count for cell, count in Counter(cells).items() if not is_blank(cell)})
    column = Column(name)
    read = _as_dates(column, counts) or _as_numbers(column, counts, table_mark) or _as_text(column, counts)
    if unread := [cell for cell in counts if cell not in read]:
        count, named = sum(counts[cell] for cell in unread), ", ".join(f"“{cell[:40]}”" for cell in unread[:5])
        column.notes.append(
            f"{count:,} of the cells in {name} could not be read like its other {column.kind}s, "
            f"and {'was' if count == 1 else 'were'} left out: {named}{', …' if len(unread) > 5 else ''}."
        )
    if column.kind != "text" and 0 < (empty := len(cells) - counts.total()) < SPARSE * len(cells):
        column.notes.append(f"{empty:,} of the cells in {name} {'is' if empty == 1 else 'are'} empty.")
    values = [read.get(cell) for cell in cells]
    column.traits += [column.kind, "unique" if len(counts) > 0.9 * counts.total() else "repeats"]
    column.traits += ["gaps"] if counts.total() < 0.95 * len(cells) else []
    column.traits += ["constant"] if len(counts) < 2 else []
    return column, values


def _fits(counts: Counter[str], read: Callable[[str], object]) -> bool:
    sample = list(islice(counts, 0, None, len(counts) // SAMPLE + 1))
    return sum(counts[cell] for cell in sample if read(cell)) > FITTING * sum(counts[cell] for cell in sample)


def _as_dates(column: Column, counts: Counter[str]) -> Mapping[str, Value]:
    proven = day_comes_first(counts)
    day_first = likely_day_first(counts) if proven is None else proven
    if not _fits(counts, lambda cell: read_date(cell, day_first=day_first)):
        return {}
    dates = {cell: date for cell in counts if (date := read_date(cell, day_first=day_first))}
    column.kind, column.values = "date", sorted({date[:7] for date in dates.values()})
    column.traits += _order(list(dates.values())) + ([] if day_first else ["month first"])
    if proven is None:
        column.notes.append(
            f"The dates in {column.name} could be day first or month first. "
            f"They were read {'day' if day_first else 'month'} first."
        )
    return dates


def _as_numbers(column: Column, counts: Counter[str], table_mark: str | None) -> Mapping[str, Value]:
    if not _fits(counts, lambda cell: read_number(cell) or read_number(cell, ",")):
        return {}
    proven = decimal_mark(counts) or table_mark
    mark = proven or "."
    numbers = {cell: number for cell in counts if (number := read_number(cell, mark))}
    units = Counter(number.unit for number in numbers.values() if number.unit)
    unit = max(units, key=units.__getitem__, default="")
    # Pounds are not added to euros, nor grams to kilograms.
    read = {cell: number.value for cell, number in numbers.items() if number.unit in ("", unit) or ":" in unit}
    is_code = any(re.fullmatch(r"0\d{3,}|\d{16,}", cell) for cell in read)
    if is_code or (len(units) > 2 and 2 * len(read) < len(numbers)) or not read:
        return {}
    column.kind, column.mark, column.low, column.high = "number", mark, min(read.values()), max(read.values())
    whole = all(value.is_integer() for value in read.values())
    traits = {
        "money": any(sign in unit + column.name for sign in CURRENCY),
        "percent": "%" in unit + column.name,
        "clock": ":" in unit,
        "whole": whole,
        "cents": not whole and all(re.search(rf"\{mark}\d\d(?!\d)", cell) for cell in islice(read, SAMPLE)),
        "year": whole and 1000 < column.low <= column.high < 2100 and all(len(cell) == 4 for cell in read),
        "serial": whole and len(read) > 3 and column.high - column.low < 1.2 * len(read) > 0.6 * counts.total(),
        "signed": column.low < 0,
    }
    if 2 * sum(counts[cell] for cell, value in read.items() if value < 0) > counts.total():
        traits["spending"] = traits["money"] or traits["cents"]
    column.traits += [trait for trait, holds in traits.items() if holds] + _order(list(read.values()))
    if not proven and (doubtful := next((cell for cell in read if re.search(r"\d\.\d", cell)), None)):
        column.notes.append(f"The point in {column.name}, as in “{doubtful}”, was read as a decimal point.")
    return read


def _as_text(column: Column, counts: Counter[str]) -> Mapping[str, Value]:
    sample = list(islice(counts, SAMPLE))
    shapes = {
        "names": r"[A-ZÀ-Þ][a-zß-ÿ.]+(?: [A-ZÀ-Þ][\w.'’-]+){1,2}",
        "codes": r"\S*\d\S*",
        "long": r"(?:\S+ ){8}.*",
        "flags": r"(?i)yes|no|y|n|true|false|x|✓",
    }
    column.traits += [
        trait for trait, shape in shapes.items() if 2 * sum(bool(re.fullmatch(shape, c)) for c in sample) > len(sample)
    ]
    column.values = list(counts) if len(counts) <= FEW_VALUES else []
    return {cell: cell for cell in counts}


def _order(values: Sequence[float] | Sequence[str]) -> list[str]:
    rises = [before < after for before, after in pairwise(values[:SAMPLE])]  # type: ignore[operator]
    return ["rising"] if sum(rises) > 0.9 * len(rises) else ["falling"] if sum(rises) < 0.1 * len(rises) else []
