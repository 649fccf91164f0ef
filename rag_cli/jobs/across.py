"""Asks each document, or of each thing, in turn, and sets the answers side by side.

A model of this size compares figures badly, so they are compared here, and only where they are of one sort.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.decide import decide
from rag_cli.answer.documents import IN_TURN
from rag_cli.answer.gather import best_of, gather
from rag_cli.answer.pipeline import searched
from rag_cli.answer.prompt import odds_of
from rag_cli.documents.plan import plan
from rag_cli.jobs.catalog import Selection
from rag_cli.records import Claim, Computation, Evidence
from rag_cli.search.question import Focus, Question, parse
from rag_cli.text.quantities import quantities_in
from rag_cli.text.terms import content_terms
from rag_cli.verify.check import without_marker
from rag_cli.verify.cite import Citations

BUDGET = 400
"""Tokens of evidence from one document."""
_LABELLED = re.compile(r"[A-Z][^\d:()]{0,40}?(?:(?::| [-–]) +(\W?\d.*)| \((\d+)\))")
"""A figure with its label, as "Attendees: 38" and "Attendees (38)"."""


class Reply(NamedTuple):
    name: str
    text: str
    evidence: Sequence[Evidence]
    computed: Computation | None = None
    notes: Sequence[str] = ()
    """What a table says of the figure, such as which files went in."""


def reply_of(context: Context, name: str, question: Question) -> Reply | None:
    """The answer, if there is one and it has passed the check."""
    context = context.with_options(always=False)
    outcome, chosen = decide(
        searched(context, gather(context.view, question, context.models, context.options)), context
    )
    text, cited = "", 0
    for claim in chosen.claims if outcome == "answered" else ():
        text, cited = text + claim.gap + claim.text, len(chosen.citations.units)
    text = _unlabelled(text.strip(), question) if context.options.short else text.strip()
    notes = chosen.notes if chosen.computed else ()
    return Reply(name, text, chosen.citations.units[:cited], chosen.computed, notes) if cited else None


def _unlabelled(text: str, question: Question) -> str:
    """Before words, a label is known by having a word of the question. "Alien: Covenant" has none."""
    text = without_marker(text)
    if figure := _LABELLED.fullmatch(text):
        return figure[1] or figure[2]
    label, _, value = text.partition(": ")
    return value if value and set(content_terms(label)) & set(content_terms(question.text)) else text


def side_by_side(context: Context, questions: Mapping[str, str], *, ranked: bool) -> Candidate | None:
    """`questions` has one for each thing. Given one figure of two, the generator would make up the comparison."""
    asked = {name: plan(context.view, parse(text), context.options).question for name, text in questions.items()}
    replies: list[Reply] = []
    for own, reply in zip(asked.values(), _replies(context, list(asked.items())[:IN_TURN], short=ranked), strict=False):
        if not reply or _place(reply) in map(_place, replies):  # One thing's figure was found for both.
            return _lacking(context, own) if ranked else None
        replies.append(reply)
    return _given(_ranking(replies) if ranked else "", replies, f"Asked apart: {' '.join(questions.values())}")


def each_document(context: Context, selection: Selection, way: str, question: Question, typed: str) -> Candidate | None:
    """`way` is to `rank` the answers, to give `each`, or else to say which of them fit what was `typed`."""
    documents = selection.documents
    if len(documents) > IN_TURN or not documents:
        doubt = f"That means reading {len(documents) or selection.among:,} documents, and the limit is {IN_TURN}. "
        return Candidate(doubt=f"{doubt}Choose some with --in, --since or --tag.")
    asked = [(document.path.name, replace(question, focus=Focus({document.id}))) for document in documents]
    found = list(_replies(context, asked, short=way == "rank"))
    if not (replies := list(filter(None, found))):
        return None
    silent = ", ".join(name for (name, _), reply in zip(asked, found, strict=True) if not reply)
    read = f"{selection.told}. Each was asked “{question.text}”{silent and f' No answer was found in {silent}.'}"
    if way in ("rank", "each"):
        return _given(_ranking(replies) if way == "rank" else "", replies, read)
    generator = context.models.generator()
    odds = [odds_of("is-wanted", f"The document says: {reply.text}", typed, generator) for reply in replies]
    if None in odds or not (wanted := [r for r, own in zip(replies, odds, strict=True) if own and own > 0]):
        return _given("", replies, read)
    return _given(f"Of the {len(documents)} that were read, {len(wanted)}:", wanted, read)


def _replies(context: Context, asked: Sequence[tuple[str, Question]], *, short: bool) -> Iterable[Reply | None]:
    own = context.with_options(short=short, budget=context.options.budget or BUDGET)
    for done, (name, question) in enumerate(asked):
        context.progress("reading", done, len(asked))
        yield reply_of(own, name, question)


def _lacking(context: Context, question: Question) -> Candidate | None:
    found = gather(context.view, question, context.models, context.options)
    doubt = f"To compare them, rag asked “{question.typed or question.text}”, and found no clear answer."
    return Candidate(evidence=[best_of(found.passages[0])], doubt=doubt) if found.passages else None


def _place(reply: Reply) -> object:
    return reply.text, reply.evidence[0].passage.id, reply.evidence[0].span


def _given(lead: str, replies: Sequence[Reply], note: str) -> Candidate:
    citations = Citations()
    lines = [Claim(f"- {r.name}: {r.text}", citations.add(r.evidence), "supported", gap="\n") for r in replies]
    cited = tuple(sorted({n for line in lines for n in line.citations}))
    claims = [Claim(lead, cited, "supported"), *lines] if lead else lines
    unsaid = [f"{r.name}: {r.computed.working}." for r in replies if r.computed and r.computed.working not in r.text]
    notes = list(dict.fromkeys([note, *unsaid, *(own for reply in replies for own in reply.notes)]))
    return Candidate(claims, citations, notes=notes, computed=_together([r.computed for r in replies if r.computed]))


def _together(sums: Sequence[Computation]) -> Computation | None:
    working, sql = "; ".join(own.working for own in sums), ";\n".join(own.sql for own in sums)
    return Computation(working, sql, sum(own.rows for own in sums)) if sums else None


def _ranking(replies: Sequence[Reply]) -> str:
    """Nothing, unless each reply is one figure or date, and all are of one sort."""
    sizes = list(filter(None, (_size(reply.text) for reply in replies)))
    if not (len(sizes) == len(replies) > 1 and len({sort for sort, _ in sizes}) == 1):
        return ""
    values, is_date = [value for _, value in sizes], sizes[0][0] == "date"
    if min(values) == max(values):
        return "They are the same:"
    high, low = (
        " and ".join(reply.name for reply, value in zip(replies, values, strict=True) if value == end)
        for end in (max(values), min(values))
    )
    if len(replies) == 2:
        return f"“{high}” has the {'later date' if is_date else 'higher figure'}:"
    words = ("latest date", "earliest") if is_date else ("highest figure", "lowest")
    return f"Of the {len(replies)} that answer, “{high}” has the {words[0]}, and “{low}” the {words[1]}:"


def _size(text: str) -> tuple[object, tuple[float, ...]] | None:
    """Its sort, and its size. "Twelve (12) weeks" is one figure."""
    found = set[tuple[object, tuple[float, ...]]]()
    for figure in quantities_in(re.sub(r"(?<=[a-z]) \(\d+\)", "", text)):
        if figure.kind == "date" and len(figure.days) == 1 and None not in figure.days[0]:
            found.add(("date", tuple(part or 0 for part in figure.days[0])))
        elif figure.kind != "number":
            return None
        elif measure := figure.measure:
            found.add(((measure.dimension, figure.per), (figure.value * measure.size + measure.zero,)))
        else:
            found.add(((figure.unit if figure.has_sign else "", figure.per), (figure.value,)))
    return found.pop() if len(found) == 1 else None
