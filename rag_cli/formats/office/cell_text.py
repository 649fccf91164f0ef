"""A cell's value as the sheet shows it: "£1,200.50", "00501", "7.5%". Dates are in ISO order, which nobody misreads."""

import operator
import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from rag_cli.text.numbers import exactly, read_number

BUILT_IN_FORMATS = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)"),
}  # fmt: skip
"""The formats that Excel's files name by number alone. A currency among them is the reader's own, so none is shown."""

_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]?|General|E[-+][0#]+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_FRACTION = re.compile(r"(?P<whole>[#0,]+ +)?[?#0]+ ?/ ?(?:(?P<fixed>[1-9]\d{0,5})|(?P<free>[?#0]{1,6}))")
_PLACES = ("0", "#", "?")
_LONGEST_FORMAT = 255
_EXACT = Context(prec=1500, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    """One of a format's parts between semicolons. `digits` runs from its first place for a digit to its last."""

    before: str
    digits: tuple[str, ...]
    after: str
    scale: int
    """The power of ten that a percent sign or trailing commas multiply by."""
    condition: tuple[str, Decimal] | None


def cell_text(value: object, code: str = "") -> str:
    """`code` is the cell's number format."""
    match value:
        case bool():
            return str(value).upper()
        case int() | float() if isfinite(value):
            # A spreadsheet keeps 15 digits; what lies beyond is noise from binary fractions.
            number = Decimal(f"{value:.15g}")
            return _formatted(number, code) if 0 < len(code) <= _LONGEST_FORMAT else _general(number)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return str(value.replace(microsecond=0)).removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _:
            return " ".join(str(value).split())


def exact_text(value: object, shown: str) -> str:
    """A number in full with the unit that is shown, if what is shown could be read as another. Otherwise nothing."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not isfinite(value):
        return ""
    if not (number := read_number(shown) or read_number(shown, ",")):
        return "0" if value == 0 and shown and not any(map(str.isalnum, shown)) else ""  # An account's "$ -".
    value = float(f"{value * 100 if number.unit == '%' and abs(value) != abs(number.value) else value:.15g}")
    is_plain = number == read_number(shown) and value == number.value and number.decimals != 3
    return "" if is_plain else exactly(number._replace(value=value))


def _general(number: Decimal) -> str:
    digits = format(number.normalize(), "f")
    return digits if len(digits) < 25 else f"{float(number):.15g}"


def _formatted(number: Decimal, code: str) -> str:
    sections = _sections(code)
    if any(section.condition for section in sections):
        fits = (one for one in sections if not one.condition or _COMPARE[one.condition[0]](number, one.condition[1]))
        section = next(fits, sections[-1])
    else:
        section = sections[1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0]
    text = section.before + _digits(abs(number).scaleb(section.scale), section.digits) + section.after
    # Where only its colour tells that an amount is negative, text needs the sign.
    is_signed = section is not sections[0] and (section[:3] != sections[0][:3]) and re.search(r"[-−(▼]|[CD][Rr]", text)
    return ("-" if number < 0 and not is_signed and re.search("[1-9]", text) else "") + " ".join(text.split())


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append("General" if token.lower() in ("general", "@") else token)
    return [_section(tokens) for tokens in groups[:3]]


def _section(tokens: list[str]) -> _Section:
    if any(token.lower() in ("y", "d", "h", "s") for token in tokens) and not set(tokens) & {"#", "0", "General"}:
        tokens = ["General"]  # A date's format, on a number that is no date.
    places = [
        n for n, token in enumerate(tokens) if token in (*_PLACES, "General") or token[:2].upper() in ("E+", "E-")
    ]
    start, end = (places[0], places[-1] + 1) if places else (len(tokens), len(tokens))
    start -= tokens[start - 1 : start] == ["."] and bool(places)
    while end < len(tokens) and (tokens[end] == "/" or tokens[end].isdigit()) and "?" in tokens:
        end += 1
    commas = next((n for n, token in enumerate(tokens[end:]) if token != ","), len(tokens) - end)
    condition = next(((found[1], Decimal(found[2])) for found in map(_CONDITION.fullmatch, tokens) if found), None)
    before, after = ("".join(map(_literal, side)) for side in (tokens[:start], tokens[end + commas :]))
    return _Section(before, tuple(tokens[start:end]), after, 2 * tokens.count("%") - 3 * commas, condition)


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "_*[" else token.strip('"') if token[0] == '"' else token[-1]


def _digits(number: Decimal, tokens: tuple[str, ...]) -> str:
    if not tokens or "General" in tokens:
        return _general(number) if tokens else ""
    if fraction := _FRACTION.fullmatch("".join(tokens).replace("\\", "")):
        return _fraction(Fraction(number), fraction)
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [token for token in tokens[point:] if token in _PLACES]
    if tokens[-1][0] in "Ee":
        return f"{float(number):.{len(places)}E}"
    whole, _, decimals = f"{number.quantize(Decimal(1).scaleb(-len(places)), context=_EXACT):f}".partition(".")
    decimals = decimals.rstrip("0").ljust(places.count("0"), "0")
    return _whole(whole.lstrip("0") or ("0" if decimals else ""), tokens[:point]) + (f".{decimals}" if decimals else "")


def _whole(digits: str, tokens: tuple[str, ...]) -> str:
    """Digits set into their places from the right, round any signs between them, as in "000-0000"."""
    if "," in tokens:
        return f"{int(digits or 0):,}" if digits or "0" in tokens else ""
    text = ""
    for token in reversed(tokens):
        if token in _PLACES:
            text, digits = (digits[-1:] or ("0" if token == "0" else "")) + text, digits[:-1]
        else:
            text = _literal(token) + text
    return digits + text


def _fraction(number: Fraction, form: re.Match[str]) -> str:
    below = int(form["fixed"] or number.limit_denominator(10 ** len(form["free"]) - 1).denominator)
    above = round(number * below)
    whole, above = divmod(above, below) if form["whole"] else (0, above)
    return " ".join(filter(None, [str(whole or ""), f"{above}/{below}" if above else ""])) or "0"
