"""What a unit means. pint is slow to load, so it loads on first use."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pint import UnitRegistry

LANGUAGES = {"german": "de", "french": "fr", "spanish": "es", "italian": "it", "portuguese": "pt", "dutch": "nl"}
"""Those besides English whose number words and durations are read."""
# pint finds a unit in many plain words ("cats" are centi-atmospheres), so only everyday dimensions count.
_EVERYDAY = ("s", "m", "m**2", "m**3", "g", "K", "m/s", "J", "W", "V", "Hz", "bit")
_NOT_UNITS = ("point", "hand", "link", "chain", "pica", "stere", "drop", "shot", "bag", "pixel", "barn", "lambda")
_SPELLINGS = {
    word: unit
    for unit, spellings in {
        "degC": "c celsius",
        "degF": "f fahrenheit",
        "km": "公里 千米",
        "m": "米",
        "kg": "kilogramm 公斤 千克",
        "g": "gramm 克",
        "mg": "milligramm 毫克",
        "kWh": "kwh",
        "year": "jahr jahre jahren année années ans año años anno anni ano anos jaar 年",
        "month": "monat monate monaten mois mes meses mese mesi mês maand maanden mnd 月 个月 個月",
        "week": "wk wks woche wochen sem semaine semaines semana semanas sett settimana settimane weken 周 星期",
        "day": "tag tage tagen jour jours día días giorno giorni dia dias dag dagen 日 天",
        "hour": "std stunde stunden heure heures hora horas ora ore uur 小时",
        "minute": "minuten minuto minutos minuti minuut 分 分钟",
        "second": "sek sekunde sekunden seconde secondes seconden seg segundo segundos secondo secondi 秒",
    }.items()
    for word in spellings.split()
}
"""Units that pint does not know by these names."""
_SIZES = {
    "pint": {"us": "pint", "imperial": "imperial_pint"},
    "quart": {"us": "quart", "imperial": "imperial_quart"},
    "gallon": {"us": "gallon", "imperial": "imperial_gallon"},
    "fluid ounce": {"us": "fluid_ounce", "imperial": "imperial_fluid_ounce"},
    "ton": {"us": "short_ton", "imperial": "long_ton", "metric": "tonne"},
}
"""Units whose size depends on the country."""
_SYSTEMS = {"uk": "imperial", "long": "imperial", "short": "us"}
QUALIFIER = (
    r"(?:square|sq|cubic|fluid|fl\.?|business|working|calendar|more|full"
    r"|(?:imperial|UK|US|metric|long|short)(?:[ ]fluid|[ ]fl\.?|(?=[ ](?:pint|quart|gal|ton))))"
)
"""What may stand before the name of a unit."""
WORKING_DAYS = "working day"
"""A dimension of its own, since how long they take depends on when they start."""


class Measure(NamedTuple):
    dimension: str
    size: float
    zero: float
    """Where the unit's scale starts. Only temperatures have one."""


def measure_of(word: str) -> Measure | None:
    """Its first reading."""
    return next(iter(measures_of(word)), None)


@lru_cache(maxsize=4096)
def measures_of(word: str) -> tuple[Measure, ...]:
    """Every reading: a pint is American or imperial, and "mb" is bytes or bits."""
    if re.fullmatch(r"(?i)(?:business |working |work|week)days?|(?:werk|arbeits)tag(?:en?)?", word):
        return (Measure(WORKING_DAYS, 1.0, 0.0),)
    word = re.sub(r"(?i)^(?:° ?|degrees? |business |working |calendar |more |full )", "", word)
    plain = re.sub(r"fl(?:uid|\.)? (?:oz|ounce)", "fluid ounce", re.sub(r"\bgals?$", "gallon", word.lower()))
    sized = re.fullmatch(rf"(?:(\w+) )?({'|'.join(_SIZES)})s?", plain)
    if sized:
        sizes = _SIZES[sized[2]]
        names = [sizes[system] for system in sizes if _SYSTEMS.get(sized[1], sized[1]) in (None, system)]
    elif re.fullmatch(r"(?i)[kmgt]b", word):
        prefix = word[0].upper().replace("K", "k")
        names = [f"{prefix}B", f"{prefix}bit"] if word.islower() else [prefix + word[1].replace("b", "bit")]
    else:
        starts = [word.lower()] if word.isascii() else [word.lower(), word[:2], word[:1]]
        known = [_SPELLINGS[start] for start in starts if start in _SPELLINGS]
        is_name = re.sub(r"[ ²³]", "", word).isalpha()  # pint would read the rest as a formula.
        return tuple(filter(None, map(_measure, known or [word, word.lower()])))[:1] if is_name else ()
    return tuple(filter(None, map(_measure, names)))


def _measure(name: str) -> Measure | None:
    registry = _registry()
    try:
        unit = registry.Unit(name)
        zero, one = (registry.Quantity(n, unit).to_root_units() for n in (0.0, 1.0))
    except (AttributeError, TypeError, ValueError):  # pint's errors for what is no unit derive from these.
        return None
    is_everyday = not str(unit).endswith(_NOT_UNITS) and str(one.units) in _dimensions()
    return Measure(str(one.units), one.magnitude - zero.magnitude, zero.magnitude) if is_everyday else None


@cache
def _registry() -> "UnitRegistry[float]":
    from pint import UnitRegistry

    return UnitRegistry()


@cache
def _dimensions() -> set[str]:
    return {str(_registry().Quantity(1.0, unit).to_root_units().units) for unit in _EVERYDAY}
