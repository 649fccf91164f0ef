"""Finds another file that says the same thing as the answer, with a different figure, name or negation."""

from collections.abc import Iterable, Iterator

from rag_cli.answer.gather import Found
from rag_cli.records import Claim, Evidence
from rag_cli.search.evidence import units_of
from rag_cli.search.find import Hit, passages
from rag_cli.search.question import Question
from rag_cli.search.versions import Versions
from rag_cli.text.names import names_in
from rag_cli.text.negation import disagree
from rag_cli.text.quantities import quantities_in
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.cite import Citations

ALIKE = 0.6
"""The share of words, figures and names aside, that two sentences must have in common."""
MARGIN = 3.0
"""A sentence that scores this much lower answers another question."""


def with_disagreement(claims: Iterable[Claim], found: Found, citations: Citations, notes: list[str]) -> Iterator[Claim]:
    """After the last claim, adds a note of what goes against the first, and cites that too."""
    first = None
    for claim in claims:
        first = first or claim
        yield claim
    notes.append((first and _disagreement(found.question, first, found, citations)) or "")


def _disagreement(question: Question, claim: Claim, found: Found, citations: Citations) -> str | None:
    if found.is_overview or found.sides or not (claim.supported and citations.units):
        return None
    if versions := found.versions.get(citations.units[0].passage.path):
        return _other_versions(question, versions, citations)
    if found.one_document:
        return None
    source, cited = citations.units[0], {unit.passage.path for unit in citations.units}
    asked = set(terms(question.text))
    for other in (unit for units in found.passages for unit in units):
        is_near = other.passage.path not in cited and other.score >= source.score - MARGIN
        if is_near and _differs(claim.text, source, other, asked):
            [number] = citations.add([other])
            return f"The files disagree. [{number}] {other.passage.path.name} says: {other.text}"
    return None


def _other_versions(question: Question, versions: Versions, citations: Citations) -> str | None:
    """Nothing, where they all say the same."""
    source, cited = citations.units[0], {unit.text for unit in citations.units}
    own, asked = set(content_terms(source.text)), set(content_terms(question.text))
    for passage in passages(Hit(other, 0.0) for other in versions.others):
        units = list(filter(question.focus.holds, units_of(passage, "", asked)))
        if units and not cited <= {unit.text for unit in units}:
            other = max(
                units, key=lambda u: (u.text not in cited, len(asked & (held := set(terms(u.text)))), len(own & held))
            )
            [number] = citations.add([other])
            if versions.age is None:
                return f"A later document is on this too. [{number}] {passage.path.name} says: {other.text}"
            which = f"the {versions.age} of {len(versions.others) + 1} versions"
            return (
                f"This is from {which}{', going by the files’ own times' if versions.is_by_time else ''}. "
                f"{'Older' if versions.age == 'newest' else 'Other'} ones differ. "
                f"[{number}] {passage.path.name} says: {other.text}"
            )
    return None


def _differs(claim: str, source: Evidence, other: Evidence, asked: set[str]) -> bool:
    own, theirs = _frame(source.text), _frame(other.text)
    about = asked & set(content_terms(f"{source.source} {source.text}"))
    is_alike = own and theirs and len(own & theirs) >= ALIKE * min(len(own), len(theirs))
    if not (is_alike and about <= set(terms(other.in_context))):
        return False
    said = _particulars(source.text) & _particulars(claim) - asked
    instead = _particulars(other.text) - _particulars(source.text) - asked
    same_sort = {term[0].isdigit() for term in instead} & {term[0].isdigit() for term in said}
    denies = own <= theirs or theirs <= own or len(own & theirs) >= ALIKE * len(own | theirs)
    return bool(same_sort and not said & _particulars(other.text)) or (denies and disagree(source.text, other.text))


def _particulars(text: str) -> set[str]:
    return {f"{figure.digits:g}" for figure in quantities_in(text)} | set(terms(" ".join(names_in(text))))


def _frame(text: str) -> set[str]:
    without = set(terms(" ".join([*names_in(text), *(figure.text for figure in quantities_in(text))])))
    return set(content_terms(text)) - without
