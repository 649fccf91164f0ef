"""Answers what the user typed: it is restated where it must be, and each of its questions is asked in turn."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rag_cli.answer.candidate import Context
from rag_cli.answer.gather import gather
from rag_cli.answer.pipeline import Gather, ask
from rag_cli.jobs.folder import from_folder
from rag_cli.jobs.follow_up import following, intent_of
from rag_cli.jobs.restate import as_asked, parts_of, restated, split, with_other_date
from rag_cli.records import Answer, Citation, Claim, OnClaim
from rag_cli.search.question import parse


def answer_turn(
    context: Context,
    text: str,
    history: Sequence[Answer] = (),
    on_claim: OnClaim = lambda _: None,
    on_source: Callable[[Citation], None] | None = None,
    gather: Gather = gather,
) -> Answer:
    started, typed = time.perf_counter(), parse(text).text
    questions, stand_alone = _questions(context, typed, history)
    answers: list[Answer] = []
    for question in questions:
        earlier = [*history, *answers]
        told = partial(_tell, on_claim, list(answers), [])
        search = gather if stand_alone else following(earlier)
        shown = None if any(answer.claims for answer in answers) else on_source
        answers.append(ask(context, question, told, search, from_folder, on_source=shown, history=earlier))
    if questions == [typed]:
        return replace(answers[0], question=text)
    answer = replace(_joined(answers), question=text, seconds=time.perf_counter() - started)
    answer = replace(answer, restated=tuple(map(as_asked, answers)))
    return answer.noting(f"Taken as: {' '.join(questions)}") if history and stand_alone else answer


def _questions(context: Context, text: str, history: Sequence[Answer]) -> tuple[list[str], bool]:
    """And whether they stand alone. A decoder's working, and a table's readings, are those of one question."""
    options = context.options
    is_one = options.needs_logits or options.reading or options.decode == "closed-book"
    parts = [text] if is_one else parts_of(text)
    if not (history or len(parts) > 1):
        return parts, True
    if history and (again := with_other_date(text, history[-1])):
        return [again], True
    if context.profile == "small" or (history and intent_of(context.view, text, context.models) == "more"):
        return parts, False
    generator = context.models.generator()
    whole = restated(text, history[-1], generator) if history else text
    return [whole] if is_one else split(whole, generator), True


def _tell(on_claim: OnClaim, before: Sequence[Answer], told: list[Claim], claim: Claim) -> None:
    on_claim(_after(before, claim, is_first=not told))
    told.append(claim)


def _after(before: Sequence[Answer], claim: Claim, *, is_first: bool) -> Claim:
    """Its citations are numbered on from those of the earlier answers."""
    cited = sum(len(answer.citations) for answer in before)
    gap = f"\n\n{claim.gap.lstrip()}" if is_first and any(answer.claims for answer in before) else claim.gap
    return replace(claim, citations=tuple(n + cited for n in claim.citations), gap=gap)


def _joined(answers: Sequence[Answer]) -> Answer:
    """It is answered if any of them is, and absent only if all are."""
    if len(answers) == 1:
        return answers[0]
    given = [answer for answer in answers if not answer.declined]
    joined = replace(
        min(answers, key=lambda answer: ("answered", "unsure", "absent").index(answer.outcome)),
        readings=(),
        computed=next((answer.computed for answer in given if answer.computed), None),
        confidence=min((a.confidence for a in given or answers if a.confidence is not None), default=None),
        prompt_tokens=sum(answer.prompt_tokens for answer in answers),
        answer_tokens=sum(answer.answer_tokens for answer in answers),
    )
    if not given:
        return joined
    claims, citations, notes = list[Claim](), list[Citation](), list[str]()
    for at, answer in enumerate(answers):
        claims += [_after(answers[:at], claim, is_first=not n) for n, claim in enumerate(answer.claims)]
        notes += [f"Not answered: “{answer.question}” {answer.reason}"] if answer.declined else []
        notes += [_renumbered(note, len(citations)) for note in answer.notes]
        citations += [replace(citation, n=citation.n + len(citations)) for citation in answer.citations]
    return replace(joined, claims=tuple(claims), citations=tuple(citations), notes=tuple(notes))


def _renumbered(note: str, by: int) -> str:
    """A note that files disagree cites the other file."""
    return re.sub(r"(?<=\. \[)\d+(?=\] )", lambda number: str(int(number[0]) + by), note, count=1)
