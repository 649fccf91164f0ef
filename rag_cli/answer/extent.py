"""How much of a passage is the answer: a whole procedure or list, or a rule with what qualifies it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, count

from rag_cli.records import Evidence, Passage
from rag_cli.search.evidence import points_back, units_of
from rag_cli.store.store import View

NEIGHBOURS = 4
"""Chunks on each side into which a procedure may run."""
SHORT_PARAGRAPH = 60
"""In words."""
LONGEST = 12
STEP_WORDS = 450
GOES_ON = "The source goes on. Raise --budget, or open it for the rest."
_EXCEPTION = re.compile(
    r"^(?:however|but|otherwise|unless|if|only)\b|\b(?:except\w*|exempt\w*|unless|(?:not|n't) apply)\b", re.IGNORECASE
)
_NUMBER = re.compile(r"\s*(\d+)[.)] ")


def steps_at(view: View, anchor: Evidence) -> list[Evidence]:
    """The list or procedure that the anchor is in or leads into, from its lead-in to its end. Empty if none."""
    if all(block.kind not in ("item", "code") for block in anchor.passage.chunk.blocks) and not _may_go_on(anchor):
        return []
    units = [u for p in section_of(view, anchor.passage) for u in units_of(p, anchor.source, set(), whole_steps=True)]
    at = next(
        (n for n, u in enumerate(units) if u.passage is anchor.passage and u.span[1] > anchor.span[0]), len(units)
    )
    first = next(
        (n for n in range(at, len(units)) if _is_step(units[n]) or units[n].block is not units[at].block), None
    )
    if first is None or not _is_step(units[first]):
        return []
    last = first
    while (following := _next_step(units, last)) is not None:
        last = following
    while first and (start := next((n for n in range(first - 1, -1, -1) if _is_step(units[n])), None)) is not None:
        if _next_step(units, start) != first:
            break
        first = start
    opening = first - 1 if first and units[first - 1].block.kind == "text" else first
    return _counted([replace(unit, score=anchor.score) for unit in units[min(at, opening) : last + 1]])


def within(steps: Sequence[Evidence], budget: int | None) -> Sequence[Evidence]:
    """The first steps, as many as a budget of tokens allows."""
    most = budget * 3 // 4 if budget else STEP_WORDS
    return steps[: max(1, sum(words <= most for words in accumulate(len(step.text.split()) for step in steps)))]


def is_brief(steps: Sequence[Evidence]) -> bool:
    """A long list is seldom the answer as a whole, unless it is a procedure that was asked for."""
    return sum(len(step.text.split()) for step in steps) <= 2 * SHORT_PARAGRAPH


def rows_at(units: Sequence[Evidence], anchor: Evidence) -> list[Evidence]:
    """The rows of the anchor's table, or a passage of bare lines, if that is small enough to be an answer."""
    rows = [unit for unit in units if anchor.block.table and unit.block.table == anchor.block.table]
    rows = list(units) if all(unit.block.kind == "text" and is_line(unit) for unit in units) else rows
    return rows if 1 < len(rows) <= LONGEST else []


def _may_go_on(anchor: Evidence) -> bool:
    return anchor.block is anchor.passage.chunk.blocks[-1]


def section_of(view: View, passage: Passage) -> list[Passage]:
    """The passage, between those of its neighbours that are in the same section of the same file."""
    if passage.id is None:
        return [passage]
    stored = view.catalog.chunks(range(passage.id - NEIGHBOURS, passage.id + NEIGHBOURS + 1))
    near = [replace(passage, chunk=s.chunk, id=s.id) for s in stored if s.document.path == passage.path]
    return [passage if p.id == passage.id else p for p in near if p.chunk.section == passage.chunk.section]


def _is_step(unit: Evidence) -> bool:
    return unit.block.kind in ("item", "code")


def _next_step(units: Sequence[Evidence], at: int) -> int | None:
    """Prose between two steps belongs to the procedure if code follows it, or a step whose number carries on."""
    following = next((n for n in range(at + 1, len(units)) if _is_step(units[n])), None)
    if following is None or following == at + 1:
        return following
    number = _NUMBER.match(units[following].text)
    is_near = len({unit.block for unit in units[at + 1 : following]}) == 1
    return following if (number and int(number[1]) > 1) or (is_near and units[following].block.kind == "code") else None


def _counted(units: list[Evidence]) -> list[Evidence]:
    """Markdown lets every step be "1.", and a reader sees them counted."""
    if any(re.match(r"(?!1\.)\d+\. ", unit.text) for unit in units):
        return units
    numbers = count(1)
    return [replace(unit, text=re.sub(r"^1(?=\. )", lambda _: str(next(numbers)), unit.text)) for unit in units]


def rule_at(units: Sequence[Evidence], anchor: Evidence) -> list[Evidence]:
    """A sentence with what it needs: its lead-in, what it introduces, and what may qualify it.

    It errs towards too much. No model that we can run tells an exception from a change of subject, so a short
    paragraph is given to its end.
    """
    at = units.index(anchor)
    lead_in = [unit for unit in units[:at] if unit.text == anchor.lead_in and unit.text.endswith(":")][-1:]
    is_short = len(anchor.block.text.split()) <= SHORT_PARAGRAPH
    answer, is_introduced = [*lead_in, anchor], False
    for unit in units[at + 1 :]:
        last = answer[-1]
        is_introduced = last.text.endswith(":") or (is_introduced and _are_entries(last, unit))
        is_unfinished = _breaks_off(last) and (last.text.endswith(",") or unit.text[0].islower())
        qualifying = unit.block is last.block and (is_short or (last is anchor and _EXCEPTION.search(unit.text)))
        if len(answer) > LONGEST or not (is_introduced or is_unfinished or qualifying or unit.block.kind == "code"):
            break
        answer.append(unit)
    return answer


def _breaks_off(unit: Evidence) -> bool:
    return unit.block.kind in ("text", "item") and (unit.text[-1].isalnum() or unit.text.endswith(","))


def completed(view: View, answer: Sequence[Evidence]) -> list[Evidence]:
    """An answer does not stop at "as listed below:" or in mid-sentence, even where its chunk or page does."""
    if not ((last := answer[-1]).text.endswith(":") or (_breaks_off(last) and _may_go_on(last))):
        return list(answer)
    following = [
        replace(unit, score=last.score)
        for passage in section_of(view, last.passage)
        for unit in units_of(passage, last.source, set())
        if (passage.id or 0, unit.span) > (last.passage.id or 0, last.span)
    ]
    return [*answer[:-1], *rule_at([last, *following], last)]


def in_full(view: View, near: Sequence[Evidence], evidence: Sequence[Evidence]) -> list[Evidence]:
    """A quotation round the first of the `near` units, with those of its passage and the sentence that it points to."""
    units = [unit for unit in evidence if unit.passage is near[0].passage]
    at = units.index(near[0])
    kept = {*rule_at(units, near[0]), *near, *(units[at - 1 : at] if points_back(near[0].text) else ())}
    return completed(view, [unit for unit in units if unit in kept])


def _are_entries(one: Evidence, other: Evidence) -> bool:
    """Items of one list."""
    return one.block.kind == other.block.kind and (one.block.kind != "text" or (is_line(one) and is_line(other)))


def is_line(unit: Evidence) -> bool:
    """Many a list has no markers, only lines that end without a full stop."""
    return not unit.block.text.rstrip().endswith((".", "?", "!"))


def widened(units: Sequence[Evidence], answer: Sequence[Evidence]) -> list[Evidence]:
    """For an answer that is no few exact words: with the passage's next best sentences, up to a paragraph's length."""
    units = [unit for unit in units if unit in answer or "property" not in (unit.block.markup, answer[0].block.markup)]
    kept, words = set(answer), sum(len(unit.text.split()) for unit in answer)
    for unit in sorted(units, key=lambda unit: -unit.score) if words < SHORT_PARAGRAPH / 2 else ():
        if unit not in kept and words + (size := len(unit.text.split())) / 2 <= SHORT_PARAGRAPH:
            kept.add(unit)
            words += size
    return [unit for unit in units if unit in kept]
