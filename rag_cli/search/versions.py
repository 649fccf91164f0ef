"""Chooses among versions of a document: the newest, unless the question asks for another.

Two passages are versions of each other if two of three things hold: their files have the same name but for dates and
version marks, their words are much the same, and the question speaks of age, as with "latest". A passage never gives
way to one that has less of the question, so one set of minutes does not hide another.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rag_cli.search.find import Hit
from rag_cli.search.identity import Named
from rag_cli.search.matching import rarity
from rag_cli.search.question import Age, Question
from rag_cli.store.keyword_files import name_of
from rag_cli.store.rows import Document, StoredChunk
from rag_cli.store.store import View
from rag_cli.text.dates import MONTHS, without_dates, years_in
from rag_cli.text.periods import parts_of_year
from rag_cli.text.terms import content_terms, fold, terms

LEADING = 3
"""The best passages, for which other versions are looked for."""
COMPARED = 60
ALIKE = 0.6
"""The share of their words, figures aside, that two passages must have in common."""
COVERS = 0.75
"""Where the question speaks of age: how much of what one passage has of it the other must have."""
_NUMBER = re.compile(r"(?:\b|(?<=[a-z]{3}))(?:v|ver|version|rev|revision|edition) ?(\d+(?: \d+)*)\b")
_STAGES = {"old": -1, "archive": -1, "draft": -1, "new": 1, "revised": 1, "updated": 1, "final": 2}
"""Words in a file's name that mark a version, in their usual order."""


class Versions(NamedTuple):
    age: Age | None
    """None where none was passed over, and the others are later documents of its series, such as minutes."""
    others: Sequence[StoredChunk]
    """Their passages on the same subject, the newest first."""
    is_by_time: bool = False
    """Only the files' own times told their order."""


def by_age(
    view: View, question: Question, hits: list[Hit], named: Named, allowed: Collection[int] | None
) -> tuple[list[Hit], dict[Path, Versions]]:
    """The hits with the wanted version in place of the others. A question that names a period has chosen already."""
    has_month = any(fold(name) in MONTHS for name in question.names)
    if question.years or question.sides or has_month or parts_of_year(question.text):
        return hits, {}
    found: dict[Path, Versions] = {}
    passed_over: set[int] = set()
    age, hits = question.age or "newest", list(hits)
    for at, hit in enumerate(hits[:LEADING]):
        own = hit.stored.document
        has_kin = any(h.stored.document.id != own.id and _family(h.stored.document) == _family(own) for h in hits)
        if own.id in passed_over or own.path in found or not (question.age or has_kin or _family(own) != _plain(own)):
            continue
        others = [*_alike(view, hit.stored, question, allowed), *(other.stored for other in hits)]
        others = [other for other in others if not named.sure or named.fit.get(other.document.id, 0) >= hit.fit]
        weights = {term: rarity(view, term) for term in content_terms(question.text, own.language)}
        same = _versions_of(hit.stored, others, weights, by_subject=bool(question.age))
        if chosen := chosen_by_age(list(same), age, by_time=bool(question.age)):
            rest = [same[document] for document in _newest_first(same) if document != chosen]
            hits[at] = replace(hit, stored=same[chosen])
            found[chosen.path] = Versions(age, rest, chosen_by_age(list(same), age, by_time=False) is None)
            passed_over |= {chunk.document.id for chunk in rest}
        elif len(series := _versions_of(hit.stored, others, weights, by_subject=True)) > 1 and not question.age:
            later = [d for d in _newest_first(series) if chosen_by_age([own, d], "newest", by_time=False) is d]
            found |= {own.path: Versions(None, [series[document] for document in later])} if later else {}
    kept: dict[int, Hit] = {}
    for hit in (hit for hit in hits if hit.stored.document.id not in passed_over):
        kept.setdefault(hit.stored.id, hit)
    return list(kept.values()), found


def _alike(view: View, chunk: StoredChunk, question: Question, allowed: Collection[int] | None) -> list[StoredChunk]:
    """The search gives identical passages one slot, so they are looked for afresh."""
    wanted = dict.fromkeys(sorted(_frame(chunk)), 1.0) | dict.fromkeys(content_terms(question.text), 3.0)
    ids, blocks = view.keywords.search(wanted, COMPARED, allowed), question.focus.blocks
    return view.catalog.chunks(id_ for id_ in ids if blocks is None or id_ in blocks)


def among_versions(documents: Sequence[Document], age: Age | None) -> Document | None:
    """The one that is wanted, if all are versions of one document. Minutes that are named by their date are not."""
    are_daily = any(d.properties.date_source == "name" and len(d.properties.date) > len("2024") for d in documents)
    is_one = len(set(map(_family, documents))) == 1 and not are_daily
    return chosen_by_age(documents, age or "newest", by_time=bool(age)) if is_one else None


def chosen_by_age(documents: Sequence[Document], age: Age, *, by_time: bool = True) -> Document | None:
    """None where their order is not known."""
    ordered = _in_order(documents, by_time=by_time)
    if len(ordered) < 2:
        return None
    same = ordered[{"newest": -1, "previous": -2, "oldest": 0}[age]]
    return same[0] if len({document.path.with_suffix("") for document in same}) == 1 else None


def _versions_of(
    chunk: StoredChunk, others: Sequence[StoredChunk], weights: Mapping[str, float], *, by_subject: bool
) -> dict[Document, StoredChunk]:
    """The passage itself, and the likeliest of each other document that is a version of it.

    `weights` are the question's. With `by_subject` the files of a series need not have the same words, nor files with
    the same words a series.
    """
    found, own, best = {chunk.document: chunk}, _frame(chunk), dict[Document, float]()
    for other in others:
        is_kin = _family(other.document) == _family(chunk.document)
        is_dated = "file" not in (chunk.document.properties.date_source, other.document.properties.date_source)
        if other.document == chunk.document or not (is_kin or (is_dated and by_subject)):
            continue
        theirs = _frame(other)  # A revision may add a paragraph, so the shorter of two in a series is the measure.
        likeness = len(own & theirs) / ((min(len(own), len(theirs)) if is_kin else len(own | theirs)) or 1)
        covers = _met(weights, chunk, other) >= (COVERS if by_subject else 1) * _met(weights, chunk) > 0
        if covers and (likeness >= ALIKE or (is_kin and by_subject)) and likeness > best.get(other.document, -1):
            found[other.document], best[other.document] = other, likeness
    return found


def _newest_first(documents: Iterable[Document]) -> list[Document]:
    return [document for same in reversed(_in_order(list(documents), by_time=True)) for document in same]


def _in_order(documents: Sequence[Document], *, by_time: bool) -> list[list[Document]]:
    """Oldest first, by the first thing that tells them apart. The file's own time is the last resort."""
    stated = min(len(d.properties.date) if d.properties.date_source != "file" else 0 for d in documents)
    have_years = all(years_in(_plain(document)) for document in documents)  # Which may be a folder's.

    def age(document: Document) -> tuple[object, ...]:
        name, day = _plain(document), document.properties.date
        number = [int(part) for part in "".join(_NUMBER.findall(name)[-1:]).split()]
        stage = sum(_STAGES.get(word, 0) for word in name.split())
        year = years_in(name)[-1:] if have_years else []
        return year, day[:stated], number, stage, day if by_time and not stated else ""

    return [list(same) for _, same in groupby(sorted(documents, key=age), key=age)]


def _plain(document: Document) -> str:
    name = name_of(document).removesuffix(" ".join(document.properties.aliases))
    return " ".join(re.findall(r"[^\W_]+", fold(name)))


@lru_cache(1024)
def _family(document: Document) -> str:
    rest = _NUMBER.sub(" ", without_dates(_plain(document)))
    return " ".join(word for word in rest.split() if word not in _STAGES)


def _frame(chunk: StoredChunk) -> set[str]:
    return {term for term in content_terms(chunk.text, chunk.document.language) if term.isalpha()}


def _met(weights: Mapping[str, float], *chunks: StoredChunk) -> float:
    """The weight of the question's terms that they all have."""
    held = [set(terms(f"{name_of(chunk.document)} {chunk.text}", chunk.document.language)) for chunk in chunks]
    return sum(weight for term, weight in weights.items() if all(term in own for own in held))
