"""Gives a column of cells its type. The whole column decides, and what it leaves open is kept as variants."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import islice, pairwise
from typing import Literal

from rag_cli.tables.amounts import Amounts, amounts_of
from rag_cli.text.dates import YEAR, day_comes_first, likely_day_first, read_date
from rag_cli.text.numbers import CURRENCY, decimal_mark, read_number
from rag_cli.text.quantities import quantities_in

Value = str | float | None
FITTING = 0.6
"""The share of a column's cells that must be numbers, or dates, for it to have that type."""
SPARSE = 0.3
"""A column with more empty cells than this, such as "Money in", is meant to have them."""
SAMPLE = 300
FEW_VALUES = 40
SPELLED = 5
HUGE = 1e13
BEYOND = 50
_BLANK = re.compile(rf"[-–—−?.\s{CURRENCY}%]*|n/?a|nil|null|nan", re.IGNORECASE)
_NAMES_DATE = re.compile(r"\b(?:dated?|day|deadline|expiry|timestamp|datum|fecha)\b|\w on$", re.IGNORECASE)
_NAMES_IDENTIFIER = re.compile(r"(?:#|\b(?:id|no|nr|num|number|ref|reference|code|zip|phone|sku))\W*$", re.IGNORECASE)
_NAMES_MONEY = re.compile(rf"[{CURRENCY}]|\b(?:amount|betrag|montant|importe)\b", re.IGNORECASE)
_LEGAL_FORM = re.compile(r"[,. ]+(?:ltd|limited|plc|llp|llc|inc|corp|gmbh)\.?$")


@dataclass
class Variant:
    """Another way to see a column. A query is run under each, to learn whether its result depends on it.

    `unit` and `year` keep only the cells of one. `ambiguous` is the other way to read them. `unread` has some value
    in place of the cells that could not be read.
    """

    kind: Literal["unit", "year", "ambiguous", "unread"]
    text: str
    value: Value = None


@dataclass(eq=False)
class Column:
    name: str
    kind: Literal["text", "number", "date"] = "text"
    traits: list[str] = field(default_factory=list)
    """What is known of the cells, such as "money", "unique" or "rising"."""
    values: list[str] = field(default_factory=list)
    """A text column's values in table order, if they are few. A date column's months, as "2025-03"."""
    low: float = 0.0
    high: float = 0.0
    mark: str = "."
    unit: str = ""
    """The one that its cells were converted to, if they have several."""
    notes: list[str] = field(default_factory=list)
    """What must be said beside any answer that uses the column."""
    totals: list[str] = field(default_factory=list)
    """Values that label a total of other rows. Those rows count only when a question names them."""
    spellings: dict[str, list[str]] = field(default_factory=dict)
    """For a name, the other ways in which cells write it."""
    variants: list[Variant] = field(default_factory=list)
    assumed: str = ""
    """How its ambiguous cells were read."""

    @property
    def sql(self) -> str:
        return quote_name(self.name)

    def spelled(self, values: Sequence[str]) -> str:
        """These values in words, with their other spellings."""
        every = {own.casefold(): own[:80] for value in values for own in (value, *self.spellings.get(value, ()))}
        more = [f"{len(every) - SPELLED} more"] if len(every) > SPELLED + 1 else []
        return " or ".join([*list(every.values())[: SPELLED if more else None], *more])

    @property
    def is_amount(self) -> bool:
        return self.kind == "number" and not {"identifier", "serial", "year"} & set(self.traits)

    def is_beyond(self, value: float) -> bool:
        """Whether a figure is so many times its largest that it must be on another scale."""
        return abs(value) >= BEYOND * max(self.high, -self.low)


@dataclass
class Typed:
    column: Column
    values: Sequence[Value]
    sides: dict[str, Sequence[Value]] = field(default_factory=dict)
    """For each kind of variant, what it needs to know of each cell."""


Sides = dict[str, Mapping[str, Value]]


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def is_blank(cell: str) -> bool:
    return _BLANK.fullmatch(cell) is not None


def typed_column(name: str, cells: Sequence[str], table_mark: str | None) -> Typed:
    """`table_mark` is the decimal mark of the table as a whole, for a column that does not prove its own."""
    counts = Counter({cell: count for cell, count in Counter(cells).items() if not is_blank(cell)})
    column, sides = Column(name), Sides()
    read = (
        _as_dates(column, counts, sides) or _as_numbers(column, counts, table_mark, sides) or _as_text(column, counts)
    )
    if others := [cell for cell in counts if cell not in read]:
        if unread := [cell for cell in others if cell[0] in "#=" or re.search(r"\d", cell) or quantities_in(cell[:80])]:
            sides["unread"] = dict.fromkeys(unread, 1.0)
            probes = [-HUGE, HUGE] if column.kind == "number" else [f"{month}-15" for month in column.values[-24:]]
            column.variants += [Variant("unread", _quoted(unread), probe) for probe in probes]
        count = sum(counts[cell] for cell in others)
        column.notes.append(
            f"{count:,} of the cells in {name} could not be read like its other {column.kind}s, "
            f"and {'was' if count == 1 else 'were'} left out: {_quoted(others)}."
        )
    if column.kind != "text" and 0 < (empty := len(cells) - counts.total()) < SPARSE * len(cells):
        column.notes.append(f"{empty:,} of the cells in {name} {'is' if empty == 1 else 'are'} empty.")
    column.traits += [column.kind, "unique" if len(counts) > 0.9 * counts.total() else "repeats"]
    column.traits += ["gaps"] if counts.total() < 0.95 * len(cells) else []
    column.traits += ["constant"] if len(counts) < 2 else []
    return Typed(column, list(map(read.get, cells)), {kind: list(map(own.get, cells)) for kind, own in sides.items()})


def _quoted(cells: Sequence[str]) -> str:
    return ", ".join(f"“{cell[:40]}”" for cell in cells[:5]) + (", …" if len(cells) > 5 else "")


def _fits(counts: Counter[str], read: Callable[[str], object]) -> bool:
    sample = list(islice(counts, 0, None, len(counts) // SAMPLE + 1))
    return sum(counts[cell] for cell in sample if read(cell)) > FITTING * sum(counts[cell] for cell in sample)


def _as_dates(column: Column, counts: Counter[str], sides: Sides) -> Mapping[str, Value]:
    proven, may_be_bare = day_comes_first(counts), _NAMES_DATE.search(column.name.replace("_", " "))
    day_first, is_sure = likely_day_first(counts) if proven is None else (proven, True)

    def read(cell: str, day_first: bool = day_first) -> str | None:
        return read_date(cell, day_first=day_first) or (_bare_date(cell) if may_be_bare else None)

    if not _fits(counts, read):
        return {}
    dates = {cell: day for cell in counts if (day := read(cell))}
    column.kind, column.values = "date", sorted({day[:7] for day in dates.values()})
    column.traits += _order(list(dates.values())) + ([] if day_first else ["month first"])
    if not is_sure:
        sides["ambiguous"] = {cell: read(cell, not day_first) for cell in dates}
        column.assumed, other = (
            f"{column.name} read {own} first" for own in ("day", "month")[:: 1 if day_first else -1]
        )
        column.variants.append(Variant("ambiguous", other))
    return dates


def _bare_date(cell: str) -> str | None:
    """20250304, or a spreadsheet's count of days, as an export that has lost its formats gives it."""
    if re.fullmatch(rf"{YEAR}\d{{4}}", cell):
        return read_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}", day_first=False)
    found = re.fullmatch(r"([2-6]\d{4})(?:[.,]\d+)?", cell)
    return str(date(1899, 12, 30) + timedelta(int(found[1]))) if found else None


def _as_numbers(column: Column, counts: Counter[str], table_mark: str | None, sides: Sides) -> Mapping[str, Value]:
    if not _fits(counts, lambda cell: read_number(cell) or read_number(cell, ",") or amounts_of([cell], ".").values):
        return {}
    proven = decimal_mark(counts) or table_mark
    amounts = amounts_of(counts, proven or ".")
    read, units = amounts.values, Counter(amounts.units.values())
    is_identifier = _NAMES_IDENTIFIER.search(column.name.replace("_", " ")) and all(map(str.isdigit, read))
    is_code = any(re.fullmatch(r"0\d{3,}|\d{16,}", cell) for cell in read) or (
        is_identifier and len(read) < len(counts)
    )
    if is_code or (len(units) > 2 and 2 * max(units.values()) < len(read)) or not read:
        return {}
    column.kind, column.mark, column.low, column.high = "number", proven or ".", min(read.values()), max(read.values())
    column.unit = amounts.converted_to
    column.traits += _number_traits(column, counts, amounts) + _order(list(read.values()))
    column.traits += ["identifier"] if is_identifier and column.high >= 1000 else []
    if len(units) > 1:
        sides["unit"] = amounts.units
        column.variants += [Variant("unit", unit, unit) for unit, _ in units.most_common()]
    if not proven and (doubtful := next((cell for cell in read if re.search(r"\d\.\d", cell)), None)):
        sides["ambiguous"] = amounts_of(counts, ",").values
        column.assumed = f"the point in “{doubtful}” read as a decimal point"
        column.variants.append(Variant("ambiguous", f"the point in “{doubtful}” read as parting thousands"))
    return read


def _number_traits(column: Column, counts: Counter[str], amounts: Amounts) -> list[str]:
    read, units = amounts.values, " ".join(set(amounts.units.values()))
    cents = all(re.search(rf"\{column.mark}\d\d(?!\d)", cell) for cell in islice(read, SAMPLE))
    whole = not cents and all(value.is_integer() for value in read.values())
    traits = {
        "money": bool(_NAMES_MONEY.search(f"{units} {column.name}")),
        "percent": "%" in units + column.name,
        "clock": ":" in units,
        "whole": whole,
        "cents": cents,
        "year": whole and 1000 < column.low <= column.high < 2100 and all(len(cell) == 4 for cell in read),
        "serial": whole and len(read) > 3 and column.high - column.low < 1.2 * len(read) > 0.6 * counts.total(),
        "signed": column.low < 0,
    }
    if 2 * sum(counts[cell] for cell, value in read.items() if value < 0) >= counts.total():
        traits["spending"] = traits["money"] or traits["cents"]
    return [trait for trait, holds in traits.items() if holds]


def _as_text(column: Column, counts: Counter[str]) -> Mapping[str, Value]:
    """ "ACME LIMITED" and "Acme Ltd." are one name, in the spelling that comes first."""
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
    first: dict[str, str] = {}
    names = {cell: first.setdefault(_LEGAL_FORM.sub("", " ".join(cell.casefold().split())), cell) for cell in counts}
    for cell, name in names.items():
        if cell.casefold() != name.casefold():
            column.spellings.setdefault(name, []).append(cell)
    column.values = list(first.values()) if len(first) <= FEW_VALUES else []
    return names


def _order(values: Sequence[float] | Sequence[str]) -> list[str]:
    rises = [before < after for before, after in pairwise(values[:SAMPLE])]  # type: ignore[operator]
    return ["rising"] if sum(rises) > 0.9 * len(rises) else ["falling"] if sum(rises) < 0.1 * len(rises) else []
