"""The stretches of time that a question names: "March", "Q2 2025", "FY19", "3 May", "last month"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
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
_RELATIVE = re.compile(
    rf"\b(?:(this|last|past|next) (?:(\d{{1,9}}|{'|'.join(CARDINALS)}) )?(day|week|month|quarter|year)s?"
    r"|(today|yesterday|tomorrow))\b",
    re.IGNORECASE | re.ASCII,
)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    text: str

    @property
    def has_year(self) -> bool:
        return self.first.year != int(NO_YEAR)

    def in_year(self, year: int) -> Self:
        first, last = (day + relativedelta(year=year) for day in (self.first, self.last))
        return replace(self, first=first, last=last, text=self.text if year == int(NO_YEAR) else f"{self.text} {year}")


def parts_of_year(text: str) -> set[str]:
    """Quarters and halves, as "q2" and "h1". Not "the first half", which may be of anything."""
    return {_part(found) for found in _PART_OF_YEAR.finditer(text) if (found[4] or "").lower() != "half"}


def periods_named(text: str, today: date, *, day_first: bool) -> Iterator[tuple[Span, Period]]:
    """From left to right, each as long as it can be."""
    found = [*_dates(text, day_first), *_parts(text), *_relative(text, today)]
    years = ((match.span(), year_of(match)) for match in NAMED_YEAR.finditer(text))
    found += [(span, _months(date(year, 1, 1), 12, str(year))) for span, year in years if re.match(YEAR, str(year))]
    position = 0
    for span, period in sorted(found, key=lambda one: (one[0][0], -one[0][1])):
        if span[0] >= position:
            position = span[1]
            yield span, period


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


def _relative(text: str, today: date) -> Iterator[tuple[Span, Period]]:
    for found in _RELATIVE.finditer(text):
        which, count, unit, day = (word.lower() for word in found.groups(""))
        step = {"this": 0, "today": 0, "next": 1, "tomorrow": 1}.get(which or day, -1)
        size = (
            relativedelta(months=_MONTHS[unit]) if unit in _MONTHS else relativedelta(days=7 if unit == "week" else 1)
        )
        with suppress(ValueError, OverflowError):  # A count that no calendar has.
            if count or which == "past":
                number = CARDINALS.index(count) if count in CARDINALS else int(count or 1)
                first, last = sorted([today, today + size * (step * number)])
            else:
                first = _start(today, unit) + size * step
                last = first + size - timedelta(1)
            yield found.span(), Period(first, last, f"{found[0].lower()}, {first} to {last}")


def _start(today: date, unit: str) -> date:
    if unit in _MONTHS:
        return date(today.year, today.month - (today.month - 1) % _MONTHS[unit], 1)
    return today - timedelta(today.weekday() if unit == "week" else 0)
