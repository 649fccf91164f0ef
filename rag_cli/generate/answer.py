"""Answers a question: gather evidence, decline if it is weak, generate, check and cite."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from rag_cli.generate import conflict
from rag_cli.generate.check import VERDICT, Similarity, check, contradicts
from rag_cli.generate.cite import Citations
from rag_cli.generate.claims import split_claims
from rag_cli.generate.examples import Form
from rag_cli.generate.prompt import Fitted, fit, form_for
from rag_cli.ingest.embed import embedder_of
from rag_cli.models.interfaces import Sampling, Token
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Claim
from rag_cli.retrieve.gather import Gathered, gather
from rag_cli.retrieve.question import Question, parse
from rag_cli.retrieve.search import require_text
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.text.terms import terms

_REFUSAL = re.compile(
    r"\b(?:text|context|passage|document)s? (?:does not|doesn't|do not|don't) (?:say|mention|contain|provide|state|specify)"
    r"|\bnot (?:mentioned|stated|specified|provided) in the (?:text|context|passage|document)|^I (?:don't|do not) know",
    re.IGNORECASE,
)


def ask(
    view: View, text: str, models: Models, options: AskOptions, on_claim: Callable[[Claim], None]
) -> Answer:
    started = time.perf_counter()
    question = parse(text)
    require_text(view)
    models.warm_generator()
    found = gather(view, question, models, options)
    answer = Answer(
        text, nearest=found.nearest, score=found.score, pending=view.pending, model=models.generator_name
    )
    if not found.groups or (found.doubt and not options.always):
        answer = replace(answer, reason=found.doubt)
    else:
        answer = _answer(answer, question, found, view, models, options, on_claim)
    return replace(answer, seconds=time.perf_counter() - started)


def _answer(
    answer: Answer,
    question: Question,
    found: Gathered,
    view: View,
    models: Models,
    options: AskOptions,
    on_claim: Callable[[Claim], None],
) -> Answer:
    generator, form = models.generator(), form_for(question, short=options.short)
    # A small model says yes to anything, so where the evidence plainly denies it, the reply is begun for it.
    opening = "No," if question.kind == "yes_no" and contradicts(question, found.groups[0][0]) else ""
    fitted = fit(
        question,
        found.groups,
        form,
        generator,
        budget=options.budget,
        max_tokens=options.max_tokens,
        opening=opening,
    )
    shown = " ".join(unit.text for unit in fitted.evidence)
    sampling = Sampling(fitted.max_tokens, options.temperature, options.seed, shown, form.bonus)
    tokens: list[Token] = []

    def pieces() -> Iterator[str]:
        yield opening
        for token in generator.stream(fitted.prompt, sampling):
            tokens.append(token)
            yield token.text

    citations, notes, claims, told = Citations(), [], [], 0
    similarity = _similarity(view, models)
    for gap, sentence in _sentences(pieces(), form, verdict_only=options.short and question.kind == "yes_no"):
        finding = check(sentence, fitted.evidence, question, similarity)
        if _REFUSAL.search(sentence):
            finding = replace(
                finding, supported=False, sources=(), note="the model found no answer in the passages."
            )
        numbers = citations.add(finding.sources)
        if finding.sources and form.sentences == 1 and not found.one_document:
            if other := conflict.rival(sentence, finding.sources, found.others, set(terms(question.text))):
                notes.append(
                    f"The files disagree. [{citations.add([other])[0]}] {other.passage.path.name} says: {other.text}"
                )
        claims.append(Claim(sentence, numbers, finding.supported, finding.note, gap))
        if options.always or any(claim.supported for claim in claims):  # Until then it may yet be declined.
            for claim in claims[told:]:
                on_claim(claim)
            told = len(claims)
    answer = replace(answer, prompt_tokens=fitted.tokens, answer_tokens=len(tokens))
    if not told and not options.always:
        why = next((claim.note for claim in claims if claim.note), "the model wrote nothing.")
        return replace(answer, reason=f"The model's answer did not pass the check: {why}")
    notes += _caveats(found, fitted, form, len(tokens))
    return replace(answer, claims=tuple(claims), citations=citations.all(), notes=tuple(notes))


def _sentences(pieces: Iterator[str], form: Form, *, verdict_only: bool) -> Iterator[tuple[str, str]]:
    """Stops a model that goes on past the form's length, or repeats itself."""
    seen: list[str] = []
    counted = 0
    for gap, sentence in split_claims(pieces):
        if verdict_only and (verdict := VERDICT.match(sentence)):
            yield gap, verdict[1]
            return
        if seen.count(sentence) >= (2 if form.in_order else 1):
            return
        seen.append(sentence)
        yield gap, sentence
        # A bare "Yes.", a lead-in and the items under it do not count as the answer's sentences.
        listing = any(earlier.endswith(":") for earlier in seen)
        counted += not listing and not VERDICT.fullmatch(sentence)
        if counted == form.sentences:
            return


def _caveats(found: Gathered, fitted: Fitted, form: Form, written: int) -> list[str]:
    notes = [found.partial] if found.partial else []
    if found.doubt:
        notes.append(f"Without --always this would be declined. {found.doubt}")
    if found.is_run and len(fitted.evidence) < len(found.groups):
        notes.append("The source goes on past what was read. Raise --budget, or open it for the rest.")
    if written >= fitted.max_tokens:
        notes.append("The answer was cut off. Raise --max-tokens for the rest.")
    return notes


def _similarity(view: View, models: Models) -> Similarity:
    def cosine(one: str, other: str) -> float:
        vectors = embedder_of(view.catalog, models).embed([one, other])
        return float((vectors[0] * vectors[1]).sum())

    return cosine
