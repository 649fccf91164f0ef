"""Searches for a question, and cuts the passages into sentences and rows, each with a score."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_cli.answer.mismatch import mismatch
from rag_cli.answer.weights import probability
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Evidence, Passage
from rag_cli.search.evidence import label_fit, references_of, units_of
from rag_cli.search.find import Hit, find, passages, with_identity, without_naming
from rag_cli.search.identity import Named
from rag_cli.search.languages import can_rerank, crosses, language_asked, multilingual_embedder
from rag_cli.search.matching import Matcher, rarity
from rag_cli.search.question import Question
from rag_cli.search.scope import allowed_documents
from rag_cli.search.spelling import slips
from rag_cli.search.versions import Versions, by_age
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.compounds import held_terms
from rag_cli.text.dates import years_in
from rag_cli.text.links import without_addresses
from rag_cli.text.terms import WORD, content_terms, is_function_word, terms, words

RERANKED = 16
"""How many sentences, those with most of the question's words in the best passages, go to the reranker."""
STEP = 4.0
"""In the reranker's points: the worth of the best passage, of all the question's words, or of a row's label."""
ROW_STEPS = 4
"""Neighbouring rows differ by a word, which the reranker overlooks, so among rows the words count this much more."""
UNRANKED = -12.0
"""The lowest score that the reranker gives."""
FITTED_SIZES = (25, 1000)
"""In chunks. The weights are not carried past the sizes of index that they were fitted on."""
UNEMBEDDED = 0.4
"""The similarity that says nothing either way, for passages without a vector."""
FOR_TABLES = 10
ON_SUBJECT = 0.5
"""The probability of being on the documents' subject, under which a question without an answer is `absent`."""
CITED = 0.4
"""With more of the question in a reference, it is `unsure` and not `absent`."""
ALL_MET = 0.9
"""With this share of the question in one passage it is on the subject, whatever the reranker makes of it."""
LEAST_MET = 0.15
"""With less it is off the subject, where the reranker does not know the language."""
NEAR = (0.3, 0.45)
"""There a multilingual embedder judges better. Its similarity, with half that share added, must reach the first of
these in the smallest index, and the second in a large one."""
NEAR_RISE, NEAR_SPREAD = 0.07, 0.05
"""How that rises with the logarithm of the size, and how far from it the odds are e to 1."""
EMBEDDED = 48
"""How many sentences of the best passages such an embedder scores, in the reranker's place."""
COSINE = 12.0
"""What its cosine is worth in the reranker's points."""
AGES = {"newest": "Latest, current version", "previous": "Previous version", "oldest": "Original, first version"}


@dataclass(frozen=True)
class Found:
    question: Question
    """As it was searched for."""
    passages: Sequence[Sequence[Evidence]] = ()
    """Each passage's sentences and rows in reading order. The passage with the best one comes first."""
    nearest: tuple[Passage, ...] = ()
    is_overview: bool = False
    """The passages are to be given as they stand, and not read for an answer."""
    sides: tuple[str, ...] = ()
    """What a comparison is of."""
    score: float | None = None
    """The reranker's best, where it knows the language of the question and of the documents."""
    met: float = 1.0
    """The share of the question, by the rarity of its words, that the best passage has."""
    signals: dict[str, float] = field(default_factory=dict)
    """What the fitted weights are applied to."""
    mismatch: str | None = None
    """How the best evidence is about something else than the name or period that was asked for."""
    versions: Mapping[Path, Versions] = field(default_factory=dict)
    """For a document that was chosen among several versions, the others."""
    one_document: bool = False
    """The question names its document, so that another's figure is no disagreement."""
    is_pointed_at: bool = False
    """The question itself led to these passages, by a document's name, a page, a date or the like."""
    notes: tuple[str, ...] = ()
    reference: Evidence | None = None
    """An entry in a list of references that has more of the question than any passage."""
    further: tuple[Passage, ...] = ()
    """The nearest passages and a few more, among which to look for a table."""
    is_multilingual: bool = False
    """The similarity among the signals is that of an embedder which knows other languages."""

    @property
    def on_subject(self) -> float:
        """The probability that the question is about these documents."""
        if self.is_pointed_at or self.is_overview or self.met >= ALL_MET:
            return 1.0
        if self.score is not None:
            return probability("subject", self.signals)
        if not self.is_multilingual:
            return float(self.met >= LEAST_MET)
        needed = min(NEAR[0] + NEAR_RISE * (self.signals["size"] - math.log(FITTED_SIZES[0])), NEAR[1])
        return 1 / (1 + math.exp((needed - self.signals["similarity"] - self.met / 2) / NEAR_SPREAD))

    @property
    def seems_off_subject(self) -> bool:
        return self.on_subject < ON_SUBJECT

    def told_in(self, answer: Answer) -> Answer:
        own = self.question
        restated = (own.in_context,) if own.subject or self.notes else ()
        answer = answer if answer.declined else replace(answer, notes=(*self.notes, *answer.notes))
        return replace(answer, nearest=self.nearest, follows=own.subject or None, restated=restated)


def gather(view: View, question: Question, models: Models, options: AskOptions) -> Found:
    allowed = question.focus.among(allowed_documents(view.catalog, options))
    further, named = find(view, question, models, replace(options.search, k=max(options.k, FOR_TABLES)))
    if mended := slips(view, question, further, models):
        text = WORD.sub(lambda word: mended.get(word[0], word[0]), question.text)
        question = question.reworded(text)
        further, named = find(view, question, models, replace(options.search, k=max(options.k, FOR_TABLES)))
    further, versions = by_age(view, question, further, named, allowed)
    cited = [entry for passage in passages(further[: options.k]) for entry in references_of(passage)]
    further = sorted(further, key=_is_references)  # So that they crowd out no evidence.
    hits, sides = further[: options.k], question.sides
    for side in sides if hits else ():  # So that neither crowds out the other.
        own = find(view, question.reworded(side), models, options.search)[0][:1]
        hits = list({hit.stored.id: hit for hit in [*hits, *(replace(h, score=hits[0].score) for h in own)]}.values())
    if not hits:
        return Found(question)
    language = hits[0].stored.document.language
    scorer, nearest = _Scorer(view, question, named, language), tuple(passages(hits))
    ranked, score = scorer.rank(hits, nearest, models, versions)
    ranked.sort(key=lambda units: -best_of(units).score)
    met = max((scorer.met(" ".join(unit.in_context for unit in units)) for units in ranked), default=0.0)
    chunks = view.keywords.size if allowed is None else sum(d.chunks for d in view.catalog.documents(allowed))
    similarities = Matcher(view, models, options.mode, 0).similarities(question.text, [hit.stored for hit in hits])
    # Names are known by their capitals, which every German noun has, and many are spelled otherwise in translation.
    names = () if crosses(view, question, language, models) else question.names
    signals = {
        "similarity": max(similarities.values(), default=UNEMBEDDED),
        "score": score or 0.0,
        "met": met,
        "unknown_names": _unknown(view, scorer.weights.keys() & terms(" ".join(names)), allowed),
        # Among more passages, the best of those off the subject scores higher.
        "size": math.log(min(max(chunks, FITTED_SIZES[0]), FITTED_SIZES[1])),
    }
    doubt = mismatch(view, replace(question, names=names), named, best_of(ranked[0])) if ranked and not sides else None
    return Found(
        question,
        ranked,
        nearest,
        sides=sides,
        score=score,
        met=met,
        signals=signals,
        versions=versions,
        mismatch=doubt,
        one_document=named.sure,
        reference=next((entry for entry in cited if scorer.met(entry.text) > max(met, CITED)), None),
        is_pointed_at=bool(question.focus.labels) or named.sure,
        notes=tuple(f"“{typed}” is taken to mean “{meant}”." for typed, meant in mended.items()),
        further=(*nearest, *passages(further[options.k :])),
        is_multilingual=bool(similarities and multilingual_embedder(view, models)),
    )


def _is_references(hit: Hit) -> bool:
    return {block.kind for block in hit.stored.chunk.blocks} - {"heading"} == {"reference"}


def best_of(units: Sequence[Evidence]) -> Evidence:
    return max(units, key=lambda unit: unit.score)


def _unknown(view: View, wanted: Collection[str], allowed: set[int] | None) -> float:
    """The share of the words that no searched document has."""
    return sum(not view.keywords.count([word], allowed) for word in wanted) / (len(wanted) or 1)


class _Scorer:
    def __init__(self, view: View, question: Question, named: Named, language: str) -> None:
        self._view, self._question, self._named, self._language = view, question, named, language
        self._asked = {*content_terms(question.text), *map(str, question.years)}
        text = without_naming(question.text, named) if named.sure else question.text
        own = language_asked(view, question.typed or question.text)
        text = " ".join(word for word in words(text) if not is_function_word(word, own))
        self.weights = {term: rarity(view, term) for term in content_terms(text, language)}

    def met(self, text: str) -> float:
        own = held_terms(self.weights, without_addresses(text), self._language)
        return sum(weight for term, weight in self.weights.items() if term in own) / (sum(self.weights.values()) or 1)

    def rank(
        self, hits: Sequence[Hit], found: Sequence[Passage], models: Models, versions: Collection[Path]
    ) -> tuple[list[list[Evidence]], float | None]:
        """Each passage's units with their scores, and the best that the reranker gave."""
        rough: list[list[Evidence]] = []
        for hit, passage in zip(hits, found, strict=True):
            source = with_identity(hit, hit.stored.text.partition("\n")[0], self._named).rstrip(": ")
            age, focus = self._question.age, self._question.focus
            # The passage itself does not say that it is the latest, or on page 12, and a model must be told.
            version = AGES[age] if age and passage.path in versions else ""
            source = ", ".join(filter(None, [version, *focus.labels, source]))
            units, behind = list(filter(focus.holds, units_of(passage, source, self._asked))), hits[0].score - hit.score
            rough += [[replace(u, score=STEP * (self._fit(u, hit) - behind)) for u in units]] if units else []
        best = sorted((unit for units in rough for unit in units), key=lambda unit: -unit.score)
        if not (best and can_rerank(self._view, self._question, self._language, models)):
            return self._by_meaning(rough, best[:EMBEDDED], models), None
        chosen = best[:RERANKED]
        logits = dict(
            zip(chosen, models.reranker().score(self._question.text, [u.in_context for u in chosen]), strict=True)
        )
        rows = {unit: self.met(unit.in_context) for unit in chosen if unit.block.kind == "row"}

        def scored(unit: Evidence) -> Evidence:
            lacks = max(rows.values()) - rows[unit] if unit in rows else 0.0
            return replace(unit, score=unit.score + logits.get(unit, UNRANKED) - ROW_STEPS * STEP * lacks)

        return [list(map(scored, units)) for units in rough], max(logits.values())

    def _by_meaning(self, rough: list[list[Evidence]], chosen: list[Evidence], models: Models) -> list[list[Evidence]]:
        """Words cannot tell which sentence answers a question in another language."""
        is_crossing = chosen and crosses(self._view, self._question, self._language, models)
        if not (embedder := is_crossing and multilingual_embedder(self._view, models)):
            return rough
        asked = embedder.embed([self._question.text], query=True)[0]
        cosines = dict(zip(chosen, (embedder.embed([u.in_context for u in chosen]) @ asked).tolist(), strict=True))
        return [[replace(u, score=u.score + COSINE * cosines.get(u, 0.0)) for u in units] for units in rough]

    def _fit(self, unit: Evidence, hit: Hit) -> float:
        """The question's words and a row's label count for a unit, and another year than the question's against."""
        fit = self.met(unit.in_context) + label_fit(unit, self._asked)
        if self._named.sure and (years := set(self._question.years)):
            own = set(years_in(f"{unit.lead_in} {unit.text}"))
            fit -= not own & years if own else 1 - hit.fit
        return fit
