"""Where the generator does not restate a turn: whether it is a follow-up, and what to read for it if it is.

A turn that stands alone is answered as `ask` would answer it. A follow-up is searched for twice: with the
conversation's subject, and by its own words within the documents that the conversation has come to.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Literal

from rag_cli.answer.extent import section_of
from rag_cli.answer.gather import UNRANKED, Found, best_of, gather
from rag_cli.answer.pipeline import Gather
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Evidence, Passage
from rag_cli.search.evidence import units_of
from rag_cli.search.matching import rarity
from rag_cli.search.question import MAX_CHARACTERS, Focus, Question, parse
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.names import names_in
from rag_cli.text.terms import WORD, content_terms, is_function_word, terms, words

Search = Callable[[Question], Found]
Intent = Literal["more", "other", "answer"]

FOLLOW_UP = {"bias": 9.43, "surprise": -0.23, "same": 1.02, "score": -0.35}
"""A logistic regression, which benchmarks/chat/turns.py fits."""
FEW_WORDS = 2
"""Where no model knows the language, a turn with no more telling words than this is a follow-up."""
RECALLED = 200
"""Characters of an earlier question or answer that the reader and the search are given."""
OWN_FIRST = -3.0
"""From this score of the reranker's, what the turn's own words have found is read first."""
EXAMPLES: dict[Intent, tuple[str, ...]] = {
    "more": ("Tell me more.", "Go on.", "Can you elaborate on that?", "Anything else?", "More details, please."),
    "other": ("What about the other one?", "And the second one?", "And the alternative?"),
    "answer": ("Why is that?", "When was that?", "Who did it?", "How much is it?", "What does that mean?"),
}
ALIKE = 0.5
"""How far a turn's cosine with an example must lie on the way from the other examples' up to 1."""


def following(history: Sequence[Answer]) -> Gather:
    """The search for a conversation's next turn."""

    def search(view: View, question: Question, models: Models, options: AskOptions) -> Found:
        asked, found = _follow(view, question, history, models, lambda each: gather(view, each, models, options))
        return replace(found, question=asked)

    return search if history else gather


def _follow(
    view: View, question: Question, history: Sequence[Answer], models: Models, search: Search
) -> tuple[Question, Found]:
    alone = search(question)
    last, question = history[-1], replace(question, typed=question.typed or question.text)
    if question.focus.labels or (last.outcome == "absent" and not last.follows):
        return question, alone
    intent = intent_of(view, question.text, models)
    if intent == "answer" and not _is_follow_up(view, question, last, alone, models):
        return question, alone

    subject = (last.follows or last.question)[-MAX_CHARACTERS // 4 :]
    question = replace(question, subject=subject, earlier=_asked(last), said=last.text or "")
    if intent == "more":
        return question, _unread(view, question, history)
    if intent == "other" and (other := _other(view, question, search)):
        return other
    if swapped := _swapped(view, question, last, models):
        question = _reworded(question, swapped)
        return replace(question, subject=swapped), search(question)
    question, found = _in_context(view, question, last, alone, search)
    return replace(question, earlier=f"{question.earlier} {_answered(last, models)}".rstrip()), found


def signals_of(question: Question, last: Answer, alone: Found, models: Models) -> dict[str, float]:
    continuity = models.reader().continuity(_asked(last), (last.text or "I do not know.")[:RECALLED], question.text)
    return continuity._asdict() | {"score": UNRANKED if alone.score is None else alone.score, "bias": 1.0}


def _is_follow_up(view: View, question: Question, last: Answer, alone: Found, models: Models) -> bool:
    """A turn that finds a good answer by itself seldom is."""
    if (language := next(iter(view.languages))) != "english":
        return len(content_terms(question.text, language)) <= FEW_WORDS and not question.names
    return math.fsum(FOLLOW_UP[name] * value for name, value in signals_of(question, last, alone, models).items()) > 0


def _asked(last: Answer) -> str:
    return " ".join(text[-RECALLED:] for text in (last.follows, last.question) if text)


def _answered(last: Answer, models: Models) -> str:
    """The last answer in a few words. Unless it is told them, the reader answers the last question again."""
    if not (last.text and models.reader().knows(last.text)):
        return ""
    return f"{models.reader().extract(_asked(last), last.text).words}."


def intent_of(view: View, turn: str, models: Models) -> Intent:
    """By the nearest example, if it is near enough."""
    if not view.has_vectors:
        return "answer"
    labelled = [(intent, text) for intent, texts in EXAMPLES.items() for text in texts]
    embedder = models.index_embedder(*view.catalog.embedder)
    vectors = embedder.embed([turn, *(text for _, text in labelled)], query=True)
    cosines = sorted(zip((vectors[1:] @ vectors[0]).tolist(), labelled, strict=True))
    (usual, _), (best, (intent, _)) = cosines[len(cosines) // 2], cosines[-1]
    return intent if best - usual >= ALIKE * (1 - usual) else "answer"


def _cited(answer: Answer) -> list[Passage]:
    return [citation.passage for citation in answer.citations or [answer.closest] if citation]


def _documents(view: View, passages: Sequence[Passage]) -> set[int]:
    return {document.id for path in {p.path for p in passages} if (document := view.catalog.document(path))}


def _in_context(view: View, question: Question, last: Answer, alone: Found, search: Search) -> tuple[Question, Found]:
    """The two searches' passages, in turns. A name in the last answer may be what a "she" stands for."""
    names = [name for name in names_in((last.text or "")[:RECALLED]) if name not in question.earlier]
    joined = search(parse(" ".join([question.earlier, *names, question.text])[-MAX_CHARACTERS:]))
    if not joined.passages:
        return question, alone
    near = [*_cited(last), *joined.nearest[:1]]
    question = replace(question, focus=Focus(_documents(view, near)))
    own = search(question)
    by_own = {units[0].passage.id: units for units in own.passages}
    cited = {passage.id for passage in _cited(last)}
    known = sorted(joined.passages, key=lambda units: units[0].passage.id not in cited)
    lists = [own.passages, known][:: 1 if (own.score or 0) >= OWN_FIRST and content_terms(question.text) else -1]
    ranked = {units[0].passage.id: units for pair in zip_longest(*lists, fillvalue=()) for units in pair if units}
    passages = [_levelled(by_own.get(id_, units)) for id_, units in ranked.items()][: len(joined.passages)]
    is_bare = len(content_terms(question.text)) <= 1  # "Why?" has no words for a passage to meet.
    signals = joined.signals | {"met": 1.0 if is_bare else own.met}
    nearest = tuple(units[0].passage for units in passages)
    return question, replace(
        own, passages=passages, nearest=nearest, signals=signals, score=joined.score, met=joined.met, sides=()
    )


def _levelled(units: Sequence[Evidence]) -> list[Evidence]:
    """The scores of two searches do not compare, so each passage's best is 0."""
    best = best_of(units).score
    return [replace(unit, score=unit.score - best) for unit in units]


def _unread(view: View, question: Question, history: Sequence[Answer]) -> Found:
    """What the section last quoted from says further, and then what it says before."""
    last = next((answer for answer in reversed(history) if _cited(answer)), None)
    if last is None or not (held := _held(view, _cited(last)[0])):
        return Found(question)
    quotes = [citation.quote for answer in history for citation in answer.citations]
    units = [u for p in section_of(view, held) for u in units_of(p, " > ".join(p.chunk.section), set())]
    is_read = [any(unit.passage.chunk.body[slice(*unit.span)].strip() in quote for quote in quotes) for unit in units]
    start = next((n for n, unit in enumerate(units) if is_read[n] and unit.passage is held), 0)
    for part in (range(start, len(units)), range(start)):
        if unread := [units[n] for n in part if not is_read[n]]:
            passage = unread[0].passage
            return Found(question, [[unit for unit in unread if unit.passage is passage]], (passage,), is_overview=True)
    return Found(
        question, [[unit for unit in units if unit.passage is held]], (held,), mismatch="That section says no more."
    )


def _held(view: View, passage: Passage) -> Passage | None:
    """The index may have been updated since."""
    return passage if passage.id is not None and view.catalog.chunks([passage.id]) else None


def _other(view: View, question: Question, search: Search) -> tuple[Question, Found] | None:
    """The other is the sentence most like the best one. The subject loses the word that parts the two."""
    found = search(parse(question.subject))
    if len(units := list(chain(*found.passages))) < 2:
        return None
    best = best_of(units)
    first = set(terms(best.text))
    other = max((u for u in units if u is not best), key=lambda u: (len(first.intersection(terms(u.text))), u.score))
    second = set(terms(other.text))
    telling = [w for w in words(question.subject) if not is_function_word(w) and set(terms(w)) & (first - second)]
    if not telling:
        return None
    word = max(telling, key=lambda word: rarity(view, terms(word)[0]))
    found = replace(found, passages=[[other]], further=(), is_overview=True)
    return _reworded(question, _exchanged(question.subject, word, "")), found


def _swapped(view: View, question: Question, last: Answer, models: Models) -> str | None:
    """After a question about a table, its other rows and columns are named alone, as in "What about April?"."""
    tables = [p for p in _cited(last)[:1] if any(block.kind == "row" for block in p.chunk.blocks)]
    new, old = (
        [word for word in WORD.findall(text) if not is_function_word(word)]
        for text in (question.text, question.subject)
    )
    if not (tables and old and 0 < len(new) <= FEW_WORDS and view.has_vectors):
        return None
    documents = _documents(view, tables)
    if set(terms(" ".join(new))) & set(terms(" ".join(old))) or not view.keywords.count(
        terms(" ".join(new)), documents
    ):
        return None
    vectors = models.index_embedder(*view.catalog.embedder).embed([" ".join(new), *old])
    return _exchanged(question.subject, old[int((vectors[1:] @ vectors[0]).argmax())], " ".join(new))


def _exchanged(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, text, count=1)


def _reworded(question: Question, text: str) -> Question:
    return replace(parse(text), typed=question.typed, subject=question.subject)
