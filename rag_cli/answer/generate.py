"""The passages' candidate under `full`: the generator judges whether they answer, and then writes.

A model of this size is a good judge and a careless writer. So a sentence that fails the check is dropped, and where
that is the answer itself, or the answer is a list, the source's own words take its place.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from rag_cli.answer.candidate import CUTOFF, Candidate, Context
from rag_cli.answer.conflict import with_disagreement
from rag_cli.answer.decide import CUT_OFF, NOT_ANSWERED
from rag_cli.answer.excerpts import excerpts, with_language
from rag_cli.answer.extent import GOES_ON, in_full, rule_at, steps_at, within
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.prompt import Fitted, fit, request
from rag_cli.answer.quote import quotation
from rag_cli.answer.read import read
from rag_cli.answer.short import check_short, holders_of
from rag_cli.answer.write import Draft, explain, form_for, write
from rag_cli.records import Claim, Evidence
from rag_cli.search.question import Question
from rag_cli.text.terms import content_terms, terms
from rag_cli.text.visible import LIST_MARKER
from rag_cli.verify.check import NOT_SAID, RULES_ONLY, SUGGESTED, YES_NO, yes_or_no
from rag_cli.verify.cite import Citations
from rag_cli.verify.draft import Checked, claim_of, findings
from rag_cli.verify.premise import premises
from rag_cli.verify.ruling import Finding, lacking

EVEN, SPREAD = -1.5, 2.0
"""The generator's log-odds at which passages are as likely to answer as not, and by how much it overstates them."""
BORNE_OUT = 3.0
"""The log-odds that are asked of it for a single sentence. With less, one with an added detail passes."""
QUOTE_ANSWERS, COPY_ANSWERS = 3.0, 1.5
"""The same for a quote in place of a sentence that has failed, which is mostly a quote about something near. Less is
asked where the sentence was nearly that quote."""
COPIED, NEARLY_ALL = 12, 0.9
"""A failed sentence with so many words of its own, and this share of them in the quote, was only too long to check."""
FEW_WORDS = 6
"""A reply of no more may be no sentence, such as the name of a room."""
_OF_THE_PROMPT = re.compile(r"excerpt|\bthe document(?=s?\b)")
"""What the prompt calls the evidence."""
UNGROUNDED = "Ungrounded: this is the model's own memory, and no document was read."


def generated(context: Context, found: Found, least: float = 0.0) -> Candidate:
    models, options, question = context.models, context.options, found.question
    models.warm_checker()
    generator, asked = models.generator(), question.typed or question.text
    form = with_language(context.view, found, form_for(models, "answer-short" if options.short else "answer", options))
    groups = excerpts(context.view, found, form, generator)
    shown = fit(asked, groups, form, generator)
    odds = None if found.is_overview else generator.odds(shown.asking(request("judge", question=asked)))
    probability = None if odds is None else _probability(odds)
    if odds is None and models.settings.cutoff:  # That it replies at all counts as an even yes.
        probability = max(CUTOFF, read(context.view, found, models, options).confidence or 0.0)
    closest = rule_at(found.passages[0], best_of(found.passages[0]))
    doubt = found.mismatch or (NOT_ANSWERED if (probability or least) < least else None)
    candidate = Candidate(evidence=closest, probability=probability, doubt=doubt)
    if not (options.always or (context.reaches_cutoff(probability) and not candidate.doubt)):
        return candidate
    candidate.drafts.append(draft := write(asked, groups, form, models, options))
    if form.terser and draft.opens_with("<excerpt"):
        form = replace(form, request=form.terser)
        candidate.drafts.append(draft := write(asked, groups, form, models, options))
    candidate = _checked(context, question, draft, shown, candidate)
    claims = candidate.claims and with_disagreement(candidate.claims, found, candidate.citations, candidate.notes)
    return replace(
        candidate, claims=claims, explain=partial(explain, asked, groups, "", [draft], form, models, options)
    )


def _checked(context: Context, question: Question, draft: Draft, shown: Fitted, candidate: Candidate) -> Candidate:
    """Reads the draft as far as its first claim, which settles what the answer is."""
    always, citations = context.options.always, candidate.citations
    rest = _findings(context, question, draft, shown)
    if (first := next(rest, None)) is None:
        closest = quotation(candidate.evidence, citations) if always else ()
        return replace(candidate, claims=closest, doubt="The model found no answer in the passages.")
    passes, evidence = first.finding.verdict == "supported", draft.evidence
    near = first.finding.sources if passes else next(premises(first.text, evidence, context.models))
    near = [_as_shown(unit, evidence) for unit in near or evidence[:1]]
    if not context.options.short and (steps := _steps(context, question, first, near[0])):
        kept = within(steps, context.options.budget)
        candidate.notes.append(GOES_ON if len(kept) < len(steps) else "")
        return replace(candidate, claims=quotation(kept, citations), evidence=kept)
    failure = None if passes else f"The model's answer did not pass the check: {first.finding.note}"
    if passes or always:
        if passes and not context.options.short and (verdict := _verdict(context, question, first.text)):
            first = first._replace(text=f"{verdict}. {first.text}")
        claims = _passing(chain([first], rest), draft, candidate, always=always)
        return replace(candidate, claims=claims, evidence=near, doubt=candidate.doubt or failure)
    quote = in_full(context.view, near, evidence)
    asking = request("judge-quote", question=question.typed or question.text, quote=" ".join(u.text for u in quote))
    said = _own_terms(first, question)
    is_copy = len(said) >= COPIED and _share_in(said, quote) >= NEARLY_ALL
    needed = COPY_ANSWERS if is_copy else QUOTE_ANSWERS
    if context.options.short or (context.models.generator().odds(shown.asking(asking)) or 0) < needed:
        return replace(candidate, evidence=quote, doubt=failure)
    verdict = _verdict(context, question, " ".join(unit.text for unit in quote))
    if verdict and (own := YES_NO.match(first.text)) and own[1].lower() != verdict.lower():
        return replace(candidate, evidence=quote, doubt=failure)  # One of the two models has misread it.
    return replace(candidate, claims=quotation(quote, citations, verdict), evidence=quote)


def _verdict(context: Context, question: Question, answer: str) -> str:
    """The yes or no that an answer bears out, where one was asked for and it does not begin with one."""
    reader = context.models.reader()
    is_wanted = not YES_NO.match(answer) and reader.knows(answer) and reader.is_yes_no(question.text)
    return yes_or_no(question.text, answer, context.models) if is_wanted else ""


def _findings(context: Context, question: Question, draft: Draft, shown: Fitted) -> Iterator[Checked]:
    """Where no rule objects, and the checker only inclines to yes or lacks the language, the generator is asked."""
    models = context.models
    if context.options.short:
        if text := " ".join(sentence for _, sentence in draft.sentences()):
            yield Checked("", text, _of_prompt(text, draft) or check_short(text, draft.evidence, models, question.text))
        return
    for gap, text, finding in findings(draft.sentences(), lambda _: draft.evidence, models, question.text):
        is_fragment = len(text.split()) <= FEW_WORDS and finding.note in (NOT_SAID, SUGGESTED)
        if fault := _of_prompt(text, draft):
            yield Checked(gap, text, fault)
        elif is_fragment and holders_of(text, draft.evidence):
            yield Checked(gap, text, check_short(text, draft.evidence, models, question.text))
        elif finding.note in (RULES_ONLY, SUGGESTED) and finding.verdict != "supported":
            quote = " ".join(unit.text for unit in finding.sources)
            asking = request("bears-out", source=quote, question=question.typed or question.text, sentence=text)
            odds = models.generator().odds(shown.asking(asking))
            is_borne_out = finding.note == SUGGESTED if odds is None else odds >= BORNE_OUT
            yield Checked(gap, text, Finding("supported", finding.sources) if is_borne_out else finding)
        else:
            yield Checked(gap, text, finding)


def _of_prompt(text: str, draft: Draft) -> Finding | None:
    source = " ".join(unit.text for unit in draft.evidence).lower()
    is_of_prompt = any(word not in source for word in _OF_THE_PROMPT.findall(text.lower()))
    return lacking("it speaks of the prompt, and not of the documents.") if is_of_prompt else None


def _passing(checked: Iterator[Checked], draft: Draft, candidate: Candidate, *, always: bool) -> Iterator[Claim]:
    for gap, text, finding in checked:
        if always or finding.verdict == "supported":
            yield claim_of(text, finding, candidate.citations, gap)
    candidate.notes.append(CUT_OFF if draft.is_cut_off else "")


def _steps(context: Context, question: Question, first: Checked, anchor: Evidence) -> Sequence[Evidence]:
    """The source's whole procedure or list, if that is what the model has begun to give."""
    steps, reader = steps_at(context.view, anchor), context.models.reader()
    if LIST_MARKER.match(first.text) or first.text.startswith("```"):
        return steps
    is_procedure = any(unit.block.kind == "code" or unit.text[0].isdigit() for unit in steps)
    is_theirs = 2 * _share_in(_own_terms(first, question), steps) >= 1
    return (
        steps
        if is_procedure and is_theirs and reader.knows(question.text) and reader.wants_steps(question.text)
        else ()
    )


def _own_terms(sentence: Checked, question: Question) -> set[str]:
    return set(content_terms(sentence.text)).difference(terms(question.text))


def _share_in(said: set[str], units: Sequence[Evidence]) -> float:
    return len(said.intersection(terms(" ".join(unit.in_context for unit in units)))) / len(said) if said else 1.0


def _as_shown(unit: Evidence, evidence: Sequence[Evidence]) -> Evidence:
    """The check works on copies, with other scores and fewer columns."""
    return next((own for own in evidence if own.passage is unit.passage and own.span == unit.span), evidence[0])


def _probability(odds: float) -> float:
    return (1 + math.tanh((odds - EVEN) / SPREAD / 2)) / 2


def from_memory(context: Context, question: Question) -> Candidate:
    options = context.options
    form = form_for(context.models, "memory-short" if options.short else "memory", options)
    draft = write(question.text, [], form, context.models, options)
    _, sentence = next(draft.sentences(), ("", ""))
    claims, notes = [Claim(sentence, (), "not_found")], [UNGROUNDED, CUT_OFF if draft.is_cut_off else ""]
    return Candidate(claims, Citations(), notes=notes, drafts=[draft], explain=lambda text: ((), draft.spelling(text)))
