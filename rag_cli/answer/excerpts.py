"""Chooses what a large generator reads, and the language that it is asked to answer in."""

from collections.abc import Sequence
from dataclasses import replace

from rag_cli.answer.extent import completed, steps_at
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.prompt import Template, laid_out
from rag_cli.models.interfaces import Generator
from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.search.languages import language_asked
from rag_cli.store.store import View
from rag_cli.text.language import language_of
from rag_cli.text.links import without_addresses
from rag_cli.text.terms import STEMMED

WORDS = (1000, 200, 150, 110, 80, 60)
"""What a passage is cut to, tried in turn until all of them fit. The best passage gets twice as much."""


def with_language(view: View, found: Found, form: Template) -> Template:
    """Unless another is named, a small model keeps to the English of its instructions."""
    asked = found.question.typed or found.question.text
    language = language_asked(view, asked) or language_of(found.passages[0][0].passage.text)
    return replace(form, language=language.title()) if language in STEMMED[1:] else form


def excerpts(view: View, found: Found, form: Template, generator: Generator) -> list[list[Evidence]]:
    """For each passage, best first: whole sentences around its best one."""
    first, *others = (_lean(_all_columns(units)) for units in found.passages)
    read = {(unit.passage.id, unit.span[0]) for units in (first, *others) for unit in units}
    beyond = [*steps_at(view, first[-1]), *completed(view, first[-1:])]
    beyond = list({key: u for u in beyond if (key := (u.passage.id, u.span[0])) not in read}.values())
    first += [
        replace(unit, score=best_of(first).score - 1) for unit in beyond if unit.passage.id != first[0].passage.id
    ]
    first.sort(key=lambda unit: unit.passage.id or 0)
    for words in WORDS:
        groups = [_around_best(first, 2 * words), *(_around_best(units, words) for units in others)]
        if generator.count(laid_out([unit for group in groups for unit in group])) <= form.budget:
            break
    return groups


def _around_best(units: list[Evidence], words: int) -> list[Evidence]:
    """An unbroken stretch, which grows towards the better neighbour, and forwards where they are alike."""
    start = units.index(best_of(units))
    end, words = start + 1, words - len(units[start].text.split())
    while words > 0 and (start or end < len(units)):
        if end == len(units) or (start and units[start - 1].score > units[end].score + 1):
            words -= len(units[start := start - 1].text.split())
        else:
            words -= len(units[end].text.split())
            end += 1
    return units[start:end]


def _lean(units: Sequence[Evidence]) -> list[Evidence]:
    """An address takes as many tokens as a sentence, so only the best unit keeps those of its links."""
    best = best_of(units)
    return [unit if unit is best else replace(unit, text=without_addresses(unit.text)) for unit in units]


def _all_columns(units: Sequence[Evidence]) -> list[Evidence]:
    """The search has kept only the columns that the question names."""
    rows = {row.span: row.text for row in units_of(units[0].passage, "", set()) if row.block.kind == "row"}
    return [replace(unit, text=rows[unit.span]) if unit.span in rows else unit for unit in units]
