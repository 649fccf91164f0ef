"""Checks a text sentence by sentence, each as its writer means it: under its lead-in, and after the one before."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rag_cli.models.loader import Models
from rag_cli.records import Claim, Evidence
from rag_cli.text.quantities import quantities_in
from rag_cli.text.terms import content_terms, terms
from rag_cli.text.visible import LIST_MARKER
from rag_cli.verify.check import YES_NO, check, without_marker
from rag_cli.verify.cite import Citations
from rag_cli.verify.names import commands_in
from rag_cli.verify.ruling import Finding, lacking

Finder = Callable[[str], Sequence[Evidence]]
"""Gives the evidence for a sentence."""
_PRONOUN = re.compile(r"(?:He|She|It|They|(His|Her|Its|Their))(?= )|(?:This|These)(?= (?:is|are|was|were|has|have) )")


class Checked(NamedTuple):
    gap: str
    """The space before it, and whatever there claims nothing."""
    text: str
    finding: Finding


def findings(
    sentences: Iterable[tuple[str, str]], find: Finder, models: Models, question: str = ""
) -> Iterator[Checked]:
    """From each sentence with the space before it."""
    passed = lead_in = before = ""
    for gap, sentence in _with_reasons(sentences):
        is_heading = sentence.startswith("#")
        is_title, plain = is_heading or sentence.rstrip("*").endswith((":", "：")), sentence.lstrip("# ")
        finding = _check_title(plain, find, models, is_heading=is_heading) if is_title else None
        is_idle = sentence.rstrip("*").endswith(("?", "？")) or (YES_NO.fullmatch(sentence) and not question)
        if not (is_title or is_idle):
            lead_in = lead_in if LIST_MARKER.match(sentence) or sentence.startswith("```") else ""
            resolved = _resolved(sentence, before, models)
            is_loop, before = resolved == before, resolved
            finding = (
                lacking("it repeats the sentence before.")
                if is_loop
                else _check_under(lead_in, resolved, find(f"{lead_in} {resolved}".strip()), models, question)
            )
        lead_in = f"{plain.strip('*:： ')}:" if is_title else lead_in
        if finding:
            yield Checked(passed + gap, plain if is_heading else sentence, finding)
        passed = "" if finding else passed + gap + sentence


def _check_title(title: str, find: Finder, models: Models, *, is_heading: bool) -> Finding | None:
    """None where a heading only names its subject. A lead-in is no whole sentence, so only its figures can fail it."""
    has_figure = any(each.kind == "number" and each.unit and not each.is_year for each in quantities_in(title))
    states = is_heading and not title.endswith("?") and len(title.split()) > 1 and models.reader().is_statement(title)
    if not (states or has_figure):
        return None
    finding = check(f"{title.strip('*:：. ')}.", find(title), models)
    return finding if states or finding.verdict == "contradicted" else None


def _check_under(lead_in: str, sentence: str, evidence: Sequence[Evidence], models: Models, question: str) -> Finding:
    """An item may stand in the source and be false under its lead-in, as "alcohol" is under "You may claim for:"."""
    alone = check(sentence, evidence, models, question)
    is_code = sentence.startswith("```")
    if not lead_in or (is_code and not alone.sources):
        return alone
    if is_code:  # The source may have the command only to forbid it.
        evidence, sentence = alone.sources[:1], commands_in(sentence)[0]
    joined = check(f"{lead_in} {without_marker(sentence)[:500]}", evidence, models, question)
    return joined if joined.verdict == "contradicted" or (joined.verdict == "supported" != alone.verdict) else alone


def _resolved(sentence: str, before: str, models: Models) -> str:
    """With an opening pronoun replaced by what the reader takes it to mean in the sentence before."""
    if not (before and (pronoun := _PRONOUN.match(sentence)) and models.reader().knows(sentence)):
        return sentence
    meant = models.reader().extract(f'Who or what does "{pronoun[0]}" refer to?', f"{before} {sentence}").words
    own = content_terms(meant)
    if not own or not set(terms(before)).issuperset(own):
        return sentence
    return meant[0].upper() + meant[1:] + ("'s" if pronoun[1] else "") + sentence[pronoun.end() :]


def claim_of(text: str, finding: Finding, citations: Citations, gap: str = "") -> Claim:
    return Claim(text, citations.add(finding.sources), finding.verdict, finding.note, gap)


def _with_reasons(sentences: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A bare yes or no is judged together with the sentence that follows it."""
    rest = iter(sentences)
    for gap, sentence in rest:
        space, reason = next(rest, ("", "")) if YES_NO.fullmatch(sentence) else ("", "")
        if reason.endswith(":") or reason.startswith("```"):
            yield from ((gap, sentence), (space, reason))
        else:
            yield gap, sentence + space + reason
