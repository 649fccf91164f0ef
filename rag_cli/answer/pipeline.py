"""Answers a question: each way gives a candidate, the cheapest first, and `decide` chooses.

question ─ plan ─┬─ documents: list, count, go to a place ─────────┐
                 └─ search ─┬─ folder: the catalog, or each in turn┤
                            ├─ table: run a query ─────────────────┼─ decide
                            └─ passages: judge, write, check ──────┘
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rag_cli.answer.again import searched_again
from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.decide import decide, delivered
from rag_cli.answer.gather import Found, best_of, gather
from rag_cli.answer.generate import from_memory, generated
from rag_cli.answer.profiles import warm_up
from rag_cli.answer.quote import quoted
from rag_cli.answer.table import beside_table, from_table, goes_first
from rag_cli.documents.plan import Plan, plan
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Citation, OnClaim
from rag_cli.search.find import require_text
from rag_cli.search.question import Question, parse
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.verify.cite import quote_of

Gather = Callable[[View, Question, Models, AskOptions], Found]
Way = Callable[[Context, Question], Candidate | None]
FROM_PASSAGES = {"full": generated, "small": quoted}
WORTH_READING = 0.15
"""The probability of being on the documents' subject, under which no model reads the passages."""


def ask(
    context: Context,
    text: str,
    on_claim: OnClaim = lambda _: None,
    gather: Gather = gather,
    from_folder: Way = lambda _context, _question: None,
    *,
    on_source: Callable[[Citation], None] | None = None,
    history: Sequence[Answer] = (),
) -> Answer:
    started, question = time.perf_counter(), parse(text)
    view, models, options = context.view, context.models, context.options
    require_text(view)
    if options.needs_logits:
        models.require_logits("This --decode, --beams or --explain")
    warm_up(models)
    planned = Plan(question) if options.decode == "closed-book" else plan(view, question, options, history)
    searches: list[Found] = []

    def search() -> Found:
        models.warm_reader()
        searches.append(found := gather(view, planned.question, models, options))
        if on_source and found.passages and not found.seems_off_subject:
            on_source(quote_of([best_of(found.passages[0])]))
        return found

    outcome, chosen = decide(candidates(context, planned, search, from_folder), context)
    answer = Answer(text, pending=view.pending, model=models.generator_name, decode=options.decode)
    answer = delivered(replace(answer, profile=context.profile), outcome, chosen, on_claim)
    answer = searches[0].told_in(answer) if searches else answer
    if answer.declined or searches or planned.job == "list":
        answer = planned.told_in(answer)
    if options.explain and chosen.explain and answer.text:
        passages, tokens = chosen.explain(answer.text)
        answer = replace(answer, passages=passages, tokens=tokens)
    return replace(answer, seconds=time.perf_counter() - started)


def candidates(
    context: Context, planned: Plan, search: Callable[[], Found], from_folder: Way
) -> Iterator[Candidate | None]:
    if context.options.decode == "closed-book":
        yield from_memory(context, planned.question)
    elif planned.missing:  # What another file or page says is no answer.
        yield Candidate(doubt=planned.missing)
    else:
        if planned.job != "lookup":
            from rag_cli.answer.documents import from_documents

            yield from_documents(context, planned)
        found = search()
        if not found.is_overview and (whole := from_folder(context, planned.question)):
            # A few passages cannot speak for every document. Nor can they show that none has the answer.
            yield replace(whole, evidence=whole.evidence or [best_of(units) for units in found.passages[:1]])
            if context.options.always and not whole.claims:
                yield from _guesses(searched(context, found), whole.doubt)
        else:
            yield from searched(context, found)


def _guesses(candidates: Iterator[Candidate | None], doubt: str | None) -> Iterator[Candidate]:
    """All are in doubt, so `decide` will take the first that says anything. The rest are not worked out."""
    for candidate in filter(None, candidates):
        yield replace(candidate, doubt=doubt)
        if candidate.claims:
            return


def searched(context: Context, found: Found) -> Iterator[Candidate | None]:
    """The table's candidate and the passages', in the order that suits what was found."""
    if found.passages:
        table = from_table(context, found)
        is_first = table and goes_first(context, table, found)
        yield table if is_first else None
        if context.options.always or found.on_subject >= WORTH_READING:
            own = beside_table(context, table, found, FROM_PASSAGES[context.profile])
            yield replace(own, evidence=()) if own and found.seems_off_subject else own
            if context.profile == "full" and not (table or found.mismatch or found.is_overview):
                yield searched_again(context, found)
        yield None if is_first else table
    if found.reference:
        yield Candidate(evidence=[found.reference], doubt="Only a list of references mentions it.")
