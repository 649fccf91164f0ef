"""Reads the best passages: whether one answers the question, which words do, and yes or no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from statistics import fmean

from rag_cli.answer.decide import NOT_ANSWERED
from rag_cli.answer.extent import GOES_ON, completed, is_brief, is_line, rows_at, rule_at, steps_at, widened, within
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.weights import probability
from rag_cli.models.interfaces import Extract, Reader
from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.question import Question
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.links import without_addresses
from rag_cli.text.numbers import CURRENCY
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.check import yes_or_no
from rag_cli.verify.figures import check_figures
from rag_cli.verify.ruling import Finding

READ = 2
"""A third passage is seldom the one that answers, and costs as much."""
SURE = 2.5
"""The reader's log-odds past which it reads no further passage."""
SEARCH_WEIGHT = 0.3
"""What a point of the search's score is worth in those log-odds."""
EXACT, EXACT_WORDS = 1.0, 8
"""With these log-odds and so few words, the answer is taken to be in one sentence."""
ROW_MARGIN = 2.0
"""Of a table, the reader sees only the rows this near to the best: it would take a neighbouring row's figure."""
LACKING = 0.2
"""The share of a question's words that its answer may lack, where no model knows the language."""
SIDES_MET = 0.24
"""The share of a comparison's words that a passage must have."""
OVERVIEW_SENTENCES = 5
_SIGNS = rf"(?<![^\W_])(?:[-−](?=[{CURRENCY}.]*\d))?[{CURRENCY}]?(?:[-−.](?=\d))?"
"""What may stand before a figure, as in -£250 and $.50."""


@dataclass(frozen=True)
class Reading:
    groups: Sequence[Sequence[Evidence]] = ()
    """What a generator may be shown, a passage each, best first."""
    answer: Sequence[Evidence] = ()
    """The source's own sentences that answer, or that come closest, in reading order."""
    anchor: Evidence | None = None
    """The one of them that a small generator may put in fewer words."""
    words: str = ""
    """The few words that answer, as the source spells them."""
    is_yes_no: bool = False
    verdict: str = ""
    signals: dict[str, float] = field(default_factory=dict)
    """The reader's log-odds, where it has read."""
    confidence: float | None = None
    """From 0 to 1, how sure it is that the passage answers."""
    doubt: str | None = None
    """A reason for doubt that the reader's confidence does not show."""
    note: str = ""


def read(view: View, found: Found, models: Models, options: AskOptions) -> Reading:
    best = best_of(first := found.passages[0])
    if found.is_overview:
        answer = [unit for units in found.passages for unit in units[: -(-OVERVIEW_SENTENCES // len(found.passages))]]
        return Reading(found.passages, answer)
    if found.sides:
        answer = list(dict.fromkeys(_best_for(side, found) for side in found.sides))
        return Reading([[unit] for unit in answer], answer, doubt=None if found.met > SIDES_MET else NOT_ANSWERED)
    if found.score is None or not models.reader().knows(best.passage.text):
        reading = _by_words(view, found, rule_at(first, best), best if options.short else None)
    else:
        reading = _look_up(view, found, models, options.budget)
        model = "settles" if reading.is_yes_no else "answers"
        reading = replace(reading, confidence=probability(model, found.signals | reading.signals))
    reading = reading if reading.note else replace(reading, answer=completed(view, reading.answer))
    own = [reading.anchor] if reading.anchor else reading.answer
    others = [[best_of(units)] for units in found.passages if units[0].passage is not own[0].passage]
    return replace(reading, groups=[own, *others])


def _by_words(view: View, found: Found, answer: Sequence[Evidence], anchor: Evidence | None) -> Reading:
    """Where no model knows the language, a sentence answers only if it has nearly all of the question's words."""
    document = view.catalog.document(answer[0].passage.path)
    language = document.language if document else "english"
    asked = set(content_terms(found.question.text, language))
    lacks = asked.difference(terms(" ".join(unit.in_context for unit in answer), language))
    return Reading(answer=answer, anchor=anchor, doubt=NOT_ANSWERED if len(lacks) > LACKING * len(asked) else None)


def _look_up(view: View, found: Found, models: Models, budget: int | None) -> Reading:
    question, reader = found.question, models.reader()
    tried: list[tuple[Sequence[Evidence], Extract]] = []
    for units in found.passages[:READ]:
        tried.append((units, extract := reader.extract(question.in_context, text_of(units))))
        if extract.odds >= SURE:
            break
    units, extract = max(tried, key=lambda pair: pair[1].odds + SEARCH_WEIGHT * best_of(pair[0]).score)
    anchor, words = _locate(extract.words, _shown(units))
    # A follow-up says too little by itself, and too much with the question that was answered before it.
    relevance = fmean(reader.relevance(asked, text_of(units)) for asked in {question.text, question.in_context})
    signals = {"extract": extract.odds, "relevance": relevance}
    if reader.is_yes_no(question.text):
        anchors = [anchor, best_of(units)] if len(words.split()) > 1 else [best_of(units), anchor]
        return replace(_yes_or_no(question, units, anchors, models), signals=signals)
    steps = steps_at(view, anchor) or rows_at(units, anchor)
    if steps and _is_wanted_whole(question, steps, anchor, words, reader):
        signals["extract"] = max(signals.values())  # No few words answer, so the reader may find none.
        kept = within(steps, budget)
        return Reading(answer=kept, words=words, signals=signals, note=GOES_ON if len(kept) < len(steps) else "")
    if not words:  # What the passage lacks is the reader's own memory.
        signals["extract"] = min(extract.odds, -SURE)
    answer = rule_at(units, anchor)
    if extract.odds >= EXACT and 0 < len(words.split()) <= EXACT_WORDS:
        return Reading(answer=answer, anchor=anchor, words=words, signals=signals)
    unsaid = [unit for unit in units if unit in answer or unit.text not in question.said]
    return Reading(answer=widened(unsaid, answer), words=words, signals=signals)


def _yes_or_no(question: Question, units: Sequence[Evidence], anchors: Sequence[Evidence], models: Models) -> Reading:
    """A verdict is given only with a sentence that bears it out."""
    rules = [rule_at(units, anchor) for anchor in dict.fromkeys(anchors)]
    for answer in rules:
        if verdict := yes_or_no(question.text, text_of(answer), models):
            # "Can I keep two cats?" gets a yes from "The tenant may keep one cat".
            figures = check_figures(question.text, answer, "", "english")
            if verdict == "Yes" and isinstance(figures, Finding) and figures.verdict == "contradicted":
                return Reading(answer=answer, is_yes_no=True, doubt=f"It is not a plain yes: {figures.note}")
            return Reading(answer=answer, is_yes_no=True, verdict=verdict)
    return Reading(answer=rules[0], is_yes_no=True, doubt="No sentence plainly says yes or no.")


def text_of(units: Sequence[Evidence]) -> str:
    """A passage as the reader sees it."""
    shown = _shown(units)
    text = f"{units[0].source}:" if units[0].source else ""
    for before, unit in zip([None, *shown], shown, strict=False):
        text += f"\n{unit.lead_in}" if unit.lead_in not in text else ""
        text += (" " if before and before.block is unit.block else "\n") + unit.text
    return text if text.count("://") == 1 else without_addresses(text)  # One may be the answer. Many crowd it out.


def _shown(units: Sequence[Evidence]) -> list[Evidence]:
    best = max((unit.score for unit in units if unit.block.kind == "row"), default=0.0)
    return [unit for unit in units if unit.block.kind != "row" or unit.score >= best - ROW_MARGIN]


def _locate(words: str, units: Sequence[Evidence]) -> tuple[Evidence, str]:
    """The unit that holds the reader's words, and those words as it spells them: the reader drops rare signs."""
    letters = r"[\W_]{0,4}".join(re.findall(r"[^\W_]", words))
    pattern = re.compile(rf"{_SIGNS}{letters}(?:[^\W_]|[.,:]\d)*%?", re.IGNORECASE)
    ranked = sorted(units, key=lambda unit: -unit.score)
    for unit in ranked if letters else ():
        if match := pattern.search(unit.text):
            return unit, match[0]
    # They may run over a sentence's end, or have a word changed.
    matches = {unit: SequenceMatcher(None, unit.text, words, autojunk=False).find_longest_match() for unit in ranked}
    unit = max(ranked, key=lambda unit: matches[unit].size)
    start, _, size = matches[unit]
    if 2 * size <= len(words) or size < len("two words"):
        return ranked[0], ""
    return unit, unit.text[unit.text.rfind(" ", 0, start + 1) + 1 : start + size] + re.split(
        r"\W", unit.text[start + size :]
    )[0]


def _is_wanted_whole(
    question: Question, steps: Sequence[Evidence], anchor: Evidence, words: str, reader: Reader
) -> bool:
    """A question is about a whole list or table, unless an entry has a word of it that the heading lacks."""
    if not is_brief(steps):
        return reader.wants_steps(question.text)
    if anchor.text.endswith(":") or (anchor.block.kind == "text" and not is_line(anchor)) or not words:
        return anchor.text.endswith(":") or reader.wants_steps(question.text)
    asked = set(content_terms(question.text))
    if anchor.block.kind == "row":
        return asked.isdisjoint(terms(" ".join(cell for row in steps for cell in row.block.cells)))
    own = asked.difference(terms(f"{anchor.source} {steps[0].lead_in or steps[0].text}"))
    return own.isdisjoint(terms(anchor.text)) or reader.wants_steps(question.text)


def _best_for(side: str, found: Found) -> Evidence:
    wanted = set(content_terms(side))
    units = (unit for units in found.passages for unit in units)
    return max(
        units,
        key=lambda u: (len(wanted.intersection(terms(u.in_context))), len(wanted.intersection(terms(u.text))), u.score),
    )
