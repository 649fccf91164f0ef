"""Judges one sentence against the evidence: no rule may fail it, and the checker model must find it entailed."""

import re
from collections.abc import Sequence

from rag_cli.models.loader import Models
from rag_cli.records import Evidence
from rag_cli.search.evidence import units_of
from rag_cli.text.language import language_of
from rag_cli.text.links import without_addresses
from rag_cli.text.terms import STEMMED, UNSPACED, content_terms, fold
from rag_cli.text.visible import LIST_MARKER, visible
from rag_cli.verify.figures import check_figures
from rag_cli.verify.names import check_identifiers, commands_in, holder_of
from rag_cli.verify.premise import nearest, premises, written
from rag_cli.verify.ruling import Finding, lacking
from rag_cli.verify.wording import check_wording, repeats

YES_NO = re.compile(r"(yes|no|ja|nein|nee|oui|non|sí|sì|sim|não)\b(?:[,.!:;]\s*|$)", re.IGNORECASE)
ENTAILED = 0.8
LIKELY = 0.5
CONTRADICTED = 0.9
"""The checker's probabilities, from which on a claim is supported, left open, or contradicted."""
PLAIN = 1.0
"""The reader's log-odds of yes against no, past which they count where the checker only inclines the same way."""
LONGEST_CLAIM = 2000
"""In characters. The model reads no more, together with a premise."""
NOT_SAID = "the sources do not say this."
SUGGESTED = "the sources suggest this, and do not plainly say it."
RULES_ONLY = "the checker does not know this language, so only the exact rules were applied."
_JOINT = re.compile(r"; |,? (?:and|but|while|whereas) (?=(?:\S+ ){2})")


def check(sentence: str, evidence: Sequence[Evidence], models: Models, question: str = "") -> Finding:
    """`evidence` has each passage's units in reading order."""
    if sentence.startswith("```"):
        return _check_code(sentence, evidence)
    claim = without_marker(sentence).replace("**", "")
    if not (said := YES_NO.match(claim)):
        is_echo = question and set(content_terms(claim)) == set(content_terms(question))
        if is_echo and not models.reader().is_yes_no(question):
            return lacking("it only repeats the question.")
        return _check_statement(claim, evidence, models, question)
    reason, closest = claim[said.end() :], tuple(nearest(question, evidence, models)[:1] if question else ())
    finding = _check_statement(reason, evidence, models, question) if reason else Finding("supported", closest)
    if not question or (finding.verdict != "supported" and finding.note != SUGGESTED):
        return finding
    if finding.note == RULES_ONLY or not all(models.checker().knows(unit.passage.text) for unit in finding.sources):
        return Finding("not_found", finding.sources, RULES_ONLY)
    # A true reason can follow a wrong yes, so the sentence nearest to the question is heard too.
    verdicts = {s: yes_or_no(question, written(s, evidence), models).lower() for s in (finding.sources, closest) if s}
    if against := next((s for s in verdicts if verdicts[s] not in ("", said[1].lower())), None):
        return Finding("contradicted", against, f"the source does not say {said[1].lower()}.")
    is_reason = set(content_terms(reason)).difference(content_terms(question))  # And not the question again.
    return finding if is_reason or any(verdicts.values()) else lacking(NOT_SAID)


def yes_or_no(question: str, text: str, models: Models) -> str:
    """What the text says to the question, or nothing. The checker reads a question as if it were a claim."""
    yes, no = models.checker().entailment(text, f"{question.rstrip('? ')}.")
    if max(yes, no) >= ENTAILED:
        return "Yes" if yes > no else "No"
    odds = models.reader().verdict(question, text)
    return ("Yes" if yes > no else "No") if abs(odds) > PLAIN and (odds > 0) == (yes > no) else ""


def _check_code(code: str, evidence: Sequence[Evidence]) -> Finding:
    """A command is right whole and to the letter, or not at all."""
    passages = {id(unit.passage): unit for unit in evidence}.values()
    units = [*evidence, *(unit for each in passages for unit in units_of(each.passage, each.source, set()))]
    holders = {command: holder_of(command, units) for command in commands_in(code)}
    if missing := next((command for command, holder in holders.items() if not holder), None):
        return lacking(f"the sources do not have `{missing}` as a whole command.")
    return Finding("supported", tuple(dict.fromkeys(filter(None, holders.values()))))


def _check_statement(claim: str, evidence: Sequence[Evidence], models: Models, question: str) -> Finding:
    if len(claim) > LONGEST_CLAIM:
        return lacking(f"a sentence of more than {LONGEST_CLAIM:,} characters is too long to check.")
    finding = _check_whole(claim, evidence, models, question)
    if finding.verdict == "supported" or finding.note == RULES_ONLY or not (joints := list(_JOINT.finditer(claim))):
        return finding
    joint = min(joints, key=lambda joint: abs(joint.start() - len(claim) / 2))
    sources: list[Evidence] = []
    for part in (claim[: joint.start()] + ".", claim[joint.end() :]):
        if (own := _check_whole(part, evidence, models, question)).verdict != "supported":
            return finding
        sources += own.sources
    return Finding("supported", tuple(dict.fromkeys(sources)))


def _check_whole(claim: str, evidence: Sequence[Evidence], models: Models, question: str) -> Finding:
    """Where a document's nearest sentences contradict a claim, the model is not tried on more of them."""
    failures: list[Finding] = []
    for sources in premises(claim, evidence, models):
        if any(f.verdict == "contradicted" and f.sources[0].passage.path == sources[0].passage.path for f in failures):
            continue
        finding = _judge(claim, sources, written(sources, evidence), models, question)
        if finding.verdict == "supported" or finding.note == RULES_ONLY:
            return finding
        failures.append(finding)
    ruled = (failure for failure in failures if failure is failures[0] or failure.note == SUGGESTED)
    return min(ruled, key=lambda failure: failure.note == NOT_SAID, default=lacking(NOT_SAID))


def _judge(claim: str, sources: Sequence[Evidence], premise: str, models: Models, question: str) -> Finding:
    best = sources[0]
    language = language_of(f"{claim} {best.passage.text}")
    own = own if (own := language_of(f"{question} {claim}")) in STEMMED[1:] else language  # It may be a translation.
    is_copy = _spaced(without_marker(best.text)) == _spaced(claim)
    if repeats(claim) > max(2, repeats(premise)):
        return lacking("it repeats itself.")
    context = " ".join([question, *{f"{s.source} {s.passage.path.name} {s.passage.text}": 0 for s in sources}, premise])
    figures = check_identifiers(claim, sources, context) or check_figures(claim, sources, question, language, own)
    if isinstance(figures, Finding):
        return figures
    if is_copy and language == "english" and not (best.source or best.lead_in):
        return Finding("supported", (best,))
    checker = models.checker() if language == own == "english" else None
    if not (checker and checker.knows(claim) and checker.knows(best.passage.text)):
        return Finding("supported" if is_copy else "not_found", tuple(sources), RULES_ONLY)
    if fault := check_wording(claim, best):
        return fault
    premise = premise if "://" in claim else without_addresses(premise)
    yes, no = checker.entailment(premise, visible(figures.claim, "markdown"))
    if yes >= ENTAILED:
        return Finding("supported", tuple(sources), figures.note or None)
    if yes >= LIKELY:
        return Finding("not_found", tuple(sources), SUGGESTED)
    return Finding("contradicted", (best,), "the source says otherwise.") if no >= CONTRADICTED else lacking(NOT_SAID)


def without_marker(text: str) -> str:
    return text[marker.end() :] if (marker := LIST_MARKER.match(text)) else text


def _spaced(text: str) -> str:
    """Words and signs, without case, spacing or the last full stop."""
    return " ".join(re.findall(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S", fold(text.replace("`", "")).rstrip(" .。")))
