"""Chooses what the model reads: a few sentences for a fact, whole steps for a how-to, an opening for an overview."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rag_cli.models.loader import Models
from rag_cli.records import Evidence, Passage
from rag_cli.retrieve.identity import Named
from rag_cli.retrieve.matching import rarity
from rag_cli.retrieve.question import Question
from rag_cli.retrieve.search import Hit, passages, with_identity, without_naming
from rag_cli.retrieve.units import points_back, units_of
from rag_cli.store.rows import Document
from rag_cli.store.store import View
from rag_cli.text.terms import content_terms, terms

PASSAGE_MARGIN = 0.45
"""A passage this far behind the best is not read for evidence."""
SCORED = 16
"""How many units, those that share most words with the question, go to the reranker."""
PASSAGE_WEIGHT = 5.0
COVERAGE_WEIGHT = 4.0
MARGIN = 3.5
MOST = 3
MOST_NEIGHBOURS = 4
UNRANKED_SCALE, UNRANKED_ZERO = 25.0, 0.4
"""Without a reranker, the share of the question that a passage meets is mapped onto the reranker's scale."""


@dataclass(frozen=True)
class Selection:
    groups: list[list[Evidence]]
    """Best first. A group is a unit with what it needs to be understood, and is kept or dropped whole."""
    score: float | None
    """How sure it is that the evidence answers the question; None where no score applies."""
    others: Sequence[Evidence] = ()
    """Every unit that was weighed, for finding a file that disagrees."""


class Selector:
    def __init__(
        self, view: View, question: Question, hits: Sequence[Hit], named: Named, models: Models
    ) -> None:
        self._view, self._question, self._named, self._models = view, question, named, models
        self._hits = list(hits)
        self._language = hits[0].stored.document.language
        self._asked = {*content_terms(question.core), *map(str, question.years)}

    def select(self) -> Selection:
        kind = self._question.kind
        ranked = self._ranked()
        if not ranked:
            return Selection([], None)
        score = self._confidence(ranked[0])
        if kind == "how_to" or (kind == "list" and self._has_list(ranked[0])):
            return Selection(self._run_around(self._best_run(ranked)), score, ranked)
        wide = kind in ("list", "comparison", "overview")
        best = [unit for unit in ranked if unit.score >= ranked[0].score - MARGIN * (1 + wide)][
            : MOST * (1 + wide)
        ]
        if kind == "comparison":  # Each file's best, so that no side goes unheard.
            firsts = {unit.passage.path: unit for unit in reversed(ranked)}
            best = list(dict.fromkeys([*sorted(firsts.values(), key=lambda unit: -unit.score)[:3], *best]))
        followed = [unit for unit in ranked if self._hit_of(unit).via == self._hit_of(ranked[0]).stored.id]
        return Selection(
            [self._with_context(unit) for unit in dict.fromkeys(best + followed[:1])], score, ranked
        )

    @cached_property
    def _units(self) -> dict[Hit, list[Evidence]]:
        top = self._hits[0].score
        read = [
            hit
            for hit in self._hits
            if hit.via or hit.score >= top - PASSAGE_MARGIN * (1 + (self._question.kind != "fact"))
        ]
        return {hit: self._cut(hit, passage) for hit, passage in zip(read, passages(read), strict=True)}

    def _cut(self, hit: Hit, passage: Passage, *, whole_blocks: bool = False) -> list[Evidence]:
        source = with_identity(hit, hit.stored.text.partition("\n")[0], self._named).rstrip(": ")
        return units_of(passage, source, self._asked, whole_blocks=whole_blocks)

    def _hit_of(self, unit: Evidence) -> Hit:
        return next(hit for hit, units in self._units.items() if units and units[0].passage is unit.passage)

    @cached_property
    def _weights(self) -> dict[str, float]:
        text = without_naming(self._question.core, self._named) if self._named.sure else self._question.core
        return {term: rarity(self._view, term) for term in content_terms(text, self._language)}

    def _coverage(self, text: str) -> float:
        """The share of the question, by the rarity of its words, that the text has."""
        own = set(terms(text, self._language))
        return sum(weight for term, weight in self._weights.items() if term in own) / (
            sum(self._weights.values()) or 1
        )

    @cached_property
    def _reranks(self) -> bool:
        return self._language == "english" or self._models.reranker().multilingual

    def _ranked(self) -> list[Evidence]:
        """Units by their own score, their words and their passage's score together."""
        rough = {
            unit: PASSAGE_WEIGHT * (hit.score - self._hits[0].score)
            + COVERAGE_WEIGHT * self._coverage(_reading(unit))
            for hit, units in self._units.items()
            for unit in units
        }
        chosen = sorted(rough, key=lambda unit: -rough[unit])[:SCORED]
        if self._reranks:
            logits = self._models.reranker().score(self._question.core, [_reading(unit) for unit in chosen])
        else:
            logits = [UNRANKED_SCALE / 2 * self._coverage(unit.text) for unit in chosen]
        self._logits = {
            (id(unit.passage), unit.span): logit for unit, logit in zip(chosen, logits, strict=True)
        }
        scored = [
            replace(unit, score=rough[unit] + logit) for unit, logit in zip(chosen, logits, strict=True)
        ]
        return sorted(scored, key=lambda unit: -unit.score)

    def _confidence(self, best: Evidence) -> float:
        hit = self._hit_of(best)
        self.features = (
            self._logits[id(best.passage), best.span],
            max(self._logits.values()),
            hit.logit,
            self._coverage(_reading(best)),
            self._coverage(hit.stored.text),
        )
        if not self._reranks:
            return UNRANKED_SCALE * (self._coverage(hit.stored.text) - UNRANKED_ZERO)
        return max(self._logits.values())

    def _with_context(self, unit: Evidence) -> list[Evidence]:
        units = self._units[self._hit_of(unit)]
        at = next(n for n, other in enumerate(units) if other.span == unit.span)
        before = [other for other in units[:at] if other.text == unit.lead][-1:]
        if not before and at and points_back(unit) and units[at - 1].block.kind != "row":
            before = [units[at - 1]]
        after = []
        if unit.text.endswith(":"):  # What it introduces is the answer.
            after = [
                other
                for other in units[at + 1 :]
                if other.block.kind != "text" and other.lead.endswith(unit.text)
            ]
        return [unit, *(replace(other, score=unit.score - 1) for other in [*before, *after[:12]])]

    def _has_list(self, unit: Evidence) -> bool:
        return unit.block.kind in ("item", "row") or unit.text.endswith(":")

    def _best_run(self, ranked: list[Evidence]) -> Evidence:
        """For a how-to, a good passage with steps or commands beats a slightly better one that only talks of them."""
        if self._question.kind != "how_to":
            return ranked[0]
        return max(
            ranked,
            key=lambda u: u.score + MARGIN * any(b.kind in ("item", "code") for b in u.passage.chunk.blocks),
        )

    def _run_around(self, best: Evidence) -> list[list[Evidence]]:
        """The whole list or procedure at the best unit, in order, even where it runs over several chunks."""
        hit = self._hit_of(best)
        near = self._view.catalog.chunks(
            range(hit.stored.id - MOST_NEIGHBOURS, hit.stored.id + MOST_NEIGHBOURS + 1)
        )
        units: list[Evidence] = []
        for stored in near:
            if (
                stored.document.id == hit.stored.document.id
                and (chunk := stored.chunk).section == best.passage.chunk.section
            ):
                passage = best.passage if stored.id == hit.stored.id else replace(best.passage, chunk=chunk)
                units += self._cut(hit, passage, whole_blocks=True)
        at = next(
            (n for n, u in enumerate(units) if u.passage is best.passage and u.span[1] > best.span[0]), 0
        )
        first, last = _extent([unit.block.kind != "text" for unit in units], at)
        return [[replace(unit, score=best.score)] for unit in units[first:last]]


def _extent(steps: list[bool], at: int) -> tuple[int, int]:
    """The run of steps at, after or else before a place, with its lead-in. One paragraph does not end a run."""
    near = [n for n in (at, at + 1, at + 2, at + 3, at - 1, at - 2) if 0 <= n < len(steps) and steps[n]]
    if not near:
        return at, at + 2
    first = last = near[0]
    while first and steps[first - 1]:
        first -= 1
    while any(steps[last + 1 : last + 2]):
        last += 1
    return min(at, max(0, first - 1)), max(at, last) + 1


def _reading(unit: Evidence) -> str:
    return f"{unit.source}: {unit.lead} {unit.text}".replace("  ", " ").lstrip(": ")


def opening_of(view: View, documents: Sequence[Document]) -> Selection:
    """For an overview: each document's first sentences, then the first of each of its main sections."""
    columns = []
    for document in documents:
        near = view.catalog.chunks_of(document.id)
        hits = [Hit(stored, 0.0) for stored in near]
        units, sections = [], set()
        for position, (hit, passage) in enumerate(zip(hits[:400], passages(hits[:400]), strict=True)):
            section = passage.chunk.section[:2]
            if position < 2 or section not in sections:
                found = units_of(passage, hit.stored.text.partition("\n")[0] or document.path.stem, set())
                prose = [unit for unit in found if unit.block.kind == "text" and len(unit.text) > 40] or found
                units += prose[: 4 if position == 0 else 1]
            sections.add(section)
        columns.append(units)
    ordered = sorted(
        ((n, unit) for units in columns for n, unit in enumerate(units)), key=lambda pair: pair[0]
    )
    return Selection([[replace(unit, score=-n)] for n, unit in ordered[:40]], None)
