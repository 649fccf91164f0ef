"""Answers a question: plan, search, read, write, verify, decide."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from rag_cli.answer import decide
from rag_cli.answer.conflict import disagreement
from rag_cli.answer.gather import Found, best_of, gather
from rag_cli.answer.profiles import profile_of
from rag_cli.answer.read import read
from rag_cli.answer.review import quoted, review, sentences_of
from rag_cli.answer.table import compute
from rag_cli.answer.write import explain, write, write_from_memory
from rag_cli.documents.plan import Plan, plan
from rag_cli.jobs.chat import follow
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Citation, Claim
from rag_cli.search.find import require_text
from rag_cli.search.question import Question, parse
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.verify.cite import Citations, quote_of

UNGROUNDED = "Ungrounded: this is the model's own memory, and no document was read."
CUT_OFF = "The answer was cut off. Raise --max-tokens for the rest."
Gather = Callable[[View, Question, Models, AskOptions], Found]
OnClaim = Callable[[Claim], None]


def ask(
    view: View,
    text: str,
    models: Models,
    options: AskOptions,
    on_claim: OnClaim = lambda _: None,
    gather: Gather = gather,
    *,
    on_source: Callable[[Citation], None] | None = None,
    history: Sequence[Answer] = (),
) -> Answer:
    started, question = time.perf_counter(), parse(text)
    require_text(view)
    if options.needs_logits:
        models.require_logits("This --decode, --beams or --explain")
    models.warm_generator()
    if options.decode == "closed-book":
        answer = _from_memory(question, models, options, on_claim)
    elif done := _about_documents(view, planned := plan(view, question, options, history), models, options, on_claim):
        answer = done
    else:
        models.warm_reader()
        question, found = follow(view, planned.question, history, models, lambda q: gather(view, q, models, options))
        if on_source and found.passages and not found.seems_off_subject:
            on_source(quote_of([best_of(found.passages[0])]))
        answer = from_documents(view, question, found, models, options, on_claim)
        answer = replace(planned.told_in(answer), follows=question.subject or None)
    seconds, name = time.perf_counter() - started, models.generator_name
    return replace(answer, question=text, pending=view.pending, model=name, decode=options.decode, seconds=seconds)


def from_documents(
    view: View, question: Question, found: Found, models: Models, options: AskOptions, on_claim: OnClaim
) -> Answer:
    profile, citations = profile_of(models), Citations()
    answer = Answer(question.text, nearest=found.nearest, score=found.score, profile=profile.name)
    if isinstance(computed := compute(view, question, found, models, profile, options, answer), Answer):
        for claim in computed.claims:
            on_claim(claim)
        return computed

    reading = read(view, question, found, models, profile, options)
    answer = replace(answer, confidence=decide.confidence(found, reading))
    doubt = decide.doubt_of(found, reading, models.settings)
    if computed and any(unit.block.kind == "row" for unit in reading.answer) and not (doubt and doubt.is_absent):
        doubt = computed
    if doubt and not (options.always and reading.answer):
        return decide.declined(answer, doubt, reading.answer)

    draft = write(question, reading, models, profile, options)
    checked = review(question, reading, draft, models, profile, citations, short=options.short)
    claims, failure = decide.standing(checked, on_claim, always=options.always)
    if draft:
        answer = replace(answer, prompt_tokens=sum(p.tokens for p in draft.prompts), answer_tokens=len(draft.written))
    if failure and not options.always:
        return decide.declined(answer, failure, reading.answer)
    if failure:
        claims, _ = decide.standing(quoted(reading, citations), on_claim, always=True)

    notes = [
        reading.note,
        disagreement(question, claims[0], found, citations),
        (doubt := doubt or failure) and f"Without --always this would be declined. {doubt.reason}",
        CUT_OFF if draft and draft.is_cut_off and profile.on_failure == "mark" else None,
    ]
    answer = replace(answer, claims=tuple(claims), citations=citations.all(), notes=tuple(filter(None, notes)))
    if options.explain:
        passages, tokens = explain(question, reading, draft, answer.text or "", models, profile, options)
        answer = replace(answer, passages=passages, tokens=tokens)
    return answer


def _about_documents(
    view: View, planned: Plan, models: Models, options: AskOptions, on_claim: OnClaim
) -> Answer | None:
    if planned.job == "lookup" and not planned.missing:
        return None
    from rag_cli.answer.documents import carry_out

    return carry_out(view, planned, models, options, on_claim)


def _from_memory(question: Question, models: Models, options: AskOptions, on_claim: OnClaim) -> Answer:
    draft = write_from_memory(question, models, options)
    _, sentence = next(sentences_of(draft), ("", ""))
    on_claim(claim := Claim(sentence, (), "not_found"))
    answer = Answer(question.text, (claim,), notes=(UNGROUNDED, *[CUT_OFF] * draft.is_cut_off))
    tokens = draft.spelling(sentence) if options.explain else ()
    return replace(answer, prompt_tokens=draft.prompts[0].tokens, answer_tokens=len(draft.written), tokens=tokens)
