"""What a unit means. pint is slow to load, so it loads on first use."""

import re
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pint import UnitRegistry

LANGUAGES = {"german": "de", "french": "fr", "spanish": "es", "italian": "it", "portuguese": "pt", "dutch": "nl"}
"""Those besides English whose number words and durations are read."""
# pint finds a unit in many plain words ("cats" are centi-atmospheres), so only everyday dimensions count.
_EVERYDAY = ("s", "m", "m**2", "m**3", "g", "K", "m/s", "J", "W", "V", "Hz", "bit")
_NOT_UNITS = ("point", "hand", "link", "chain", "pica", "stere", "drop", "shot", "bag", "pixel", "barn", "lambda")
_SPELLINGS = {"c": "degC", "f": "degF", "celsius": "degC", "fahrenheit": "degF", "wk": "week", "wks": "week"}
_SPELLINGS |= {"公里": "km", "千米": "km", "米": "m", "公斤": "kg", "千克": "kg", "克": "g", "毫克": "mg", "gramm": "g"}
_SPELLINGS |= {"milligramm": "mg", "kilogramm": "kg", "kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB"}


class Measure(NamedTuple):
    dimension: str
    size: float
    zero: float
    """Where the unit's scale starts. Only temperatures have one."""


@lru_cache(maxsize=4096)
def measure_of(word: str) -> Measure | None:
    word = re.sub(r"^(?:° ?|degrees? |business |working |calendar |more |full )", "", word)
    if not re.sub(r"[ ²³]", "", word).isalpha():  # pint would read the rest as a formula.
        return None
    starts = [word.lower()] if word.isascii() else [word.lower(), word[:2], word[:1]]
    known = next((_spellings()[start] for start in starts if start in _spellings()), None)
    registry = _registry()
    for spelling in [known] if known else [word.replace("fluid ", "fluid_"), word.lower()]:
        try:
            unit = registry.Unit(spelling)
            zero, one = (registry.Quantity(n, unit).to_root_units() for n in (0.0, 1.0))
        except (AttributeError, TypeError, ValueError):  # pint's errors for what is no unit derive from these.
            continue
        if not str(unit).endswith(_NOT_UNITS) and str(one.units) in _dimensions():
            return Measure(str(one.units), one.magnitude - zero.magnitude, zero.magnitude)
    return None


@cache
def _registry() -> "UnitRegistry[float]":
    from pint import UnitRegistry

    return UnitRegistry()


@cache
def _dimensions() -> set[str]:
    return {str(_registry().Quantity(1.0, unit).to_root_units().units) for unit in _EVERYDAY}


@cache
def _spellings() -> dict[str, str]:
    """Units that pint does not know by these names, among them other languages' words for spans of time."""
    durations = {
        word.lower(): unit
        for code in [*LANGUAGES.values(), "zh"]
        for unit in ("year", "month", "week", "day", "hour", "minute", "second")
        for word in import_module(f"dateparser.data.date_translation_data.{code}").info[unit]
        if len(word) > 2 or not word.isascii()
    }
    return durations | _SPELLINGS
