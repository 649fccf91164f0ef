"""Checks a short answer. A few words are no sentence, so they are checked as the answer to their question."""

from collections.abc import Sequence

from rag_cli.answer.read import EXACT
from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.text.quantities import quantities_in
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.check import YES_NO, check
from rag_cli.verify.ruling import Finding

ANSWERS = 1.5
"""The reader's log-odds that the words' sentence answers. Under it, they mostly only stand near the question's."""
PLACES = 3
"""Of the sentences that have the words, so many are read. A name may stand in a list too."""


def check_short(text: str, evidence: Sequence[Evidence], models: Models, question: str) -> Finding:
    if YES_NO.match(text) or not (holders := holders_of(text, evidence) or holders_of(text, _headings(evidence))):
        return check(text, evidence, models, question)
    if not (reader := models.reader()).knows(holders[0].passage.text):
        return Finding("supported", (holders[0],))
    odds = {unit: reader.relevance(question, unit.in_context) for unit in holders[:PLACES]}
    own = reader.extract(question, (holder := max(odds, key=odds.__getitem__)).in_context)
    if agree(text, own.words) if own.odds > EXACT else odds[holder] >= ANSWERS:
        return Finding("supported", (holder,))
    return Finding("not_found", (holder,), "the source has these words, and not plainly as the answer.")


def _headings(evidence: Sequence[Evidence]) -> list[Evidence]:
    """One may hold a value, as "Guests (22)" does."""
    firsts = {id(unit.passage): unit for unit in evidence}.values()
    units = (unit for first in firsts for unit in units_of(first.passage, "", set(), headings=True))
    return [unit for unit in units if unit.block.kind == "heading"]


def agree(one: str, other: str) -> bool:
    """Whether one short answer has all the words of the other. "Named after his wife Rose" is not "Rose Cottage"."""
    ours, theirs = (set(content_terms(text) or terms(text)) for text in (one, other))
    return ours <= theirs or theirs <= ours


def holders_of(text: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    """The units in which the words stand, whole and in their order, and each figure with its sign. Best first."""
    wanted = f" {' '.join(terms(text))} "
    holders = [unit for unit in evidence if wanted.strip() and wanted in f" {' '.join(terms(unit.text))} "]
    holders = [unit for unit in holders if _figures(text) <= _figures(unit.text)]
    return sorted(holders, key=lambda unit: -unit.score)


def _figures(text: str) -> set[tuple[float, bool]]:
    return {(each.digits, each.minus) for each in quantities_in(text) if each.kind == "number" and not each.is_year}
