"""Links a question's words to a table's columns: by spelling first, and then by meaning."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import permutations

from rag_cli.models.interfaces import Embedder
from rag_cli.tables.columns import Column
from rag_cli.tables.planner.plan import Term
from rag_cli.tables.scorer import steps, weights
from rag_cli.tables.table import Table
from rag_cli.tables.words import Word, is_misspelt, stems, words_of

EMBEDDED_VALUES = 80
_PERIODS = {"month": "%Y-%m", "year": "%Y", "weekday": "%w"}
_WEEKDAY = re.compile(r"weekday|day of (?:the )?week", re.IGNORECASE)
_ASKS = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")


@dataclass(frozen=True)
class Mention:
    words: frozenset[int]
    features: tuple[str, ...]


def _abbreviates(short: str, word: str) -> bool:
    """ "qty" for "quantity", and "pos" for "position"."""
    letters = iter(word)
    clipped = word.startswith(short) or not set(short[1:]) & set("aeiou")
    return 2 < len(short) < len(word) and short[0] == word[0] and clipped and all(c in letters for c in short)


@dataclass(eq=False)
class Links:
    """A question beside one table."""

    question: str
    table: Table
    embedder: Embedder | None
    today: date
    is_word: Callable[[str], bool] = lambda _: False
    """Whether a word is known to be spelled rightly."""
    ordinary: Container[str] = field(default_factory=lambda: weights("words"))

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.question)

    def is_ordinary(self, stem: str) -> bool:
        """Whether questions use the word whatever their table."""
        return f"ordinary|{stem}" in self.ordinary

    def at(self, position: int) -> str:
        """The word there, as a feature has it."""
        if not 0 <= position < len(self.words):
            return "^" if position < 0 else "$"
        return "#" if self.words[position].text[0].isdigit() else self.words[position].text

    @cached_property
    def opening(self) -> str:
        """The word that asks: "who", "how many"."""
        first = next((n for n, word in enumerate(self.words) if word.text in _ASKS), 0)
        return f"how {self.at(first + 1)}" if self.at(first) == "how" else self.at(first)

    @cached_property
    def focus(self) -> int:
        """The position of the first word of substance after the one that asks: "how many of the *orders*"."""
        first = next((n + 1 + (word.text == "how") for n, word in enumerate(self.words) if word.text in _ASKS), 0)
        return next((n for n in range(first, len(self.words)) if self.words[n].is_content), -1)

    @cached_property
    def in_title(self) -> frozenset[int]:
        title = set(stems(self.table.title))
        return frozenset(n for n, word in enumerate(self.words) if word.stem in title)

    @cached_property
    def header_stems(self) -> set[str]:
        columns = self.table.columns
        return set(stems(" ".join(columns[2].values if self.table.unpivoted else [c.name for c in columns])))

    @cached_property
    def terms(self) -> list[Term]:
        columns = self.table.columns
        found = [Term(column.sql, column.name, (column,)) for column in columns]
        for column in (column for column in columns if column.kind == "date"):
            found += [
                Term(f"strftime('{code}', {column.sql})", f"{form} of {column.name}", (column,), form)  # type: ignore[arg-type]
                for form, code in _PERIODS.items()
            ]
        return found + list(_derived([column for column in columns if column.kind == "number"]))

    @cached_property
    def mentions(self) -> dict[Term, Mention]:
        own = {column: self._mention(column.name, n) for n, column in enumerate(self.table.columns)}
        found = {}
        for term in self.terms:
            if term.form == "cell":
                found[term] = own[term.columns[0]]
            elif term.form in _PERIODS:
                words = frozenset(n for n, word in enumerate(self.words) if word.stem.startswith(term.form))
                if term.form == "weekday" and (said := _WEEKDAY.search(self.question)):
                    words = frozenset(n for n, word in enumerate(self.words) if word.start in range(*said.span()))
                found[term] = Mention(words, (f"period named:{bool(words)}", *self._context(words)))
            else:
                a, b = (own[column].words for column in term.columns)
                before = self.at(min(b, default=0) - 1)
                found[term] = Mention(a | b, (f"{term.form} named:{bool(a)} {bool(b)}", f"{term.form} after:{before}"))
        return found

    def mention_of(self, column: Column) -> Mention:
        return self.mentions[self.terms[self.table.columns.index(column)]]

    def _mention(self, name: str, place: int) -> Mention:
        if self.table.unpivoted:  # Its columns' names are not the user's.
            return Mention(frozenset(), ())
        written = words_of(name)
        own = {word.stem: word.text for word in written if word.is_content} or {w.stem: w.text for w in written}
        exact = {n: word.stem for n, word in enumerate(self.words) if word.stem in own}
        near = {
            n: stem
            for stem in own.keys() - exact.values()
            for n, word in enumerate(self.words)
            if word.is_content and self._resembles(word, stem, own[stem])
        }
        words = frozenset(exact | near)
        met, size = len({*exact.values(), *near.values()}), len(own)
        if written and written[-1].stem not in own:  # The "in" that tells "Paid in" from "Paid out".
            met, size = met + any(self.at(n + 1) == written[-1].text for n in words), size + 1
        share = met / max(1, size)
        features = [f"named:{steps(share, 0, 0.49, 0.99)}", *(["misspelt"] if near and not exact else [])]
        features += self._context(words)
        if not words and self.closeness:
            best = max(range(len(self.words)), key=lambda n: self.closeness[n][place])
            closeness = self.closeness[best][place]
            features += [f"means:{n}" for n in range(steps(closeness, 0.1, 0.2, 0.3, 0.45))]
            if closeness > 0.15 and closeness == max(self.closeness[best][: len(self.table.columns)]):
                features += ["means most", *(f"means {feature}" for feature in self._context(frozenset([best])))]
        return Mention(words, tuple(features))

    @staticmethod
    def _resembles(word: Word, stem: str, text: str) -> bool:
        return word.stem == f"un{stem}" or is_misspelt(word.stem, stem) or _abbreviates(text, word.text)

    def _context(self, words: frozenset[int]) -> list[str]:
        if not words:
            return []
        first = min(words)
        earlier = sum(word.is_content for word in self.words[:first])
        around = [f"after:{self.at(first - 1)}", f"before:{self.at(max(words) + 1)}", f"earlier:{min(earlier, 3)}"]
        around += ["after a superlative"] if self.at(first - 1).endswith("est") else []
        return around + ([f"asked for:{self.opening}"] if self.focus in words else [])

    @cached_property
    def categories(self) -> list[tuple[Column, str]]:
        """The values that are matched by meaning: those of text columns that have few."""
        columns = sorted((c for c in self.table.columns if "repeats" in c.traits), key=lambda c: len(c.values))
        plain = [c for c in columns if c.kind == "text" and not {"codes", "long", "names", "flags"} & set(c.traits)]
        return [(column, value) for column in plain for value in column.values][:EMBEDDED_VALUES]

    @cached_property
    def closeness(self) -> list[list[float]]:
        """For each word, how close it is in meaning to each column's name, each category, and the title.

        Embedders differ in how alike they find unrelated words, so 0 is the mean of all these pairs, and 1 the same.
        """
        asked = list(dict.fromkeys(word.text for word in self.words if word.is_content and word.text.isalpha()))
        if not self.embedder or not asked or self.table.unpivoted:
            return []
        known = [*(c.name for c in self.table.columns), *(value for _, value in self.categories), self.table.title]
        vectors = self.embedder.embed([*asked, *(text.lower()[:80] for text in known)])
        cosines = vectors[: len(asked)] @ vectors[len(asked) :].T
        usual = min(0.95, float(cosines.mean()))
        rows = dict(zip(asked, ((cosines - usual) / (1 - usual)).tolist(), strict=True))
        return [rows.get(word.text, [0.0] * len(known)) for word in self.words]


def _derived(numbers: Sequence[Column]) -> Iterator[Term]:
    """A quantity times a price, and one amount less another of its kind."""
    amounts = [column for column in numbers if column.is_amount and not {"clock", "percent"} & set(column.traits)][:6]
    for a, b in permutations(amounts, 2):
        if "whole" in a.traits and "money" not in a.traits and ("money" in b.traits or "whole" not in b.traits):
            yield Term(f"({a.sql} * {b.sql})", f"{a.name} × {b.name}", (a, b), "product")
        if ("money" in a.traits) == ("money" in b.traits):
            yield Term(f"({a.sql} - {b.sql})", f"{a.name} − {b.name}", (a, b), "gap")
