"""Years, dates and clock times as people write them: in sentences, questions, file names and cells."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rag_cli.text.numbers import CURRENCY

MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
MONTHS = {name[:size].lower(): n for n, name in enumerate(MONTH_NAMES, 1) for size in (3, None)} | {"sept": 9}
"""The number of each English name and abbreviation."""
_ALL_MONTHS = MONTHS | {
    name: n % 12 + 1
    for n, name in enumerate(
        """januar februar märz april mai juni juli august september oktober november dezember
        janvier février mars avril mai juin juillet août septembre octobre novembre décembre
        enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre""".split()  # noqa: SIM905
    )
}
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
NO_YEAR = "0004"
"""Stands in for the year of "2 March" or "March". It is a leap year."""
IN_ORDER = 5
"""So many dates are hardly in order by chance."""

YEAR = r"(?:19|20)\d\d"
"""What is taken for a year in a cell or a file's name, where 1750 is more often a figure."""
ANY_YEAR = rf"(?:1[6-8]\d\d|{YEAR})"
FISCAL_YEAR = r"\b(?i:[FC]Y) ?'?(?P<fiscal>\d\d)(?!\d)"
NAMED_YEAR = re.compile(
    rf"(?<![\d{CURRENCY}])(?:(?<!\d\.)|(?<=\d\.\d\d\.)){ANY_YEAR}(?![\d%]|\.\d(?!\d?\.\d)|,\d(?!\d{{3}}))"
    rf"|{FISCAL_YEAR}"
)
HEADING_YEAR = re.compile(r"((?:1[89]|2[01])\d\d)(?:\s?[-–/]\s?\d{2,4})?\s?(?:\(\w\)|\*+)?")
"""A year over a column, such as "2019/20" or "2019*"."""
PERIOD = re.compile(r"(?:[FC]Y)?\d{2,4}(?:[QH][1-4])?|[QH][1-4](?:[FC]Y)?\d*|[FC]Y", re.IGNORECASE)
IN_FIGURES = r"(?:\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.])\d\d?(?P=b)(?:\d{4}|\d\d(?![-/.]\d)))"

_NAME = "\ue001"  # Stands in for each letter of a month's name, which keeps the patterns quick to compile.
_MONTH, _FULL_YEAR = rf"{_NAME}{{3,10}}", r"[12]\d{3}(?!\d)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?(?![^\W_]|[.,:]\d(?!\d{3})|%)"
_GAP, _YEAR_GAP = r"\.?[-_/ ]?(?:of |de |the )?", r"\.?,?[-_/ ]?(?:of |de )?"
_AND = rf"(?:, {_DAY}){{0,5}}(?: ?[-–—] ?|,? (?:to|and|or|&|und|bis) (?:the )?)"
# The 17 of "March 3 and 17 people" is no day.
_NO_NOUN = rf"(?! ?{_NAME}| (?!(?:is|are|was|were|will|at|in|of|for|and|or|to|but|each|this|from|with)\b)[a-z])"
_DATE = re.compile(
    rf"(?:(?<![\d{CURRENCY}])(?<!\d[.,:])(?:(?<![a-z^])(?P<before>{_DAY}{_AND})?{_DAY}{_GAP}{_MONTH}"
    rf"|(?:{_FULL_YEAR} ?年 ?)?\d\d? ?月(?: ?\d\d? ?[日号])?)"
    rf"|{_MONTH}{_GAP}{_DAY}(?P<after>{_AND}{_DAY}{_NO_NOUN})?|{_MONTH})(?:{_YEAR_GAP}{_FULL_YEAR})?"
    rf"|(?<![\d{CURRENCY}])(?:{IN_FIGURES}(?!\d)|(?P<month>{YEAR}-[01]\d)(?![-.]?\d))",
    re.IGNORECASE,
)
_CELL = re.compile(
    rf"{IN_FIGURES}|\d{{4}}-\d\d|\d\d?/\d{{4}}|\d{{4}} {_MONTH} \d\d?|\d{{4}}年\d\d?月(?:\d\d?日)?"
    rf"|(?:\d\d? ?{_MONTH}|{_MONTH} \d\d?)(?: ?\d\d| ?\d{{4}})?|{_MONTH}(?: ?\d{{4}})?"
)
_DECORATION = re.compile(rf"^{WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b|[-/.,']")
_TIME = re.compile(r"[ T,]+(\d\d?):(\d\d)(:\d\d)?(?:\.\d+)? ?([ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?$", re.IGNORECASE)
_EITHER_ORDER = re.compile(r"'?(\d\d?)([-/.])(\d\d?)\2(?:\d\d|\d{4})\b")
_WORD = re.compile(r"[A-Za-zÀ-ÿ]+")


class Day(NamedTuple):
    """None for what is not said."""

    year: int | None
    month: int
    day: int | None

    @property
    def iso(self) -> str:
        """As exact as it is known: "2024-03", or "????-03-05"."""
        return f"{self.year or '????'}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")

    @property
    def first(self) -> date:
        return date(self.year or int(NO_YEAR), self.month, self.day or 1)


class Mention(NamedTuple):
    span: tuple[int, int]
    readings: tuple[Day, ...]
    """Two for "3/4/2024": day first, then month first."""


def years_in(text: str) -> list[int]:
    return sorted(set(map(year_of, NAMED_YEAR.finditer(text))))


def year_of(match: re.Match[str]) -> int:
    """Of a match of `NAMED_YEAR` or `FISCAL_YEAR`."""
    return 2000 + int(match["fiscal"]) if match["fiscal"] else int(match[0])


def dates_in(text: str, *, casual: bool = False) -> Iterator[Mention]:
    """In order, with one for each day of "3 and 17 March".

    Questions and file names are `casual`: there "march" is a month, and so is "2011-12".
    """
    for match in _DATE.finditer(_masked(text)):
        if not _is_date(text, match, casual):
            continue
        if match["before"] or match["after"]:
            yield from _each_day(text, match)
        elif readings := readings_of(text[slice(*match.span())]):
            yield Mention(match.span(), readings)


def _masked(text: str) -> str:
    text = text.replace(_NAME, " ")
    return _WORD.sub(lambda word: _NAME * len(word[0]) if word[0].lower() in _ALL_MONTHS else word[0], text)


def _is_date(text: str, match: re.Match[str], casual: bool) -> bool:
    start, end = match.span()
    written, before = text[start:end], text[max(0, start - 2) : start]
    if written.isalpha():  # In a sentence, only its capital tells "March" from "march".
        is_name = re.fullmatch(r"[a-z,][ -]", before) and re.match(r"[A-Z][a-z]{3}|May", written)
        return written.lower() in MONTHS if casual else bool(is_name)
    if re.fullmatch(r"\d\d?[-.]\d\d?[-.]\d\d", written):  # A sort code or a version.
        return False
    mark = match["a"] or match["b"]
    is_in_code = mark in ("-", ".") and (re.match(r"\d[-.]", before) or re.match(r"[-.]\d", text[end : end + 2]))
    return casual or not (is_in_code or match["month"] or re.search(r"\bmay\b(?!.*\d{4})", written))


def _each_day(text: str, match: re.Match[str]) -> Iterator[Mention]:
    """The days share the month and the year. They must rise: the 17 of "room 17 and 3 March" is no day."""
    start, end = match.span()
    days = list(re.compile(rf"(?<!\d){_DAY}", re.IGNORECASE).finditer(match.string, start, end))
    spans = [day.span() for day in days]
    rest = f"{text[start : spans[0][0]]} {text[spans[-1][1] : end]}"
    spans[0], spans[-1] = (start, spans[0][1]), (spans[-1][0], end)
    readings = [readings_of(f"{day[0]} {rest}") for day in days]
    found = [Mention(span, own) for span, own in zip(spans, readings, strict=True) if own]
    if all(one.readings < other.readings for one, other in pairwise(found)):
        yield from found
    else:
        yield from found[-1:] if match["before"] else found[:1]


def readings_of(written: str) -> tuple[Day, ...]:
    """Each day or month of the calendar that one date may mean, with the day first before the month first."""
    figures = re.findall(r"\d+", written)
    named = [_ALL_MONTHS[word] for word in _WORD.findall(written.lower()) if word in _ALL_MONTHS][:1]
    is_in_order = "月" in written or (len("".join(figures[:1])) == 4)
    year = next((figure for figure in figures if len(figure) == 4), None)
    if year:
        figures.remove(year)
    elif len(named + figures) == 3 or re.fullmatch(r"[A-Za-z]{3}-\d\d", written):  # "Jan-25" is a spreadsheet's month.
        year = ("19" if int(figures[-1]) > 68 else "20") + figures.pop()
    parts = [*named, *map(int, figures)]
    found = []
    for month, *day in [parts] if named or is_in_order else [parts[::-1], parts]:
        with suppress(ValueError):
            date(int(year or NO_YEAR), month, day[0] if day else 1)
            found.append(Day(int(year) if year else None, month, day[0] if day else None))
    return tuple(dict.fromkeys(found))


def date_of(label: str) -> str:
    """The most exact date with a year in a file's name or a dateline. 01/02/2024 gives only its year."""
    label = re.sub(r"_|(?<=[a-z]{3})(?=\d)", "-", label)
    label = re.sub(rf"(?<!\d)({YEAR})(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?(?!\d)", r"\1-\2-\3", label)
    label = re.sub(rf"(?<!\d)({YEAR}) (\d\d?) (\d\d?)(?!\d)", r"\1-\2-\3", label)
    found = [own for span, own in dates_in(label, casual=True) if re.search(YEAR, label[slice(*span)])]
    best = min(found, key=lambda own: (not own[0].day, len(own)), default=())
    return best[0].iso[: 4 if len(best) > 1 else None] if best else ""


def recent_year_in(label: str) -> str:
    """The latest that a file's name or a property could be dated."""
    fiscal = [str(year_of(match)) for match in NAMED_YEAR.finditer(label.replace("_", " ")) if match["fiscal"]]
    return max((y for y in re.findall(rf"(?<![\d#]){YEAR}(?!\d)", label) + fiscal if "1950" <= y < "2040"), default="")


def without_dates(name: str) -> str:
    """Of a file's name that has spaces for its punctuation."""
    dated = rf"(?:\b\d\d? ){{0,2}}(?:{_MONTH} (?:\d\d? )?)?(?<!\d){YEAR}(?:(?: ?\d\d){{1,2}})?(?!\d)|{_MONTH}"
    return re.sub(dated, " ", _masked(NAMED_YEAR.sub(lambda year: str(year_of(year)), name)))


def is_only_a_date(stem: str) -> bool:
    """Whether a file is named by its day or month and nothing else, as a daily note is."""
    rest = without_dates(re.sub(rf"(?i)[\W_]+|(?<![a-z]){WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b", " ", stem))
    return not any(map(str.isalpha, rest)) and len(date_of(stem)) > len("2024")


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What the cells prove: 25/03/2025 puts the day first. None where dates in figures leave it open."""
    pairs = {(int(found[1]), int(found[3])) for found in map(_EITHER_ORDER.match, cells) if found}
    days, months = sum(first > 12 for first, _ in pairs), sum(second > 12 for _, second in pairs)
    return None if days == months and any(first != second for first, second in pairs) else days >= months


def likely_day_first(cells: Iterable[str]) -> tuple[bool, bool]:
    """Where no figure is over 12: whether the day seems to come first, and whether that is as good as sure.

    It is where the dates have points, or run in order when read one way alone. One figure that never changes is
    taken for the month, unless it is 1.
    """
    found = [match for match in map(_EITHER_ORDER.match, cells) if match]
    firsts, seconds = ([int(match[n]) for match in found] for n in (1, 3))
    if all(match[2] == "." for match in found):
        return True, True
    days, months = ([read_date(match[0], day_first=first) or "" for match in found] for first in (True, False))
    by_day, by_month = (sorted(own) in (own, own[::-1]) for own in (days, months))
    if by_day != by_month and len(set(days)) >= IN_ORDER:
        return by_day, True
    if len(set(firsts)) == 1 < len(set(seconds)):
        return firsts[0] == 1, False
    return set(seconds) != {1}, False


def read_date(cell: str, *, day_first: bool) -> str | None:
    """A cell that is a date and nothing else, in ISO form, with the time of day if it has one."""
    if len(cell) > 45:
        return None
    if not (time := _TIME.search(cell)):
        return _read_day(cell, day_first)
    day, hour = _read_day(cell[: time.start()], day_first), _hour(int(time[1]), time[4])
    return day and f"{day} {hour:02}:{time[2]}{time[3] or ''}"


@lru_cache(maxsize=8192)
def _read_day(cell: str, day_first: bool) -> str | None:
    cell = cell.removeprefix("'")
    plain = _masked(" ".join(_DECORATION.sub(" ", cell.lower()).split()) if _WORD.search(cell) else cell)
    if not _CELL.fullmatch(plain) or (cell.isalpha() and cell.lower() not in MONTHS):
        return None
    figures = _EITHER_ORDER.match(cell)  # One that cannot be in its column's order is not read in the other.
    days = (day for day in readings_of(cell) if not figures or day.day == int(figures[1 if day_first else 3]))
    return next((day.first.isoformat() for day in days), None)


def times_of(clock: str) -> frozenset[tuple[int, int]]:
    """Each hour and minute that it may mean: "2:30" is by day or by night."""
    text = {"noon": "12 pm", "midnight": "12 am"}.get(clock.lower(), clock.lower())
    hour, minute, *_ = map(int, [*re.findall(r"\d+", text), "0"])
    half = re.search(r"[ap]\.?m", text)
    is_exact = hour > 12 or text.startswith("0") or "uhr" in text
    hours = [_hour(hour, half[0])] if half else [hour] if is_exact else [hour, hour + 12]
    return frozenset((hour % 24, minute) for hour in hours)


def _hour(hour: int, half: str | None) -> int:
    return hour % 12 + (12 if half[0] in "pP" else 0) if half else hour


def spelled(iso: str) -> str:
    """ "5 March 2024" for "2024-03-05", and "March" for "????-03". A slash parts the ends of a stretch of days."""
    if "/" in iso:
        return " to ".join(map(spelled, iso.split("/")))
    year, month, day, *_ = [*iso.split("-"), "", ""]
    name = MONTH_NAMES[int(month) - 1] if month else ""
    return " ".join(filter(None, [day.lstrip("0"), name, year.strip("?").replace(NO_YEAR, "")]))
