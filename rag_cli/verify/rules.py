"""Exact rules for what an entailment model misses: quantities, dates, names, identifiers and commands.

The rules do not understand a sentence. They can veto it, and err towards letting it through; finding no fault
does not make it supported.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.text.language import language_of
from rag_cli.text.quantities import quantities_in
from rag_cli.verify.arithmetic import Working
from rag_cli.verify.figures import Fault, Figures, clauses, stated_in
from rag_cli.verify.names import IDENTIFIER, code_fault, identifier_fault, name_fault

LONGEST_CLAIM = 3000
"""In characters. Each figure and name of a sentence is compared with each of the sources', so there is a limit."""
# The writer's own numbering of a list, or of what they read, claims nothing.
_NUMBERING = re.compile(
    r"^\W{0,4}\d\d?[.)](?= \D)|(?:(?<=[:,;.] )|(?<=and ))\(?\d\d?\)(?= \w)|(?<=: )1\.(?= |$)"
    r"|\b(?:step|passage|source)s? \d\d?\b(?![.,]\d)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"\b[A-Z][a-z]+ \d\d?\b(?![.,/%]\d)")
"""A name such as "Exam 1"."""


@dataclass(frozen=True)
class Ruling:
    fault: str | None
    """Why the claim is vetoed, in plain words."""
    contradicted: bool
    """Whether the source states something else, rather than lacking what the claim has."""
    evidence: tuple[Evidence, ...]
    """What decided it, or what a figure was computed from. It may lie elsewhere in a source's passage."""
    working: str | None
    """A conversion or a sum that holds."""
    restated: str
    """The claim with converted and computed quantities put back in the source's words."""


def apply_rules(claim: str, sources: Sequence[Evidence], question: str = "") -> Ruling:
    """Check one sentence, or one fenced block of code, against the sources nearest to it, best first."""
    passages = {id(source.passage): source for source in sources}.values()
    texts = {source.text for source in sources}
    rest = [unit for s in passages for unit in units_of(s.passage, s.source, set()) if unit.text not in texts]
    if claim.startswith("```"):
        lines = [line for line in claim.split("\n") if line.strip() and not line.startswith("```")]
        held = code_fault(lines, [*sources, *rest])
        return _veto(held, claim) if isinstance(held, Fault) else Ruling(None, False, _once(held), None, claim)
    if len(claim) > LONGEST_CLAIM:
        return _veto(Fault(f"a sentence of more than {LONGEST_CLAIM:,} characters is too long to check."), claim)

    language = language_of(" ".join([claim, *(source.text for source in sources[:2])]))
    titles = "\n".join(
        f"{s.source} {s.passage.path.stem} {' '.join(s.passage.chunk.section)} {s.lead_in}" for s in sources
    )
    context = "\n".join([question, titles, *texts, *(source.passage.text for source in passages)])
    if fault := identifier_fault(claim, context):
        return _veto(fault, claim)

    skipped = [match.span() for pattern in (IDENTIFIER, _NUMBERING) for match in pattern.finditer(claim)]
    prose = _rewrite(claim, skipped, lambda part: " " * len(part))
    quantities = quantities_in(prose, language)
    near, wider = ([s for u in units if quantities for s in stated_in(u, language)] for units in (sources, rest))
    numbered = set(_NUMBERED.findall(claim)).intersection(_NUMBERED.findall(context))
    labels = "\n".join([titles, *numbered, *(match[0] for match in IDENTIFIER.finditer(context))])  # "CS568" has 568.
    figures = Figures(prose, question, near, wider, labels, language)
    findings = list(zip(quantities, map(figures.check, quantities, clauses(prose, quantities, language)), strict=True))
    workings = {quantity.span: found for quantity, found in findings if isinstance(found, Working)}
    supposed = {working.supposed for working in workings.values()}
    for quantity, found in findings:
        if isinstance(found, Fault) and quantity.phrase not in supposed:
            return _veto(found, claim)

    # The capitals of "4 March" and "20 GB" have been judged with their figures.
    judged = [q.span for q in quantities if len(q.unit) < 4 or not q.unit.istitle()]
    if fault := name_fault(_rewrite(claim, [*skipped, *judged], str.lower), sources, context, language):
        return _veto(fault, claim)
    evidence = _once([operand.source for working in workings.values() for operand in working.operands])
    shown = "; ".join(dict.fromkeys(working.shown for working in workings.values() if working.shown))
    return Ruling(None, False, evidence, shown or None, _restate(claim, workings))


def _veto(fault: Fault, claim: str) -> Ruling:
    return Ruling(fault.reason, fault.rival is not None, (fault.rival,) if fault.rival else (), None, claim)


def _once(sources: Sequence[Evidence]) -> tuple[Evidence, ...]:
    return tuple(dict.fromkeys(sources))


def _rewrite(text: str, spans: Sequence[tuple[int, int]], change: Callable[[str], str]) -> str:
    for start, end in spans:
        text = text[:start] + change(text[start:end]) + text[end:]
    return text


def _restate(claim: str, workings: dict[tuple[int, int], Working]) -> str:
    for (start, end), working in reversed(workings.items()):
        before, words = claim[:start], working.in_source_words
        if words and words.startswith("from "):  # "Rose by 5" becomes "rose from 10 to 15".
            before, replaced = re.subn(r"\bby (?:\w+ )?$", "", before)
            words = words if replaced else None
        if words:
            claim = before + words + claim[end:]
    return claim
