"""Parses the files, numbered places and dates that a question names. Whether the index has them is another matter."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from rag_cli.formats.registry import BUILT_IN
from rag_cli.text.dates import WEEKDAY, YEAR, dates_in
from rag_cli.text.numbers import CURRENCY
from rag_cli.text.periods import local_today, relative_periods

Span = tuple[int, int]


class Reference(NamedTuple):
    kind: Literal["file", "place", "date"]
    span: Span
    value: str
    """A file's name; a place's number; or a date in ISO form, with "????" for a year that is not given.

    A week is its first and last day with a slash between them.
    """
    unit: str = ""
    """What kind of place, as "page" or "clause"."""
    last: str = ""
    """Where a range of places ends."""
    is_relative: bool = False
    """A date that is counted from today. Where a document has the same words, it means another."""


PAGES = ("page", "slide")
CAPTIONED = ("figure", "table")
_FILE = re.compile(r"(?<![\w@/.\\~-])[\w~./\\()+-]*[\w)](?P<suffix>\.\w{1,8})(?![\w/@(]|\.\w)")
_SUFFIXES = frozenset(suffix for one in BUILT_IN for suffix in one.suffixes)
_UNITS = "page|slide|clause|section|subsection|article|paragraph|chapter|part|appendix|annex|schedule|rule|item"
_UNITS += "|figure|table|artikel|paragraf|abbildung|tabelle"
_SHORT = {"p": "page", "pp": "page", "pg": "page", "cl": "clause", "sec": "section", "art": "article"}
_SHORT |= {"para": "paragraph", "ch": "chapter", "fig": "figure", "figs": "figure", "abb": "figure", "tab": "table"}
_SAME = {"§": "section", "paragraf": "section", "artikel": "article", "abbildung": "figure", "tabelle": "table"}
_LETTER = r"(?-i:[a-z]| [b-e](?= [A-Z]|\W*$)| a(?= [A-Z]\w*[A-Z]| Abs|\W*$))"
"""Of "§ 7a", which is also written "§ 7 a"."""
_NUMBER = rf"\d{{1,4}}(?:\.\d{{1,3}})*{_LETTER}?(?: ?\(\w{{1,3}}\))*"
_NUMBER += r"|(?-i:[A-Z](?:\.?\d{1,3})?(?:\.\d{1,3})*|[IVX]{2,5})"
ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
_SUBDIVISION = r" (?:Satz|S\.|Nr\.?|Nummer|lit\.|Buchst\.) ?(?:\d{1,2}[a-z]?|[a-z]\b)"
_PLACE = re.compile(
    rf"(?<!\w)(?:(?P<unit>{_UNITS})s? |(?P<short>{'|'.join(_SHORT)})\. ?"
    rf"|(?P<sign>§|(?:fig|abb|art)(?= ?\d))§? ?)(?P<number>{_NUMBER})"
    rf"(?: Abs(?:atz|\.)? ?(?P<paragraph>\d{{1,2}}[a-z]?)"
    rf"| (?-i:(?P<roman>{'|'.join(ROMAN)})(?: \d)?(?= [A-Z]\w*[A-Z])))?"
    rf"(?:{_SUBDIVISION})*"
    rf"(?:(?: ?[-–] ?| to | through | and )(?P<last>\d{{1,4}}(?:\.\d{{1,3}})*))?(?![\w'’]|[.,]\d)",
    re.IGNORECASE,
)


def references_in(text: str) -> list[Reference]:
    """In reading order. None overlaps another."""
    files = (match for match in _FILE.finditer(text) if match["suffix"].lower() in _SUFFIXES)
    found = [Reference("file", match.span(), match[0].lstrip("(")) for match in files]
    for one in (*map(_place, _PLACE.finditer(text)), *_dates(text), *_relative_dates(text)):
        if not any(start < one.span[1] and one.span[0] < end for _, (start, end), *_ in found):
            found.append(one)
    return sorted(found, key=lambda reference: reference.span)


def points_somewhere(query: str) -> bool:
    """A file's name alone does not, since the query may be for what mentions it."""
    return any(
        kind == "place" or (kind == "file" and query[:start].endswith(" in "))
        for kind, (start, _), *_ in references_in(query)
    )


def unit_called(word: str) -> str:
    """ "figure" for "Fig." and "Abbildung"."""
    word = word.lower().rstrip(".")
    return (_SHORT | _SAME).get(word, word)


def _place(match: re.Match[str]) -> Reference:
    """ "§ 4 Abs. 2" and "§ 4 II" are both "4(2)"."""
    paragraph = match["paragraph"] or (match["roman"] and ROMAN.index(match["roman"]) + 1)
    number = match["number"].replace(" ", "") + (f"({paragraph})" if paragraph else "")
    unit = unit_called(match["unit"] or match["short"] or match["sign"])
    return Reference("place", match.span(), number, unit, match["last"] or "")


def _dates(text: str) -> Iterator[Reference]:
    """Years come last, so that one inside a date gives way to it. 01/02/2024 could be in either month."""
    found = [(span, days[0].iso) for span, days in dates_in(text, casual=True) if len(days) == 1]
    for (start, end), value in found + [(year.span(), year[0]) for year in re.finditer(YEAR, text)]:
        written = text[start:end]
        # "May I…", "what may happen", or a person called Jan.
        is_word = written.lower() in ("may", "mar", "jan", "sep", "dec") and (written != "May" or not start)
        is_inside = re.match(rf"[\w.#/{CURRENCY}-]", text[start - 1 : start]) or re.match(r"[\w-]", text[end : end + 1])
        if not (is_word or is_inside):
            yield Reference("date", (start, end), value)


def _relative_dates(text: str) -> Iterator[Reference]:
    """Not "the last day" or "the last week of term", nor the weekday of "Monday 3 March" or "every Monday"."""
    today = local_today()
    for (start, end), period in relative_periods(text, today, weekdays=True):
        written, before, after = text[start:end].lower(), text[:start].lower(), text[end:].lower()
        is_weekday = bool(re.fullmatch(WEEKDAY, written))  # A timetable's Monday is any Monday.
        is_of_other = written.startswith(("last", "next")) and (written.endswith(" day") or after.startswith(" of "))
        is_any = is_weekday and (re.match(r",? (?:the )?\d", after) or re.search(r"\b(?:every|each|a|next) $", before))
        if is_of_other or is_any:
            continue
        if since := re.search(r"\bsince $", before):
            days = replace(period, last=max(period.first, today))
            yield Reference("date", (since.start(), end), days.iso, is_relative=True)
        else:
            span = (start, end + 2 if re.match(r"['’]s\b", after) else end)
            yield Reference("date", span, period.iso, is_relative=not is_weekday)


def falls_in(date: str, period: str) -> bool:
    """Both are in ISO form. A date that is less exact than the period is not known to fall in it."""
    if "/" in period:
        first, last = period.split("/")
        return len(date) == len(first) and first <= date <= last
    return len(date) >= len(period) and all(wanted in ("?", own) for wanted, own in zip(period, date, strict=False))
