"""Conditions on the text cells that a question names, whole or in part, misspelt or by another word."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from rag_cli.tables.columns import Column, quote_text
from rag_cli.tables.planner.linking import Links
from rag_cli.tables.planner.plan import Condition
from rag_cli.tables.scorer import steps
from rag_cli.tables.words import is_misspelt, words_of
from rag_cli.text.dates import NAMED_YEAR, read_date, year_of
from rag_cli.text.periods import parts_of_year

MATCHES = 200
"""The most values fetched for a word in a column. A condition on more still covers them all."""
SPELLINGS = 20_000
SPELLED_OUT = 12
MEANS = 0.33
"""How close in meaning a word must be to a category to be tried as its name."""
ALIKE = 0.75
"""The share of their letters that look-alike names have in common, as Iran and Iraq do."""


@dataclass
class _Match:
    value: str
    size: int
    stems: dict[int, str] = field(default_factory=dict)
    """The value's word for each of the question's that meets one."""

    @property
    def share(self) -> float:
        return len(set(self.stems.values())) / self.size


def value_conditions(links: Links) -> list[Condition]:
    spellings = [_spellings(links, n) for n in range(len(links.words))]
    found = [
        condition
        for place, column in enumerate(links.table.columns)
        if column.kind == "text"
        for condition in _in_column(links, column, _matches(links, place, spellings))
    ]
    # "Top suppliers" speaks of the column Supplier, though some cell may say "Supplier fees".
    headers = {n for own in links.mentions.values() if "named:3" in own.features for n in own.words}
    found = [own for own in found if not own.words <= headers or "value|share:4" in own.features]
    named = {n for condition in found for n in condition.words}
    return found + list(_by_meaning(links, named | {n for m in links.mentions.values() for n in m.words}))


def _spellings(links: Links, position: int) -> list[str]:
    """The word's stem, or else the table's words that it may be meant for."""
    word, db = links.words[position], links.table.db
    if not word.is_content or db.execute("SELECT 1 FROM _words WHERE word = ? LIMIT 1", [word.stem]).fetchone():
        return [word.stem]
    if len(word.stem) < 4 or not word.stem.isalpha() or word.stem in links.header_stems:
        return []
    query = f"SELECT DISTINCT word FROM _words WHERE word > ?1 AND word < ?1 || char(1114111) LIMIT {SPELLINGS}"
    if word.text.endswith("est"):  # "highest" is no slip for a priority of High.
        return []
    near = [known for (known,) in db.execute(query, [word.stem[0]]) if is_misspelt(word.stem, known)]
    if near and links.is_word(word.text):  # "Austria" is no slip for Australia, though "Italian" may stand for Italy.
        near = [known for known in near if _is_derived(word.stem, known) or _is_derived(known, word.stem)]
    return near[:3] or ([word.stem[2:]] if word.stem.startswith("un") else [])


def _is_derived(adjective: str, name: str) -> bool:
    """Whether one stem is the other's with the ending of "Indian", "Italian", "Japanese" or "Kurdish"."""
    return adjective.startswith(name) and adjective.endswith(("an", "es", "ish"))


def _matches(links: Links, place: int, spellings: Sequence[Sequence[str]]) -> list[_Match]:
    query = f"SELECT value, size FROM _words WHERE word = ? AND place = ? ORDER BY size LIMIT {MATCHES}"
    found: dict[str, _Match] = {}
    for n, stems in enumerate(spellings):
        for stem in stems:
            for value, size in links.table.db.execute(query, [stem, place]):
                found.setdefault(value, _Match(value, size)).stems[n] = stem
    for match in found.values():
        if match.share < 1:  # "of" counts only between other words of the value.
            weighty = [n for n in match.stems if links.words[n].is_content]
            inside = range(min(weighty, default=0), max(weighty, default=-1) + 1)
            match.stems = {n: stem for n, stem in match.stems.items() if n in inside}
    return sorted((match for match in found.values() if match.stems), key=lambda match: -match.share)


def _in_column(links: Links, column: Column, matches: list[_Match]) -> Iterator[Condition]:
    """For each set of words that some value has: the values that fit them best, and all that have them."""
    groups: dict[frozenset[int], list[_Match]] = defaultdict(list)
    matches = matches if links.table.unpivoted else _as_typed(links, matches)
    for match in matches:
        groups[frozenset(n for n in match.stems if links.words[n].is_content) or frozenset(match.stems)].append(match)
    for words in sorted(groups, key=lambda words: -len(words) - 2 * groups[words][0].share)[:5]:
        own = groups[words]
        if column.values:
            own.sort(key=lambda match: (-match.share, column.values.index(match.value)))
        holding = [match for match in matches if words <= match.stems.keys() and match.value not in column.totals]
        rivals = [f"rivals:{min(len(holding), 3)}", *(["outdone"] if any(words < other for other in groups) else [])]
        spellings = [match.value for match in own if match.share == 1 and not links.table.unpivoted]
        for rank, match in enumerate(own[: 3 if links.table.unpivoted else 1]):
            if links.table.unpivoted or match.share == 1 or len(holding) == 1:
                facts = [f"share:{steps(match.share, 0.25, 0.49, 0.74, 0.99)}", f"rank:{rank}", *rivals]
                facts += ["total"] if match.value in column.totals else []
                yield _condition(links, column, match, facts, spellings or [match.value])
        if len(holding) > max(1, len(spellings)):
            facts = ["several", f"several, best:{steps(own[0].share, 0.49, 0.99)}", *rivals[1:]]
            yield _condition(links, column, own[0], facts, [match.value for match in holding], one=False)


def _as_typed(links: Links, matches: list[_Match]) -> list[_Match]:
    """Of "read", "reading" and "to read", only the longest that the question spells out, if it spells one out."""
    typed = f" {' '.join(word.text for word in links.words)} "
    alike: dict[frozenset[str], list[tuple[_Match, str]]] = defaultdict(list)
    for match in matches:
        own = words_of(match.value)
        alike[frozenset(w.stem for w in own if w.is_content)].append((match, f" {' '.join(w.text for w in own)} "))
    lost = set()
    for group in alike.values():
        said = [text for _, text in group if text in typed]
        said = [text for text in said if typed.count(text) > sum(text in other for other in set(said) - {text})]
        lost |= {match.value for match, text in group if said and text not in said}
    return [match for match in matches if match.value not in lost]


def equals(column: Column, values: Sequence[str]) -> tuple[str, str]:
    """As SQL and in words."""
    test = f"= {quote_text(values[0])}" if len(values) == 1 else f"IN ({', '.join(map(quote_text, values))})"
    return f"{column.sql} {test}", f"{column.name} is {column.spelled(values)}"


def _has(links: Links, column: Column, match: _Match, values: Sequence[str]) -> tuple[str, str]:
    sql, text = equals(column, values)
    if len(values) > SPELLED_OUT:
        words = [n for n in match.stems if links.words[n].is_content] or list(match.stems)
        place = links.table.columns.index(column)
        stems = dict.fromkeys(match.stems[n] for n in sorted(words))
        each = (f"SELECT value FROM _words WHERE place = {place} AND word = {quote_text(stem)}" for stem in stems)
        sql = f"{column.sql} IN ({' INTERSECT '.join(each)})"
    return sql, text


def _condition(
    links: Links, column: Column, match: _Match, facts: list[str], values: Sequence[str], *, one: bool = True
) -> Condition:
    words = frozenset(match.stems)
    own = [links.words[n] for n in sorted(words)]
    headers = {n for term, mention in links.mentions.items() if term.form == "cell" for n in mention.words}
    written, said = words_of(match.value), set(match.stems.values())
    as_written = [word.text for word in written]
    spelled = {text.removesuffix("s") for text in as_written}
    beside = {n for n in links.mention_of(column).words if min(words) - 3 <= n <= max(words) + 2}
    marks = {
        "misspelt": any(links.words[n].stem != stem for n, stem in match.stems.items()),
        "start only": any(len(stem) > len(links.words[n].stem) + 1 for n, stem in match.stems.items()),
        "digits": all(word.text[0].isdigit() for word in own),
        "function words": all(not word.is_content for word in own),
        "header too": words <= headers,
        "title too": words <= links.in_title,
        "other ending": any(word.text.removesuffix("s") not in spelled for word in own),
        "ordinary": all(links.is_ordinary(word.stem) for word in own if word.is_content)
        and (match.share < 1 or any(not {w.text, w.text.removesuffix("s")}.intersection(as_written) for w in own))
        and not (links.table.unpivoted or max(words) + 1 in beside or any(word.capital for word in own)),
        f"opens the value:{'unique' in column.traits}": match.share < 1 and own[0].stem == written[0].stem,
    }
    facts = [
        *facts,
        f"gaps:{steps(max(words) - min(words) + 1 - len(words), 0, 2)}",
        *(mark for mark, holds in marks.items() if holds),
        *(f"also says:{word.stem}" for word in written[:8] if column.name == "Heading" and word.stem not in said),
        *column.traits,
    ]
    form = "item" if links.table.unpivoted else "value"
    features = [f"{form}|{fact}" for fact in facts] + [f"is|after:{links.at(min(words) - 1)}"]
    features += [f"is|word:{own[0].stem}"] if len(own) == 1 and own[0].text.isalpha() else []
    features += ["is|column beside"] if beside - words else []
    kind = "un" if any(links.words[n].stem == f"un{stem}" for n, stem in match.stems.items()) else "is"
    test, when = (equals(column, values), time_of(match.value)) if one else (_has(links, column, match, values), "")
    return Condition(*test, column, words, tuple(features), kind, when=when, is_one=one, values=tuple(values))


def time_of(heading: str) -> str:
    """A key that sorts headings such as "2019", "Q3 2020" and "June 30, 2018" in time. Empty for other text."""
    if day := read_date(heading, day_first=True):
        return day
    year = NAMED_YEAR.search(re.sub(r"\bF(?=\d\d\b)", "FY", heading))  # Some reports write "F19".
    return (str(year_of(year)) if year else "") + min(parts_of_year(heading), default="").upper()


def _is_another_name(links: Links, position: int, column: Column) -> bool:
    """Spain is close in meaning to Italy, and is not it. A name is known by its capital, or by a look-alike value."""
    word = links.words[position]
    is_capitalized = word.capital and not links.question[word.start : word.end].isupper()  # "UK" abbreviates.
    return is_capitalized or bool(get_close_matches(word.text, map(str.lower, column.values), cutoff=ALIKE))


def _by_meaning(links: Links, taken: set[int]) -> Iterator[Condition]:
    start = len(links.table.columns)
    for n, closeness in enumerate(links.closeness):
        ranked = sorted(range(len(links.categories)), key=lambda k: -closeness[start + k])
        if n in taken or not ranked or (best := closeness[start + ranked[0]]) < MEANS:
            continue
        column, value = links.categories[ranked[0]]
        if _is_another_name(links, n, column) or links.is_ordinary(links.words[n].stem):
            continue
        margin = best - max([*closeness[:start], closeness[-1], *(closeness[start + k] for k in ranked[1:2])])
        features = [f"means|{k}" for k in range(1 + steps(best, 0.4, 0.5, 0.6))]
        features += [f"means|margin:{steps(margin, 0, 0.1, 0.2)}", f"means|after:{links.at(n - 1)}"]
        note = f"“{links.words[n].text}” was taken to mean {value}."
        features.append(f"is|word:{links.words[n].stem}")
        yield Condition(
            *equals(column, [value]), column, frozenset([n]), tuple(features), "means", note=note, values=(value,)
        )
