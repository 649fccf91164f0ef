"""Reads the best passages: whether one answers the question, which words do, and yes or no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from statistics import fmean

from rag_cli.answer.extent import completed, rows_at, rule_at, steps_at, widened
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.profiles import Profile
from rag_cli.models.interfaces import Extract, Reader
from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.search.question import Question
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.numbers import CURRENCY
from rag_cli.text.terms import content_terms, terms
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
TIE = 0.2
"""Log-odds of yes against no that are too slight to count."""
ROW_MARGIN = 2.0
"""Of a table, the reader sees only the rows this near to the best: it would take a neighbouring row's figure."""
STEP_WORDS = 450
OVERVIEW_SENTENCES = 5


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
    verdict: str = ""
    signals: dict[str, float] = field(default_factory=dict)
    """The reader's log-odds, where it has read."""
    is_left_to_generator: bool = False
    warning: str | None = None
    """A reason for doubt that the reader's confidence does not show."""
    note: str | None = None


def read(
    view: View, question: Question, found: Found, models: Models, profile: Profile, options: AskOptions
) -> Reading:
    if not found.passages:
        return Reading()
    best = best_of(first := found.passages[0])
    if profile.reads == "passages":
        groups = [_whole(view, first), *map(_all_columns, found.passages[1:])]
        # The search alone takes many a question in everyday words for one off the subject.
        signals = _look_up(view, question, found, models.reader(), None).signals if found.seems_off_subject else {}
        if not (models.settings.server or options.budget or options.needs_logits) and _is_sure(question, found, models):
            groups = groups[:READ]  # The prompt is most of a local model's time.
        return Reading(groups, rule_at(first, best), signals=signals, is_left_to_generator=True)
    if found.is_overview:
        answer = [unit for units in found.passages for unit in units[: -(-OVERVIEW_SENTENCES // len(found.passages))]]
        return Reading(found.passages, answer)
    if found.sides:
        answer = list(dict.fromkeys(_best_for(side, found) for side in found.sides))
        return Reading([[unit] for unit in answer], answer)
    if found.score is None or not models.reader().knows(best.passage.text):
        reading = Reading(answer=rule_at(first, best), anchor=best if options.short else None)
    else:
        reading = _look_up(view, question, found, models.reader(), options.budget)
    reading = reading if reading.note else replace(reading, answer=completed(view, reading.answer))
    own = [reading.anchor] if reading.anchor else reading.answer
    others = [[best_of(units)] for units in found.passages if units[0].passage is not own[0].passage]
    return replace(reading, groups=[own, *others])


def _is_sure(question: Question, found: Found, models: Models) -> bool:
    """That a few words of the best passage answer."""
    if len(found.passages) <= READ or found.score is None or found.sides or found.is_overview:
        return False
    reader, text = models.reader(), text_of(found.passages[0])
    return reader.knows(text) and reader.extract(question.in_context, text).odds >= SURE


def _look_up(view: View, question: Question, found: Found, reader: Reader, budget: int | None) -> Reading:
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
        return replace(_yes_or_no(question, units, anchors, reader), signals=signals)
    if (steps := steps_at(view, anchor) or rows_at(units, anchor)) and _is_wanted_whole(
        question, steps, anchor, reader
    ):
        signals["extract"] = max(signals.values())  # No few words answer, so the reader may find none.
        return _within(steps, Reading(words=words, signals=signals), budget * 3 // 4 if budget else STEP_WORDS)
    if not words:  # What the passage lacks is the reader's own memory.
        signals["extract"] = min(extract.odds, -SURE)
    answer = rule_at(units, anchor)
    if extract.odds >= EXACT and 0 < len(words.split()) <= EXACT_WORDS:
        return Reading(answer=answer, anchor=anchor, words=words, signals=signals)
    said = (question.earlier and question.history[-1].answer) or ""
    unsaid = [unit for unit in units if unit in answer or unit.text not in said]
    return Reading(answer=widened(unsaid, answer), words=words, signals=signals)


def _yes_or_no(question: Question, units: Sequence[Evidence], anchors: Sequence[Evidence], reader: Reader) -> Reading:
    """The passage gives the verdict. The sentences that are quoted for it must not give the other."""
    verdict, sign = ("Yes", 1) if reader.verdict(question.text, text_of(units)) > 0 else ("No", -1)
    rules = [rule_at(units, anchor) for anchor in dict.fromkeys(anchors)]
    answer = next((rule for rule in rules if sign * reader.verdict(question.text, text_of(rule)) > -TIE), None)
    if answer is None:
        return Reading(answer=rules[0], verdict=verdict, warning="No sentence plainly says yes or no.")
    # "Can I keep two cats?" gets a yes from "The tenant may keep one cat".
    figures = check_figures(question.text, answer, "", "english")
    if verdict == "Yes" and isinstance(figures, Finding) and figures.verdict == "contradicted":
        return Reading(answer=answer, verdict=verdict, warning=f"It is not a plain yes: {figures.note}")
    return Reading(answer=answer, verdict=verdict)


def text_of(units: Sequence[Evidence]) -> str:
    """A passage as the reader sees it."""
    shown = _shown(units)
    text = f"{units[0].source}:" if units[0].source else ""
    for before, unit in zip([None, *shown], shown, strict=False):
        text += f"\n{unit.lead_in}" if unit.lead_in not in text else ""
        text += (" " if before and before.block is unit.block else "\n") + unit.text
    return text


def _shown(units: Sequence[Evidence]) -> list[Evidence]:
    best = max((unit.score for unit in units if unit.block.kind == "row"), default=0.0)
    return [unit for unit in units if unit.block.kind != "row" or unit.score >= best - ROW_MARGIN]


def _locate(words: str, units: Sequence[Evidence]) -> tuple[Evidence, str]:
    """The unit that holds the reader's words, and those words as it spells them: the reader drops rare signs."""
    letters = r"[\W_]{0,4}".join(re.findall(r"[^\W_]", words))
    pattern = re.compile(rf"(?<![^\W_])[{CURRENCY}]?{letters}(?:[^\W_]|[.,:]\d)*%?", re.IGNORECASE)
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


def _is_wanted_whole(question: Question, steps: Sequence[Evidence], anchor: Evidence, reader: Reader) -> bool:
    """A question is about a whole list or table, unless an entry has a word of it that the heading lacks."""
    if anchor.block.kind == "text":
        return anchor.text.endswith(":") or reader.wants_steps(question.text)
    asked = set(content_terms(question.text))
    if anchor.block.kind == "row":
        return asked.isdisjoint(terms(" ".join(cell for row in steps for cell in row.block.cells)))
    own = asked.difference(terms(f"{anchor.source} {steps[0].lead_in or steps[0].text}"))
    return own.isdisjoint(terms(anchor.text)) or reader.wants_steps(question.text)


def _within(steps: Sequence[Evidence], reading: Reading, most_words: int) -> Reading:
    kept: list[Evidence] = []
    for step in steps:
        if kept and (most_words := most_words - len(step.text.split())) < 0:
            return replace(reading, answer=kept, note="The source goes on. Raise --budget, or open it for the rest.")
        kept.append(step)
    return replace(reading, answer=kept)


def _best_for(side: str, found: Found) -> Evidence:
    wanted = set(content_terms(side))
    units = (unit for units in found.passages for unit in units)
    return max(
        units,
        key=lambda u: (len(wanted.intersection(terms(u.in_context))), len(wanted.intersection(terms(u.text))), u.score),
    )


def _whole(view: View, units: Sequence[Evidence]) -> list[Evidence]:
    """The whole passage, and the rest of a procedure that runs on past it."""
    beyond = [step for step in steps_at(view, units[-1]) if step.passage is not units[0].passage]
    return sorted([*_all_columns(units), *beyond], key=lambda unit: unit.passage.id or 0)


def _all_columns(units: Sequence[Evidence]) -> list[Evidence]:
    """The search has kept only the columns that the question names."""
    rows = {row.span: row.text for row in units_of(units[0].passage, "", set()) if row.block.kind == "row"}
    return [replace(unit, text=rows[unit.span]) if unit.span in rows else unit for unit in units]
