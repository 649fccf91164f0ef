"""Digits, scales and currencies as people write them, and results written the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

CURRENCY = "$£€¥₹₩₽"
SCALES = {
    word: 10.0**power
    for power, spellings in {
        -2: "cent pence",
        3: "thousand k tausend tsd",
        4: "万",
        6: "million m mn millionen mio millones milioni 百万",
        7: "千万",
        8: "亿",
        9: "billion b bn milliarde milliarden mrd milliard",
        12: "trillion 万亿",
    }.items()
    for word in spellings.split()
}
SIGNS = {
    word: sign
    for sign, spellings in {
        "%": "% ％ percent pct prozent",
        "$": "$ usd dollar dollars 美元",
        "€": "€ eur euro euros 欧元",
        "£": "£ gbp 英镑",
        "¥": "¥ jpy yen cny yuan 元",
        "₹": "₹ inr rupee rupees",
        "₩": "₩ krw",
        "₽": "₽",
    }.items()
    for word in spellings.split()
}
CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
SCALE_WORD = "(?:thousand|million|billion)"
"""The scales in which a table may say that it is."""
_STATED_SCALE = re.compile(
    rf"\b({SCALE_WORD})s\b|[{CURRENCY}(]['’]?(000)s?\b(?!,)|[{CURRENCY}] ?([km]|[mb]n|{SCALE_WORD})\b", re.IGNORECASE
)
_SIGN = "[-+−–]?"
_CODE = rf"(?:[A-Z]{{0,3}}[{CURRENCY}]|[A-Z]{{3}}(?= )|USD|EUR|GBP|CHF|kr\.?|Rs\.?)"
_NUMBER = re.compile(
    rf"'?(?:[~≈] ?|(?i:approx|about|ca?)\.? )?(?P<open>\(? ?{_SIGN} ?)(?P<prefix>{_CODE})? ?(?P<inner>\(? ?{_SIGN} ?)"
    r"(?P<digits>\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,2})?"
    rf"(?P<close> ?\))? ?(?P<suffix>[%{CURRENCY}]|°?[^\W\d]{{1,9}}(?:/\w{{1,3}})?\.?)?(?P<last> ?\)|-)?"
    r"(?:[*†‡]*| ?\([^()]*\)| ?\[\w+\]|(?<=[a-z]) [\d.,]+ [a-z]{1,4})"  # A footnote, or the same in other units.
)
_SPACING = re.compile(r"[\s'’]")
_CLOCK = re.compile(r"\d{1,3}(?::[0-5]\d){1,2}(?:\.\d+)?")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ".,"}
_NO_UNIT = ("st", "nd", "rd", "th", "cr", "dr")


class Number(NamedTuple):
    value: float
    unit: str = ""
    """A currency, "%", a word such as "km", or a colon for each one in a time such as 1:05:30."""
    unit_first: bool = False
    decimals: int = 0


@lru_cache(maxsize=1024)
def scale_of(word: str, *, priced: bool) -> float | None:
    """What a word after a figure multiplies it by. Without a currency, "m" is metres and "b" a letter."""
    word = word.lower().rstrip(".")
    scale = SCALES.get(word) or (SCALES.get(word.removesuffix("s")) if len(word) > 3 else None)
    return scale if scale and scale > 1 and (priced or word not in ("m", "b")) else None


def stated_scale(heading: str) -> str:
    """ "million" for a caption or a column's name that says "in millions" or "£m"."""
    found = _STATED_SCALE.search(heading)
    size = SCALES.get("".join(found.groups("")).lower(), 1e3) if found else None
    return next((word for word in SCALES if SCALES[word] == size), "")


def read_digits(digits: str, mark: str) -> tuple[float, int] | None:
    """The value and the number of decimals. None if `mark` cannot be their decimal mark."""
    whole, _, fraction = _SPACING.sub("", digits).partition(mark)
    other = "," if mark == "." else "."
    if (fraction and not fraction.isdigit()) or (other in whole and not _GROUPED[other].fullmatch(whole)):
        return None
    return float(f"{whole.replace(other, '') or 0}.{fraction or 0}"), len(fraction)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove to be the decimal one. "1,234" proves nothing; "1,23" and "1.234.567" do."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if ("." in cell or "," in cell) and (found := _NUMBER.fullmatch(cell)):
            digits = found["digits"]
            for mark, other in (".,", ",."):
                if digits.count(mark) == 1 and digits.rfind(mark) > digits.rfind(other):
                    votes[mark] += not _GROUPED[mark].fullmatch(digits)
                elif digits.count(mark) > 1:
                    votes[other] += bool(_GROUPED[mark].fullmatch(digits))
    return max(".,", key=votes.__getitem__) if votes.total() else None


def read_number(cell: str, mark: str = ".") -> Number | None:
    """`mark` is the decimal mark. Brackets, a minus on either side and "DR" make a number negative."""
    if not (found := _NUMBER.fullmatch(cell)):
        return _read_clock(cell)
    if not (read := read_digits(found["digits"], mark)):
        return None
    value = float(f"{read[0]:.{read[1]}f}{found['exponent']}") if found["exponent"] else read[0]
    prefix, suffix = found["prefix"] or "", found["suffix"] or ""
    if (found["open"] + found["inner"]).strip("+ ") or found["last"] == "-" or suffix.upper().rstrip(".") == "DR":
        value = -value
    if suffix and (scale := scale_of(suffix, priced=bool(prefix))):
        value, suffix = value * scale, ""
    if suffix.lower().rstrip(".") in _NO_UNIT:
        suffix = ""
    unit = prefix or (suffix.removesuffix("s") if len(suffix) > 3 else suffix)
    return Number(value, unit, bool(prefix), read[1])


def _read_clock(cell: str) -> Number | None:
    if not _CLOCK.fullmatch(cell):
        return None
    return Number(sum(float(part) * 60**n for n, part in enumerate(reversed(cell.split(":")))), ":" * cell.count(":"))


def write_number(value: float, like: Sequence[Number] = (), *, exact: bool = True) -> str:
    """With the unit that the numbers in `like` share. What is not `exact`, such as a mean, is rounded."""
    units = {(number.unit, number.unit_first) for number in like if number.unit}
    unit, first = units.pop() if len(units) == 1 else ("", False)
    sign, size = "-" if round(value, 9) < 0 else "", abs(value)
    if unit.startswith(":"):
        return sign + _write_clock(size, len(unit))
    if not exact:
        size = round(size, 2) if size >= 1 else float(f"{size:.3g}")
    digits = f"{float(f'{size:.13g}'):,.6f}".rstrip("0").rstrip(".")
    is_money = first or (unit and unit in CURRENCY) or any(number.decimals == 2 for number in like)
    if len(digits.partition(".")[2]) == 1 and is_money:
        digits += "0"
    if first:
        return f"{sign}{unit}{' ' if unit[-1].isalpha() else ''}{digits}"
    plural = "s" if len(unit) > 3 and unit.isalpha() and size != 1 else ""
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}{plural}"


def exactly(number: Number) -> str:
    """In a form that can be read in no other way, as "1.250" can."""
    digits = f"{abs(number.value):.12f}" if abs(number.value) < 1 else f"{abs(number.value):.15g}"
    whole, _, fraction = (f"{abs(number.value):.0f}" if "e" in digits else digits).partition(".")
    fraction = fraction.rstrip("0").ljust(min(number.decimals, 2), "0")
    digits = f"{whole}.{fraction.ljust(4, '0') if len(fraction) == 3 else fraction}".rstrip(".")
    parts = (number.unit, digits) if number.unit_first else (digits, number.unit)
    return ("-" if number.value < 0 else "") + " ".join(parts).strip()


def _write_clock(size: float, colons: int) -> str:
    whole, hundredths = divmod(round(size * 100), 100)
    parts = [str(whole // 60**colons), *(f"{whole // 60**n % 60:02}" for n in reversed(range(colons)))]
    return ":".join(parts) + (f".{hundredths:02}" if hundredths else "")
