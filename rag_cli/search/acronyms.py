"""Matches an acronym with its long form, either way, where the documents define it or spell it with capitals.

A question is put in whichever form the passages on its subject use, and the other form is searched for too.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rag_cli.search.languages import language_asked
from rag_cli.search.matching import rarity
from rag_cli.search.question import Question
from rag_cli.store.store import View
from rag_cli.text.terms import content_terms, fold, is_function_word, terms

READ = 30
"""Passages that are looked through for a definition."""
SCANNED = {"used": 1_000, "unknown": 50_000}
"""Passages that are scanned for words with an acronym's initials. It is worth more where no document has it."""
LONGEST = 6
MOST_WORDS = 60
_JOINERS = ("of", "and", "for", "the", "on", "in", "to", "&")
_ACRONYM = re.compile(r"(?<![\w.-])(?:[A-Z]{2,6}(?=s?(?![\w-]|\.\w))|[a-z]{3,5}(?![\w'’-]|\.\w))")
_WORD = re.compile(r"[^\W\d_]+")


class _Pair(NamedTuple):
    typed: str
    other: str
    is_sure: bool = True
    """Two initials match by chance too easily to stand in for each other, unless a document says so."""


def in_own_terms(view: View, question: Question, allowed: Collection[int] | None) -> tuple[Question, str | None]:
    """With a note, if it has been reworded."""
    text, synonyms, notes = question.text, [], []
    for typed, other, is_sure in [*_long_forms(view, text, allowed), *_short_forms(view, text, allowed)]:
        if _whole(other).search(text) or not (pattern := _whole(typed)).search(text):
            continue
        rest = pattern.sub("", text)
        if is_sure and _fit(view, other, rest, allowed) > _fit(view, typed, rest, allowed):
            text = pattern.sub(other, text)
            notes.append(f"“{typed}” is taken to mean “{other}”.")
        synonyms.append(other if pattern.search(text) else typed)
    return replace(question.reworded(text), synonyms=tuple(synonyms)), " ".join(notes) or None


def _long_forms(view: View, text: str, allowed: Collection[int] | None) -> Iterator[_Pair]:
    language = language_asked(view, text)  # The German "mit" is not MIT.
    for typed in list(dict.fromkeys(_ACRONYM.findall(text)))[:MOST_WORDS]:
        is_plain = typed.islower() or (
            text.isupper() and " " in text
        )  # In a question all in capitals, they tell nothing.
        if any(is_function_word(typed.lower() if is_plain else typed, own) for own in ("english", language)):
            continue
        short = typed.upper()
        if is_plain:  # An ordinary word, unless the documents have it in capitals or it cannot be spoken.
            seen = " ".join(_best(view, terms(typed), allowed, 2))
            if (short not in seen or typed.lower() in seen) if seen else re.search("[AEIOUY]", short):
                continue
        holders = _best(view, terms(typed), allowed)
        if defined := Counter(long for held in holders for long in _definitions(short, held)):
            yield _Pair(typed, defined.most_common(1)[0][0])
            continue
        scanned = islice(_texts(view, allowed), SCANNED["used" if holders else "unknown"])
        if len(set(map(fold, spelled := _spellings(short, scanned)))) == 1:
            yield _Pair(typed, spelled[0], is_sure=len(short) > 2)


def _short_forms(view: View, text: str, allowed: Collection[int] | None) -> Iterator[_Pair]:
    found = list(islice(_WORD.finditer(text), MOST_WORDS))
    for at, first in enumerate(found):
        for last in found[at + 1 : at + LONGEST] if not is_function_word(first[0]) else ():
            long = text[first.start() : last.end()]
            if is_function_word(last[0]) or not re.fullmatch(r"[\w &-]+", long):
                continue
            parts = _WORD.findall(long)
            for own in dict.fromkeys([tuple(parts), tuple(part for part in parts if part.lower() not in _JOINERS)]):
                short = "".join(part[0] for part in own).upper()
                if view.keywords.frequency("".join(terms(short)[:1])) and _stands_for(view, short, long, allowed):
                    yield _Pair(long, short)


def _stands_for(view: View, short: str, long: str, allowed: Collection[int] | None) -> bool:
    if not view.keywords.count(wanted := content_terms(long), allowed):
        return False
    forms = [form for held in _best(view, [*terms(short), *wanted], allowed) for form in _definitions(short, held)]
    if len(short) > 2 and any(re.search(rf"\b{short}s?\b", held) for held in _best(view, terms(short), allowed, 5)):
        forms += _spellings(short, _best(view, wanted, allowed))
    return terms(long) in map(terms, forms)


def _initialled(short: str) -> str:
    """A pattern for words with those initials, as "Bank of England" has for BE and for BOE."""
    between = rf"[ -](?:(?:{'|'.join(_JOINERS)}) ){{0,2}}"
    inner = {joiner[0].upper(): f"|{joiner}" for joiner in _JOINERS}
    words = [rf"(?:{re.escape(letter)}[^\W\d_A-Z]+{inner.get(letter, '')})" for letter in short[1:-1]]
    return between.join([rf"{re.escape(short[0])}[^\W\d_A-Z]+", *words, rf"{re.escape(short[-1])}[^\W\d_A-Z]+"])


def _definitions(short: str, text: str) -> list[str]:
    """Words with those initials right beside it, as in "paid time off (PTO)" or "PTO: paid time off"."""
    if short not in text:
        return []
    long = _initialled(short).replace("A-Z]", "]")
    sign = r"(?: ?[(:=|,–—-] ?| is | means | stands for )[\"“]?(?:the )?"
    pattern = rf"\b((?i:{long})){sign}{re.escape(short)}s?\b|\b{re.escape(short)}s?[\"”]?{sign}((?i:{long}))"
    return [before or after for before, after in re.findall(pattern, text)]


def _spellings(short: str, texts: Iterable[str]) -> list[str]:
    """Whole names with those initials, and not some words out of a longer name."""
    pattern = re.compile(rf"{_initialled(short)}\b(?! [A-Z])")
    return [
        match[0]
        for text in texts
        for match in pattern.finditer(text)
        if not re.search(r"\w$|[a-z,] [A-Z]\w+ $", text[max(0, match.start() - 30) : match.start()])
    ]


def _fit(view: View, form: str, rest: str, allowed: Collection[int] | None) -> float:
    """How much of the rest of the question a passage with that form has. -1 if no passage has the form."""
    wanted, own = {term: rarity(view, term) for term in content_terms(rest)}, set(content_terms(form))
    texts = _best(view, [*wanted, *own], allowed)
    held = (set(terms(text)) for text in texts if not form.isupper() or _whole(form).search(text))
    return max((sum(w for term, w in wanted.items() if term in some) for some in held if own <= some), default=-1)


def _whole(form: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(form)}(?=s?(?!\w))", re.NOFLAG if form.isupper() else re.IGNORECASE)


def _best(view: View, wanted: Iterable[str], allowed: Collection[int] | None, most: int = READ) -> list[str]:
    return [
        chunk.text for chunk in view.catalog.chunks(view.keywords.search(dict.fromkeys(wanted, 1.0), most, allowed))
    ]


def _texts(view: View, allowed: Collection[int] | None) -> Iterator[str]:
    for document in view.catalog.document_ids() if allowed is None else sorted(allowed):
        yield from (text for _, text in view.catalog.texts_of(document))
