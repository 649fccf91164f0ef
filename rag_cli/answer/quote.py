"""The passages' candidate under `small`: the reader judges, and the answer is the source's own words.

The generator writes only where the user has chosen a decoder, beams, a temperature or an adapter.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.conflict import with_disagreement
from rag_cli.answer.gather import Found
from rag_cli.answer.read import Reading, read
from rag_cli.answer.short import agree, holders_of
from rag_cli.answer.write import Draft, explain, form_for, write
from rag_cli.models.reply import EmptyReplyError
from rag_cli.records import Claim, Evidence
from rag_cli.text.terms import content_terms, terms
from rag_cli.verify.check import check
from rag_cli.verify.cite import Citations
from rag_cli.verify.draft import claim_of
from rag_cli.verify.ruling import Finding


def quoted(context: Context, found: Found) -> Candidate:
    models, options = context.models, context.options
    reading = read(context.view, found, models, options)
    citations, notes, drafts = Citations(), [reading.note], list[Draft]()
    form = form_for(models, "short" if options.short else "sentence", options)
    is_wanted = options.needs_logits or options.temperature or models.lora

    def claims() -> Iterator[Claim]:
        if is_wanted and (not reading.verdict if options.short else reading.anchor):
            groups = reading.groups if options.decode in ("token", "sequence") else reading.groups[:1]
            drafts.append(write(found.question.text, groups, form, models, options, hint=reading.words))
        own = _own_words(context, found, reading, drafts[0]) if drafts else None
        if options.short and own:
            yield claim_of(*own, citations)
        elif options.short and (words := reading.verdict or reading.words):
            yield Claim(words, citations.add([reading.anchor] if reading.anchor else reading.answer), "supported")
        else:
            yield from quotation(reading.answer, citations, reading.verdict, own and (reading.anchor, *own))

    return Candidate(
        with_disagreement(claims(), found, citations, notes),
        citations,
        reading.answer,
        reading.confidence,
        found.mismatch or reading.doubt,
        notes,
        drafts=drafts,
        explain=partial(explain, found.question.text, reading.groups, reading.words, drafts, form, models, options),
    )


def quotation(
    units: Sequence[Evidence],
    citations: Citations,
    verdict: str = "",
    own: tuple[Evidence | None, str, Finding] | None = None,
) -> Iterator[Claim]:
    """The source's own words, after a yes or a no. `own` has the generator's words for one of the units."""
    printed: set[str] = set()
    for before, unit in zip([None, *units], units, strict=False):
        gap = "" if before is None else " " if before.block is unit.block else "\n"
        is_captioned = unit.block.kind == "row" and unit.lead_in and unit.lead_in not in printed
        text = f"{unit.lead_in}\n{unit.text}" if is_captioned else unit.quoted
        printed |= {unit.lead_in if is_captioned else "", unit.text}
        if verdict and not before:
            text = verdict + (". " if unit.block.kind == "text" else ".\n") + text
        text, finding = own[1:] if own and unit is own[0] else (text, Finding("supported", (unit,)))
        yield claim_of(text, finding, citations, gap)


def _own_words(context: Context, found: Found, reading: Reading, draft: Draft) -> tuple[str, Finding] | None:
    """A small model's first sentence, if it says what the reader found, and is supported."""
    text, short = "", context.options.short
    with suppress(EmptyReplyError):
        _, text = next(draft.sentences(), ("", ""))
    said, wanted = set(terms(text)), set(content_terms(reading.words) or terms(reading.words))
    if not text or draft.is_cut_off or not (wanted <= said or (short and agree(text, reading.words))):
        return None
    if short:
        return (text, Finding("supported", (holders[0],))) if (holders := holders_of(text, draft.evidence)) else None
    finding = check(text, reading.groups[0], context.models, found.question.text)
    return (text, finding) if finding.verdict == "supported" else None
