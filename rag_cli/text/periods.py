"""The stretches of time that a question names: "March", "Q2 2025", "FY19", "3 May", "last month", "7d"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

from rag_cli.text.dates import NAMED_YEAR, NO_YEAR, WEEKDAY, YEAR, dates_in, spelled, year_of
from rag_cli.text.numbers import CARDINALS, ORDINALS

Span = tuple[int, int]

_PART_OF_YEAR = re.compile(
    r"(?<![a-z])(?:([qh])([1-4])(?!\d)"
    r"|(first|second|third|fourth|[1-4](?:st|nd|rd|th))[- ](?:\w+ )?(quarter|half))",
    re.IGNORECASE | re.ASCII,
)
_COUNT = rf"\d{{1,9}}|{'|'.join(CARDINALS)}"
_RELATIVE = re.compile(
    rf"\b(?:(this|last|past|next) (?:({_COUNT}) )?(day|week|month|quarter|year)s?|(today|yesterday|tomorrow))\b",
    re.IGNORECASE | re.ASCII,
)
_AGO = re.compile(rf"(?ai)\b(?:(?:an?|{_COUNT}) (?:day|week|month|year)s? ago|(?:the )?day before yesterday)\b")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LAST_DAY = re.compile(rf"(?ai)\b(last )?({'|'.join(_DAYS)})\b")
_WITHIN = ("in the ", "over the ", "during the ")
""" "Last month" is a month of the calendar, and "in the last month" ends today."""
_LANGUAGES = ["en", "de", "fr", "es"]
"""Those whose months are known too. To try every language would take seconds."""
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    text: str

    @property
    def has_year(self) -> bool:
        return self.first.year != int(NO_YEAR)

    @property
    def iso(self) -> str:
        """ "2024", "2024-03" or "2024-03-05", or else its first and last day with a slash between them."""
        for unit, size in (("year", 4), ("month", 7), ("day", 10)):
            if _around(self.first, unit) == (self.first, self.last):
                return self.first.isoformat()[:size]
        return f"{self.first}/{self.last}"

    def in_year(self, year: int) -> Self:
        first, last = (day + relativedelta(year=year) for day in (self.first, self.last))
        return replace(self, first=first, last=last, text=self.text if year == int(NO_YEAR) else f"{self.text} {year}")


def local_today() -> date:
    return datetime.now().astimezone().date()


def parts_of_year(text: str) -> set[str]:
    """Quarters and halves, as "q2" and "h1". Not "the first half", which may be of anything."""
    return {_part(found) for found in _PART_OF_YEAR.finditer(text) if (found[4] or "").lower() != "half"}


def periods_named(text: str, today: date, *, day_first: bool) -> Iterator[tuple[Span, Period]]:
    """From left to right, each as long as it can be."""
    found = [*_dates(text, day_first), *_parts(text), *relative_periods(text, today)]
    years = ((match.span(), year_of(match)) for match in NAMED_YEAR.finditer(text))
    found += [(span, _months(date(year, 1, 1), 12, str(year))) for span, year in years if re.match(YEAR, str(year))]
    position = 0
    for span, period in sorted(found, key=lambda one: (one[0][0], -one[0][1])):
        if span[0] >= position:
            position = span[1]
            yield span, period


def period_written(text: str, now: datetime) -> Period | None:
    """What a whole text stands for, as the value of `--since`. "7d" and "2 weeks ago" are the one day so long ago."""
    text, today = " ".join(text.split()), now.date()
    if not _AGO.fullmatch(text):
        # 01/02/2024 must be the same day whichever comes first.
        one, other = (dict(periods_named(text, today, day_first=first)) for first in (True, False))
        named = dict(relative_periods(text, today, weekdays=True)) | (one if one == other else {})
        if period := named.get((0, len(text))):
            latest = period if period.has_year else period.in_year(today.year)
            return latest if period.has_year or latest.first <= today else period.in_year(today.year - 1)
    if re.search(r"(?i)\d ?m\b", text) or not (found := _counted_back(text, now)):  # "6m" would be six minutes.
        return None
    day, unit = found
    return Period(*_around(day, "day" if _AGO.fullmatch(text) or re.search(r"\d", text) else unit), text)


def _months(first: date, count: int, text: str) -> Period:
    return Period(first, first + relativedelta(months=count, days=-1), text)


def _dates(text: str, day_first: bool) -> Iterator[tuple[Span, Period]]:
    for (start, end), readings in dates_in(text, casual=True):
        day = readings[0 if day_first else -1]
        name = spelled(day.iso)
        weekday = day.day and re.search(rf"(?i)\b{WEEKDAY},? (?:the )?$", text[max(0, start - 16) : start])
        span = (start - len(weekday[0]) if weekday else start, end)
        yield span, Period(day.first, day.first, name) if day.day else _months(day.first, 1, name)


def _part(found: re.Match[str]) -> str:
    number = (found[2] or found[3]).lower()
    return (found[1] or found[4])[0].lower() + (str(ORDINALS.index(number)) if number in ORDINALS else number[0])


def _parts(text: str) -> Iterator[tuple[Span, Period]]:
    for found in _PART_OF_YEAR.finditer(text):
        name = _part(found).upper()
        number, size = int(name[1]), 3 if name[0] == "Q" else 6
        if number * size <= 12:
            period = _months(date(int(NO_YEAR), (number - 1) * size + 1, 1), size, name)
            gap = re.match(r"[-,/ ]*(?:of )?(?:[FC]Y ?(?=\d{4}))?", text[found.end() : found.end() + 12])
            year = gap and NAMED_YEAR.match(text, found.end() + gap.end())
            yield (found.start(), (year or found).end()), period.in_year(year_of(year)) if year else period


def relative_periods(text: str, today: date, *, weekdays: bool = False) -> Iterator[tuple[Span, Period]]:
    """Those that are counted from today. They may overlap. With `weekdays`, "Tuesday" alone is the latest one."""
    for found, first, last in (*_ago(text, today), *_near(text, today), *_weekdays(text, today, bare=weekdays)):
        yield found.span(), Period(first, last, f"{found[0].lower()}, {first} to {last}")


def _near(text: str, today: date) -> Iterator[tuple[re.Match[str], date, date]]:
    for found in _RELATIVE.finditer(text):
        which, count, unit, day = (word.lower() for word in found.groups(""))
        step = {"this": 0, "today": 0, "next": 1, "tomorrow": 1}.get(which or day, -1)
        with suppress(ValueError, OverflowError):  # A count that no calendar has.
            is_rolling = which == "last" and unit != "day" and text[: found.start()].lower().endswith(_WITHIN)
            if count or which == "past" or is_rolling:
                number = CARDINALS.index(count) if count in CARDINALS else int(count or 1)
                first, last = sorted([today, today + _size(unit) * (step * number)])
            else:
                first, last = _around(today + _size(unit) * step, unit)
            yield found, first, last


def _ago(text: str, today: date) -> Iterator[tuple[re.Match[str], date, date]]:
    """ "Two weeks ago" is all of that week."""
    for found in _AGO.finditer(text):
        if counted := _counted_back(found[0], datetime.combine(today, datetime.min.time())):
            yield found, *_around(*counted)


def _weekdays(text: str, today: date, *, bare: bool) -> Iterator[tuple[re.Match[str], date, date]]:
    for found in _LAST_DAY.finditer(text):
        if found[1] or bare:
            day = today + relativedelta(days=-7 if found[1] else -6, weekday=_DAYS.index(found[2].lower()))
            yield found, day, day


def _counted_back(text: str, now: datetime) -> tuple[date, str] | None:
    """The day, and the unit that it was counted in."""
    from dateparser.date import DateDataParser  # A fifth of a second.

    # `now` is the user's already. Left to itself, the library would keep the zone that it first met.
    settings = {"RELATIVE_BASE": now.replace(tzinfo=None), "TIMEZONE": "UTC", "PARSERS": ["relative-time"]}
    found = DateDataParser(languages=_LANGUAGES, settings=settings).get_date_data(text)
    return (found.date_obj.date(), found.period or "day") if found.date_obj else None


def _size(unit: str) -> relativedelta:
    return relativedelta(months=_MONTHS[unit]) if unit in _MONTHS else relativedelta(days=7 if unit == "week" else 1)


def _around(day: date, unit: str) -> tuple[date, date]:
    """The first and last day of its week, month, quarter or year. A week begins on Monday."""
    if unit in _MONTHS:
        first = date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)
    else:
        first = day - timedelta(day.weekday() if unit == "week" else 0)
    with suppress(ValueError, OverflowError):
        return first, first + _size(unit) - timedelta(1)
    return first, date.max
