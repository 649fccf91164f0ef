"""Chooses the few sentences that bear on a claim, and writes them out with what governs them."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.evidence import label_fit, points_back, units_of
from rag_cli.text.language import language_of
from rag_cli.text.terms import content_terms, terms

FEW = 3
"""Sentences in a premise. With more, the model passes more that is false."""
WORDS = 90
"""Short ones, such as the items of a list, may be more, up to so many words."""
DOCUMENTS = 2
RERANKED = 10
ALL_WORDS = 10
"""What having all of a claim's words is worth, in points of the reranker's score."""
MARGIN = 6
"""In those points. A sentence that is further behind the best is about something else."""


def premises(claim: str, evidence: Sequence[Evidence], models: Models) -> Iterator[list[Evidence]]:
    """The sets of sentences to try, each with the nearest first. The model would confuse two documents in one."""
    ranked = nearest(claim, _named_cells(claim, evidence), models)
    for path in list(dict.fromkeys(u.passage.path for u in ranked if u.score > ranked[0].score - MARGIN))[:DOCUMENTS]:
        near = [unit for unit in ranked if unit.passage.path == path]
        left, needed = set(content_terms(claim)).difference(terms(near[0].in_context)), near[:1]
        while adding := [unit for unit in near if left.intersection(terms(unit.text)) and _has_room(needed, unit)]:
            needed.append(max(adding, key=lambda unit: len(left.intersection(terms(unit.text)))))
            left.difference_update(terms(needed[-1].text))
        yield needed
        if len(wide := list(dict.fromkeys([*needed, *near]))[:FEW]) > len(needed):
            yield wide


def _has_room(premise: Sequence[Evidence], unit: Evidence) -> bool:
    return len(premise) < FEW or sum(len(each.text.split()) for each in (*premise, unit)) <= WORDS


def nearest(claim: str, evidence: Sequence[Evidence], models: Models) -> list[Evidence]:
    """The units that come closest to the claim, by its rarer words and by the reranker, with that as their score."""
    held = {unit: set(terms(unit.in_context)) for unit in evidence}
    counts = Counter(term for own in held.values() for term in own)
    weights = {term: math.log(1 + len(held) / (1 + counts[term])) for term in content_terms(claim) or terms(claim)}
    whole = sum(weights.values()) or 1
    scores = {
        u: ALL_WORDS * sum(weights.get(term, 0) for term in own) / whole - len(own) / 500 for u, own in held.items()
    }
    # A translation has few of its source's words, so its figures and the search's scores count too.
    is_unmet = 2 * sum(weight for term, weight in weights.items() if not counts[term]) > whole
    if is_translation := is_unmet and evidence and language_of(claim) != language_of(evidence[0].passage.text):
        scores = {u: s + u.score + ALL_WORDS * bool(_digits(claim) & _digits(u.text)) for u, s in scores.items()}
    near = sorted(held, key=lambda unit: -scores[unit])[:RERANKED]
    if len(near) > 1 and not is_translation and language_of(f"{claim} {near[0].text}") == "english":
        for unit, logit in zip(near, models.reranker().score(claim, [u.in_context for u in near]), strict=True):
            scores[unit] += logit
    return sorted((replace(unit, score=scores[unit]) for unit in near), key=lambda unit: -unit.score)


def _digits(text: str) -> set[str]:
    """1.325 and 1,325 are alike."""
    return set(re.findall(r"\d+", re.sub(r"[.,](?=\d)", "", text)))


def _named_cells(claim: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    """Of a table, only the rows and columns that the claim names. The model would take a neighbour's figure."""
    asked, kept = set(content_terms(claim)), list[Evidence]()
    for _, run in groupby(evidence, key=lambda unit: (id(unit.passage), unit.block.kind == "row")):
        if (rows := list(run))[0].block.kind != "row":
            kept += rows
            continue
        texts = {unit.span: unit.text for unit in units_of(rows[0].passage, "", asked)}
        named = [row for row in rows if label_fit(row, asked)]
        labels = {row: asked.intersection(terms(row.block.cells[0])) for row in named}
        named = [row for row in named if not any(labels[row] < other for other in labels.values())]
        kept += [replace(row, text=texts.get(row.span, row.text)) for row in named or rows]
    return kept


def written(sources: Sequence[Evidence], evidence: Sequence[Evidence]) -> str:
    """In reading order, each with its document and heading, its lead-in, and the sentence that it points back to."""
    wanted = {_place(unit): unit for unit in sources}
    for before, unit in pairwise(evidence):
        if _place(unit) in map(_place, sources) and before.passage is unit.passage and points_back(unit.text):
            wanted.setdefault(_place(before), before)
    parts: dict[str, None] = {}
    for unit in sorted(wanted.values(), key=lambda unit: (unit.passage.id or 0, unit.span)):
        headings = [f"{heading.rstrip(':.')}:" for heading in unit.source.split(" > ") if heading]
        text = f"{unit.text}." if unit.text[-1].isalnum() else unit.text
        parts |= dict.fromkeys(filter(None, [*headings, unit.lead_in, text]))
    return " ".join(parts)


def _place(unit: Evidence) -> tuple[int, tuple[int, int]]:
    return id(unit.passage), unit.span
