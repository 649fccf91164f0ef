"""Checks a short answer. A few words are no sentence, so they are checked as the answer to their question."""

from collections.abc import Sequence

from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.text.quantities import quantities_in
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.check import YES_NO, check
from rag_cli.verify.ruling import Finding


def check_short(text: str, evidence: Sequence[Evidence], models: Models, question: str) -> Finding:
    reader, holder = models.reader(), None if YES_NO.match(text) else holder_of(text, evidence)
    known = holder if holder and reader.knows(holder.passage.text) else None
    if known and (own := reader.extract(question, known.in_context)).odds > 0 and not agree(text, own.words):
        return Finding("not_found", (known,), "the source has other words as the answer.")
    if holder and (not known or reader.relevance(question, holder.in_context) > 0):
        return Finding("supported", (holder,))
    return check(text, evidence, models, question)


def agree(one: str, other: str) -> bool:
    """Whether one short answer has all the words of the other. "Named after his wife Rose" is not "Rose Cottage"."""
    ours, theirs = (set(content_terms(text) or terms(text)) for text in (one, other))
    return ours <= theirs or theirs <= ours


def holder_of(text: str, evidence: Sequence[Evidence]) -> Evidence | None:
    """The best unit in which the words stand, whole and in their order, and each figure with its sign."""
    wanted = f" {' '.join(terms(text))} "
    holders = [unit for unit in evidence if wanted.strip() and wanted in f" {' '.join(terms(unit.text))} "]
    holders = [unit for unit in holders if _figures(text) <= _figures(unit.text)]
    return max(holders, key=lambda unit: unit.score, default=None)


def _figures(text: str) -> set[tuple[float, bool]]:
    return {(each.digits, each.minus) for each in quantities_in(text) if each.kind == "number" and not each.is_year}
