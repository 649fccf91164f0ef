"""A column's figures with their units. Grams become kilograms where most are; pounds never become euros."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rag_cli.text.numbers import SIGNS, Number, read_number
from rag_cli.text.units import measure_of

_TWO_UNITS = re.compile(r"(\d+) ?([a-z]+)\.?,? ?(\d+(?:\.\d+)?) ?([a-z]*)\.?", re.IGNORECASE)


class Amounts(NamedTuple):
    values: dict[str, float]
    """By cell."""
    units: dict[str, str]
    """By cell, if any cell has one. A bare figure has the commonest."""
    converted_to: str


def amounts_of(cells: Iterable[str], mark: str) -> Amounts:
    numbers = {cell: number for cell in cells if (number := _in_two_units(cell) or read_number(cell, mark))}
    values = {cell: number.value for cell, number in numbers.items()}
    written = Counter(number.unit for number in numbers.values() if number.unit)
    if not written:
        return Amounts(values, {}, "")
    [(usual, _)] = written.most_common(1)
    factors = {unit: _factor(unit, usual) for unit in (*written, "")}
    values = {cell: number.value * (factors[number.unit] or 1) for cell, number in numbers.items()}
    units = {cell: _sign(usual if factors[number.unit] else number.unit) for cell, number in numbers.items()}
    is_converted = any(factors[number.unit] not in (None, 1) for number in numbers.values())
    return Amounts(values, units, usual if is_converted and len(set(units.values())) == 1 else "")


def _sign(unit: str) -> str:
    return unit if unit == "CNY" else SIGNS.get(unit.lower(), unit)  # The yuan shares the yen's sign.


def _factor(unit: str, usual: str) -> float | None:
    """What turns a figure into the usual unit. Among times such as 1:30, a bare 2 is 2:00."""
    if not unit:
        return 60.0 ** usual.count(":")
    if _sign(unit) == _sign(usual) or unit[0] == usual[0] == ":":
        return 1.0
    if not (unit.isalpha() and usual.isalpha()) or {unit.lower(), usual.lower()} & SIGNS.keys():
        return None
    is_time = not {"h", "hr", "hrs", "hour"}.isdisjoint((unit.lower(), usual.lower()))
    own, other = (measure_of("min" if is_time and word == "m" else word) for word in (unit, usual))
    return own.size / other.size if own and other and own.dimension == other.dimension and not own.zero else None


def _in_two_units(cell: str) -> Number | None:
    """ "1 h 30 min", "1h30" or "5 ft 10 in", in the larger unit. "10 km 6.2 mi" says one thing twice."""
    if not (found := _TWO_UNITS.fullmatch(cell)) or not (found[4] or found[2] == "h"):
        return None
    factor = _factor(found[4] or "min", found[2])
    part = factor and factor * float(found[3])
    return Number(int(found[1]) + part, found[2]) if part is not None and part < 1 else None
