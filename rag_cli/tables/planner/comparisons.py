"""Conditions that compare: a number column with a figure or another column, and a date column with a period."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise, permutations

from rag_cli.tables.columns import Column
from rag_cli.tables.planner.linking import Links
from rag_cli.tables.planner.plan import Condition
from rag_cli.tables.scorer import steps
from rag_cli.tables.words import Word
from rag_cli.text.dates import NO_YEAR, YEAR
from rag_cli.text.numbers import CURRENCY, SCALES, scale_of, stated_scale, write_number
from rag_cli.text.periods import Period, periods_named

_OPERATORS = {"=": "", ">": "over ", "<": "under ", ">=": "at least ", "<=": "at most "}
_IN_TIME = {"=": "in", ">": "after", "<": "before", ">=": "in or after", "<=": "in or before"}
_WEEKDAYS = {name.lower(): [(n + 1) % 7] for n, name in enumerate(calendar.day_name)} | {"weekend": [0, 6]}


@dataclass(frozen=True)
class NamedPeriod(Period):
    words: frozenset[int]
    """The positions of the question's words that name it."""


def periods_in(question: str, words: Sequence[Word], today: date, *, day_first: bool) -> Iterator[NamedPeriod]:
    for (start, end), period in periods_named(question, today, day_first=day_first):
        if own := frozenset(n for n, word in enumerate(words) if word.start < end and start < word.end):
            yield NamedPeriod(period.first, period.last, period.text, own)


def cues(links: Links, operator: str, words: frozenset[int]) -> list[str]:
    """The words round a mention, as evidence for an operator."""
    first, last = min(words), max(words)
    around = [
        "",
        f"after:{links.at(first - 1)}",
        f"after:{links.at(first - 2)} {links.at(first - 1)}",
        f"before:{links.at(last + 1)} {links.at(last + 2)}",
        f"before:{links.at(last + 2)} {links.at(last + 3)}",
        *(f"near:{links.at(n)}" for n in range(max(0, first - 4), first)),
    ]
    return [f"{operator}|{cue}" for cue in around]


def number_conditions(links: Links) -> Iterator[Condition]:
    columns = [column for column in links.table.columns if column.kind == "number" and "clock" not in column.traits]
    in_header = {stem for stem in links.header_stems if re.fullmatch(YEAR, stem)}
    places = [n for n, word in enumerate(links.words) if word.number is not None and word.stem not in in_header][:4]
    periods = periods_in(links.question, links.words, links.today, day_first=True)
    has_dates = any(column.kind == "date" for column in links.table.columns)
    dated = {n for period in periods if has_dates and len(period.words) > 1 for n in period.words}
    for column in columns[:20]:
        figures = [_figure(links, n, column) for n in places if n not in dated or "year" in column.traits]
        figures = [own for own in figures if column.is_amount or len(own[1]) == 1]  # No row is number "1m".
        for sign in ("", "-") if "signed" in column.traits and not links.table.unpivoted else ("",):
            for value, words in figures:
                is_place = links.words[min(words)].is_ordinal and links.words[min(words)].text.isalpha()
                for operator, phrase in {"=": ""}.items() if is_place else _OPERATORS.items():
                    test = f"{operator} {value:.15g}", phrase + _write(value, column)
                    yield _compared(links, column, sign, operator, test, value, words)
            for (low, a), (high, b) in pairwise(figures):
                if low < high and min(b) - max(a) < 3:
                    test = f"BETWEEN {low:.15g} AND {high:.15g}", f"{_write(low, column)} to {_write(high, column)}"
                    yield _compared(links, column, sign, "between", test, low, a | b)
    yield from _two_columns(links, columns[:8])


def _two_columns(links: Links, columns: list[Column]) -> Iterator[Condition]:
    for a, b in permutations(columns, 2):
        if words := links.mention_of(b).words:
            other = links.mention_of(a)
            facts = [f"two columns|{fact}" for fact in (*other.features[:1], *a.traits)]
            facts.append(
                f"two columns|alike:{set(a.traits) & {'money', 'whole'} == set(b.traits) & {'money', 'whole'}}"
            )
            for operator in "<>":
                text = f"{a.name} is {_OPERATORS[operator]}{b.name}"
                features = (*facts, *cues(links, operator, words), f"two columns|after:{links.at(min(words) - 1)}")
                yield Condition(f"{a.sql} {operator} {b.sql}", text, a, words | other.words, features, "compares")


def _write(value: float, column: Column) -> str:
    return f"{value:g}" if "year" in column.traits else write_number(value)


def _figure(links: Links, position: int, column: Column) -> tuple[float, frozenset[int]]:
    """ "2,000 million" is 2,000 in a column that is itself in millions."""
    word = links.words[position]
    value = word.number or 0.0
    if f" {links.question[: word.start]}".rstrip(CURRENCY).endswith(" -"):
        value = -value
    after = links.words[position + 1].text.replace("grand", "k") if position + 1 < len(links.words) else ""
    is_priced = links.question[: word.start].rstrip().endswith(tuple(CURRENCY))
    if not (scale := scale_of(after, priced=is_priced or after == "m")):
        return value, frozenset([position])
    if stated := stated_scale(column.name) or stated_scale(links.table.title):
        scale /= SCALES[stated]
    elif not is_priced and column.is_beyond(value * scale):
        scale = 1  # "100 m" is metres, or the column does not say that it is in millions.
    return value * scale, frozenset([position, position + 1])


def _compared(
    links: Links, column: Column, sign: str, operator: str, test: tuple[str, str], value: float, words: frozenset[int]
) -> Condition:
    word, mention = links.words[min(words)], links.mention_of(column)
    distance = min((abs(n - m) for n in mention.words for m in words), default=99)
    priced = links.question[max(0, word.start - 1) : word.start] in tuple(CURRENCY)
    shape = "ordinal" if word.is_ordinal else "spelled" if word.text.isalpha() else "priced" if priced else "plain"
    shape = "year" if shape == "plain" and len(word.text) == 4 and 1800 < value < 2100 else shape
    shape = "code" if links.question[: word.start][-1:].isalpha() else shape
    facts = [
        *(["multiple dropped"] if len(words) == 2 and operator != "between" and abs(value) == word.number else []),
        *(["header too"] if word.stem in links.header_stems else []),
        f"distance:{steps(distance, 1, 2, 4, 50)}",
        f"in range:{column.low <= (-value if sign else value) <= column.high}",
        f"{operator} {shape}",
        *(f"{shape} {trait}" for trait in column.traits),
        *(feature for feature in mention.features if feature.startswith("means:")),
        *(["outgoing"] if sign else []),
        *(["title too"] if words <= links.in_title else []),
    ]
    features = [*(f"figure|{fact}" for fact in facts), *cues(links, operator, words)]
    features += [f"negative|{word.stem}" for word in links.words if sign]
    sql = f"{sign}{column.sql} {test[0]}" + (f" AND {column.sql} < 0" if sign else "")
    text = f"{column.name} is {'negative and its size is ' if sign else ''}{test[1]}"
    own = words | {n for n in mention.words if distance < 5}
    kind, when = "is" if operator == "=" else "compares", f"{value:04.0f}" if "year" in column.traits else ""
    return Condition(sql, text, column, own, tuple(features), kind, when=when, outgoing=bool(sign))


def date_conditions(links: Links) -> Iterator[Condition]:
    for column in (column for column in links.table.columns if column.kind == "date"):
        day_first = "month first" not in column.traits
        named = list(periods_in(links.question, links.words, links.today, day_first=day_first))[:4]
        named = [period for period in named if not _names_a_file(links, period)]
        last_year = next((period.first.year for period in reversed(named) if period.has_year), None)
        dated = [_with_year(period, column, last_year) for period in named]
        day = f"date({column.sql})"
        for period, (own, years) in zip(named, dated, strict=True):
            tests = {">": own.last, "<": own.first, ">=": own.first, "<=": own.last}
            for operator, limit in tests.items():
                yield _dated(links, column, operator, f"{day} {operator} '{limit}'", own)
            if len(years) > 1:
                sql = f"strftime('%m-%d', {column.sql}) BETWEEN '{period.first:%m-%d}' AND '{period.last:%m-%d}'"
                yield replace(_dated(links, column, "=", sql, period), is_yearless=True)
            else:
                yield _dated(links, column, "=", f"{day} BETWEEN '{own.first}' AND '{own.last}'", own)
        for (start, (own, _)), (_, (b, _)) in pairwise(zip(named, dated, strict=True)):
            wraps = own.first > b.first and not start.has_year  # From November to February.
            a = start.in_year(b.first.year - 1) if wraps else own
            span = NamedPeriod(a.first, b.last, f"{a.text} to {b.text}", a.words | b.words)
            yield _dated(links, column, "between", f"{day} BETWEEN '{span.first}' AND '{span.last}'", span)
        for n, word in enumerate(links.words):
            if days := _WEEKDAYS.get(word.text.removesuffix("s")):
                sql = f"strftime('%w', {column.sql}) IN ({', '.join(repr(str(number)) for number in days)})"
                text, own_words = f"{column.name} is on a {word.text.removesuffix('s').title()}", frozenset([n])
                yield Condition(sql, text, column, own_words, ("period|", *cues(links, "=", own_words)))


def _names_a_file(links: Links, period: NamedPeriod) -> bool:
    """ "The April file" may have rows of other months."""
    files = [column for column in links.table.columns if column.name == "File" and column.kind == "text"]
    return any(max(period.words) + 1 in links.mention_of(column).words for column in files)


def _with_year(period: NamedPeriod, column: Column, named: int | None) -> tuple[NamedPeriod, list[int]]:
    """A period without a year takes the question's, or the latest in which the column has it. Also gives all those."""
    if period.has_year:
        return period, []
    months = range(period.first.month, period.last.month + 1)
    years = [named] if named else sorted({int(month[:4]) for month in column.values if int(month[5:]) in months})
    year = max(years, default=int(column.values[-1][:4]))
    return period.in_year(int(NO_YEAR) if column.values[-1].startswith(NO_YEAR) else year), years


def _dated(links: Links, column: Column, operator: str, sql: str, period: NamedPeriod) -> Condition:
    mention = links.mention_of(column)
    first = column is next(other for other in links.table.columns if other.kind == "date")
    has_years = not column.values[-1].startswith(NO_YEAR)
    facts = ["", f"first column:{first}", *(f for f in mention.features if f.startswith(("named", "means:")))]
    facts += ["title too"] if period.words <= links.in_title else []
    facts += ["no years"] if period.has_year and not has_years else []
    features = (*(f"period|{fact}" for fact in facts), *cues(links, operator, period.words))
    phrase = "on" if operator == "=" and period.first == period.last else _IN_TIME.get(operator, "from")
    text, kind = f"{column.name} is {phrase} {period.text}", "is" if operator == "=" else "compares"
    return Condition(sql, text, column, period.words, features, kind, when=str(period.first))
