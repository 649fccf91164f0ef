"""Every condition that a question might put on a table's rows: named, negated, joined, or only implied.

These are only candidates. Each carries features, by which the fitted scorer chooses among them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from rag_cli.tables.columns import Column
from rag_cli.tables.planner.comparisons import cues, date_conditions, number_conditions
from rag_cli.tables.planner.linking import Links
from rag_cli.tables.planner.plan import Condition
from rag_cli.tables.planner.values import equals, time_of, value_conditions
from rag_cli.tables.scorer import steps
from rag_cli.tables.words import stems

_TICKS = "('yes', 'y', 'true', 'x', '✓')"
_NO_WORDS: frozenset[int] = frozenset()


def single_conditions(links: Links) -> list[Condition]:
    named = value_conditions(links)
    found = [condition for condition in named if condition.kind != "un"]
    found += [_negated(links, condition) for condition in named]
    found += [*number_conditions(links), *date_conditions(links)]
    for column in links.table.columns:
        found += _implied_in_report(links, column) if links.table.unpivoted else _implied(links, column)
        found += _present(links, column)
    return found


def _negated(links: Links, condition: Condition) -> Condition:
    name = condition.column.name
    text = condition.text.replace(f"{name} is", f"{name} is not", 1)
    features = ["not|un"] if condition.kind == "un" else cues(links, "not", condition.words)
    sql = f"NOT coalesce({condition.sql}, 0)"
    return replace(condition, sql=sql, text=text, features=(*condition.features, *features), kind="not", when="")


def _present(links: Links, column: Column) -> Iterator[Condition]:
    """A named column may be asked to hold a tick, a value or more than nothing, or not to."""
    if not (words := links.mention_of(column).words):
        return
    if "flags" in column.traits:
        form, sql, texts = "flag", f"{column.sql} IN {_TICKS}", ("is yes", "is not yes")
    elif column.kind == "number" and (column.low <= 0 or "gaps" in column.traits):
        form, sql, texts = "amount", f"{column.sql} > 0", ("is over 0", "is not over 0")
    elif "gaps" in column.traits:
        form, sql, texts = "filled", f"{column.sql} IS NOT NULL", ("is filled in", "is empty")
    else:
        return
    prefixed = any(links.words[n].text.startswith("un") for n in words) and not column.name.lower().startswith("un")
    features = (f"has|{form}", f"has|{form} {links.opening}", *cues(links, "has", words))
    if not prefixed:
        yield Condition(sql, f"{column.name} {texts[0]}", column, words, features, "has")
    features = (f"lacks|{form}", *(["not|un"] if prefixed else cues(links, "not", words) + cues(links, "lacks", words)))
    yield Condition(f"NOT coalesce({sql}, 0)", f"{column.name} {texts[1]}", column, words, features, "has")


def _implied(links: Links, column: Column) -> Iterator[Condition]:
    """What "spend", "owed" or "overdue" may ask of a column without naming it."""
    asked = ["", *dict.fromkeys(word.stem for word in links.words)]

    def implied(sql: str, text: str, names: Sequence[str]) -> Condition:
        features = ("implied|", *(f"{name}|{stem}" for name in names for stem in asked))
        return Condition(sql, text, column, _NO_WORDS, features, "implied")

    header = stems(column.name)[:2]
    if "signed" in column.traits:
        kinds = [*header, *(trait for trait in ("money", "spending", "number") if trait in column.traits)]
        features = (*(f"negative|{stem}" for stem in asked), *(f"negative in|{kind}" for kind in kinds))
        text = f"{column.name} is negative"
        yield Condition(f"{column.sql} < 0", text, column, _NO_WORDS, features, "implied", outgoing=True)
        if column.high > 0:
            yield implied(f"{column.sql} > 0", f"{column.name} is positive", ["positive"])
    elif column.kind == "date" and column.values[0] <= str(links.today)[:7] <= column.values[-1]:
        yield implied(f"date({column.sql}) < '{links.today}'", f"{column.name} is before today", ["past"])
        yield implied(f"date({column.sql}) >= '{links.today}'", f"{column.name} is today or later", ["future"])
    elif "flags" in column.traits:
        sql = f"NOT coalesce({column.sql} IN {_TICKS}, 0)"
        yield implied(sql, f"{column.name} is not yes", [f"not {stem}" for stem in header])
    elif column.kind == "text" and 1 < len(column.values) <= 4:
        for value in column.values:
            yield implied(*equals(column, [value]), [f"implies {stem}" for stem in stems(value)[:1]])


def _implied_in_report(links: Links, column: Column) -> Iterator[Condition]:
    """A question that names no line may mean the total, and one that names no period the latest or the first."""
    values = column.totals[:3] if column.name == "Item" else []
    if column.name == "Heading":
        values = list(dict.fromkeys([*_periods(column)[:1], *column.values[:1], *column.totals[:1]]))
    for rank, value in enumerate(values):
        features = ("implied|", f"implied|{column.name} {rank} {value in column.totals}")
        yield Condition(*equals(column, [value]), column, _NO_WORDS, features, "implied")


def _periods(column: Column) -> list[str]:
    """The first heading of each period, the latest first."""
    first = {time_of(value): value for value in reversed(column.values) if time_of(value)}
    return [first[when] for when in sorted(first, reverse=True)]


def joined_conditions(links: Links, best: Sequence[Condition]) -> Iterator[Condition]:
    """Values of one column as alternatives, or as the ends of a range. `best` is in order of score."""
    for column in links.table.columns:
        own = [condition for condition in best if condition.column is column and condition.kind in ("is", "means")][:5]
        for a, b in combinations(own, 2):
            if a.words - b.words and b.words - a.words:
                yield from _joined(links, sorted((a, b), key=lambda side: min(side.words - (a.words & b.words))))
        apart: list[Condition] = []
        for condition in own:
            if all(condition.words - other.words and other.words - condition.words for other in apart):
                apart.append(condition)
        if len(apart) > 2:
            yield _either(apart, ["or|many"])
        if links.table.unpivoted and column.name == "Heading":
            yield from _implied_pairs(column, own)


def _either(sides: Sequence[Condition], features: Sequence[str]) -> Condition:
    column = sides[0].column
    return Condition(
        f"({' OR '.join(side.sql for side in sides)})",
        " or ".join([sides[0].text, *(side.text.removeprefix(f"{column.name} is ") for side in sides[1:])]),
        column,
        _NO_WORDS.union(*(side.words for side in sides)),
        (*(feature for side in sides for feature in side.features), *features),
        "or",
        tuple(sides),
        note=" ".join(filter(None, (side.note for side in sides))),
        is_yearless=any(side.is_yearless for side in sides),
    )


def _joined(links: Links, sides: list[Condition]) -> Iterator[Condition]:
    a, b = sides
    end, start = max(a.words - b.words), min(b.words - a.words)
    between = links.at(end + 1) if start > end + 1 else links.question[links.words[end].end : links.words[start].start]
    joints = ["", f"by:{between.strip()}", f"apart:{steps(start - end, 2, 5)}", f"after:{links.at(min(a.words) - 1)}"]
    alike = [f"or|alike:{_without_times(a.text) == _without_times(b.text)}"] if a.when and b.when else []
    pair = _either(sides, [*(f"or|{joint}" for joint in joints), *alike])
    yield pair
    if a.when and b.when and a.column.kind == "text":
        low, high = sorted((a.when, b.when))
        inside = [value for value in _periods(a.column) if low <= time_of(value) <= high]
        if len(inside) > 2:
            features = (*a.features, *b.features, *(f"span|{joint}" for joint in joints))
            yield Condition(*equals(a.column, inside), a.column, pair.words, features, "span")


def _without_times(text: str) -> list[str]:
    """What tells "2019 High" from "2018 Low"."""
    return [stem for stem in stems(text) if stem.isalpha() and not time_of(stem)]


def _implied_pairs(column: Column, named: Sequence[Condition]) -> Iterator[Condition]:
    """A change "in 2019" is from the period before, and one with no period is between the latest two."""
    dated = sorted(filter(time_of, column.values), key=time_of, reverse=True)
    periods = [Condition(*equals(column, [value]), column, _NO_WORDS, (), when=time_of(value)) for value in dated]
    for later, name in [*((side, "one") for side in named[:2] if side.when), *((side, "none") for side in periods[:1])]:
        kind = _without_times(later.text)
        alike = [period for period in periods if _without_times(period.text) == kind]
        if earlier := next((period for period in [*alike, *periods] if period.when < later.when), None):
            yield _either([earlier, later], [f"or|{name} named"])
