"""Turns a draft into checked and cited claims, or the source's own sentences where those are the answer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from rag_cli.answer.profiles import Profile
from rag_cli.answer.prompt import DECLINES
from rag_cli.answer.read import Reading
from rag_cli.answer.write import Draft
from rag_cli.models.loader import Models
from rag_cli.models.reply import EmptyReplyError
from rag_cli.records import Claim, Evidence
from rag_cli.search.question import Question
from rag_cli.text.terms import content_terms, fold, terms
from rag_cli.verify.check import YES_NO, check
from rag_cli.verify.cite import Citations
from rag_cli.verify.claims import split_claims
from rag_cli.verify.draft import checked_claims, claim_of
from rag_cli.verify.ruling import Finding

REPEATS = 2
"""A model that has said a sentence this often is going round in circles."""


def review(
    question: Question,
    reading: Reading,
    draft: Draft | None,
    models: Models,
    profile: Profile,
    citations: Citations,
    *,
    short: bool,
) -> Iterator[Claim]:
    """Nothing, where the model declines."""
    if draft and profile.on_failure == "mark":
        if short:
            yield from _short_claim(question, draft, models, citations)
        else:
            yield from checked_claims(sentences_of(draft), lambda _: draft.evidence, models, citations, question.text)
    else:
        own = _own_words(question, reading, draft, models, short=short) if draft else None
        yield from quoted(reading, citations, own, short=short)


def sentences_of(draft: Draft) -> Iterator[tuple[str, str]]:
    """Each with the space before it, until the model declines or goes round in circles."""
    seen: list[str] = []
    for gap, sentence in split_claims(draft.pieces()):
        declines = DECLINES in sentence or fold(sentence).strip("*\"'. ") == fold(DECLINES)
        if declines or sentence in seen[-1:] or seen.count(sentence) >= REPEATS:
            return
        seen.append(sentence)
        yield gap, sentence


def quoted(
    reading: Reading, citations: Citations, own: tuple[str, Finding] | None = None, *, short: bool = False
) -> Iterator[Claim]:
    """The source's own words, after a yes or a no. The generator's `own` take the place of the anchor."""
    if short and own:
        yield claim_of(*own, citations)
    elif short and (words := reading.verdict or reading.words):
        yield Claim(words, citations.add([reading.anchor] if reading.anchor else reading.answer), "supported")
    else:
        printed: set[str] = set()
        for before, unit in zip([None, *reading.answer], reading.answer, strict=False):
            gap = "" if before is None else " " if before.block is unit.block else "\n"
            is_captioned = unit.block.kind == "row" and unit.lead_in and unit.lead_in not in printed
            text = f"{unit.lead_in}\n{unit.text}" if is_captioned else unit.quoted
            printed |= {unit.lead_in if is_captioned else "", unit.text}
            if reading.verdict and not before:
                text = reading.verdict + (". " if unit.block.kind == "text" else ".\n") + text
            text, finding = own if own and unit is reading.anchor else (text, Finding("supported", (unit,)))
            yield claim_of(text, finding, citations, gap)


def _own_words(
    question: Question, reading: Reading, draft: Draft, models: Models, *, short: bool
) -> tuple[str, Finding] | None:
    """A small model's first sentence, if it says what the reader found, and is supported."""
    text = ""
    with suppress(EmptyReplyError):
        _, text = next(sentences_of(draft), ("", ""))
    said, found = set(terms(text)), set(content_terms(reading.words) or terms(reading.words))
    if not text or draft.is_cut_off or not (found <= said or (short and _agree(text, reading.words))):
        return None
    if short:
        return (text, Finding("supported", (holder,))) if (holder := _holder(text, draft.evidence)) else None
    finding = check(text, reading.groups[0], models, question.text)
    return (text, finding) if finding.verdict == "supported" else None


def _short_claim(question: Question, draft: Draft, models: Models, citations: Citations) -> Iterator[Claim]:
    """A few words are no sentence, so they are checked as the answer to their question."""
    if text := " ".join(sentence for _, sentence in sentences_of(draft)):
        reader = models.reader()
        holder = None if YES_NO.match(text) else _holder(text, draft.evidence)
        known = holder if holder and reader.knows(holder.passage.text) else None
        if known and (own := reader.extract(question.text, known.in_context)).odds > 0 and not _agree(text, own.words):
            yield claim_of(text, Finding("not_found", (known,), "the source has other words as the answer."), citations)
        elif holder and (not known or reader.relevance(question.text, holder.in_context) > 0):
            yield claim_of(text, Finding("supported", (holder,)), citations)
        else:
            yield claim_of(text, check(text, draft.evidence, models, question.text), citations)


def _agree(one: str, other: str) -> bool:
    """Whether one short answer has all the words of the other. "Named after his wife Rose" is not "Rose Cottage"."""
    ours, theirs = (set(content_terms(text) or terms(text)) for text in (one, other))
    return ours <= theirs or theirs <= ours


def _holder(text: str, evidence: Sequence[Evidence]) -> Evidence | None:
    """The best unit in which the words stand, whole and in their order."""
    wanted = f" {' '.join(terms(text))} "
    holders = [unit for unit in evidence if wanted.strip() and wanted in f" {' '.join(terms(unit.text))} "]
    return max(holders, key=lambda unit: unit.score, default=None)
