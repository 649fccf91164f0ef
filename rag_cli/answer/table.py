"""Hands a question to the tables, and makes an answer of what they work out."""

from dataclasses import replace

from rag_cli.answer.decide import Doubt, declined
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.profiles import Profile
from rag_cli.answer.read import READ, SURE, text_of
from rag_cli.models.loader import Models
from rag_cli.records import Answer, Claim, Computation
from rag_cli.search.question import Question
from rag_cli.search.scope import allowed_documents
from rag_cli.settings import AskOptions
from rag_cli.store.store import View
from rag_cli.tables import compute as tables
from rag_cli.tables.grids import is_spreadsheet
from rag_cli.tables.results import Unplaced
from rag_cli.verify.cite import Citations


def compute(
    view: View, question: Question, found: Found, models: Models, profile: Profile, options: AskOptions, answer: Answer
) -> Answer | Doubt | None:
    """A computed claim is supported by its query and its rows.

    None leaves the question to the reader. So does a doubt, which holds against an answer read from a few rows.
    """
    if found.is_overview or not found.passages:
        return None
    allowed = question.focus.among(allowed_documents(view.catalog, options))
    result = tables.compute(question.text, view, models, found.further, allowed=allowed, write_sql=profile.writes_sql)
    if isinstance(result, Unplaced):
        # A report is of one company and year. A spreadsheet's dates are figures, and name no month.
        doubt = Doubt((not is_spreadsheet(found.nearest[0].path) and found.mismatch) or result.reason)
        goes_on = (
            result.may_be_prose or result.is_unrelated or options.always or _prose_answers(question, found, models)
        )
        return doubt if goes_on else declined(answer, doubt, [best_of(found.passages[0])])
    if result is None or (result.is_lookup and (options.needs_logits or _prose_answers(question, found, models))):
        return None
    citations = Citations()
    claim = Claim(result.value if options.short else result.sentence, citations.add(result.cited), "supported")
    computation = Computation(result.working, result.sql, result.rows)
    return replace(answer, claims=(claim,), citations=citations.all(), notes=result.notes, computed=computation)


def _prose_answers(question: Question, found: Found, models: Models) -> bool:
    """A cell can share the question's words and only point to the answer, as "Top up the pressure" does."""
    for units in found.passages[:READ]:
        if all(unit.block.kind != "row" for unit in units) and models.reader().knows(text := text_of(units)):
            return models.reader().relevance(question.text, text) > SURE
    return False
