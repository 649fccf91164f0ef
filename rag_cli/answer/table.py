"""The candidate that a table gives. Its claim is supported by its query and its rows."""

from collections.abc import Callable
from dataclasses import replace

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.read import READ, SURE, text_of
from rag_cli.records import Claim, Computation
from rag_cli.search.scope import allowed_documents
from rag_cli.tables.compute import compute
from rag_cli.tables.grids import is_spreadsheet
from rag_cli.tables.results import Unplaced
from rag_cli.verify.cite import Citations


def from_table(context: Context, found: Found) -> Candidate | None:
    """The generator writes a query only for a spreadsheet. It can read a manual's table as a passage."""
    view, question, options = context.view, found.question, context.options
    if found.is_overview:
        return None
    allowed, is_sheet = (
        question.focus.among(allowed_documents(view.catalog, options)),
        is_spreadsheet(found.nearest[0].path),
    )
    write_sql = is_sheet and context.profile == "full"
    result = compute(question.text, view, context.models, found.further, allowed=allowed, write_sql=write_sql)
    if isinstance(result, Unplaced):
        # A report is of one company and year. A spreadsheet's dates are figures, and name no month.
        doubt = (not is_sheet and found.mismatch) or result.reason
        is_off_subject = found.seems_off_subject and (result.may_be_prose or result.is_unrelated)
        return None if is_off_subject else Candidate(evidence=[best_of(found.passages[0])], doubt=doubt)
    if result is None or (result.is_lookup and options.needs_logits):
        return None
    citations = Citations()
    claim = Claim(result.value if options.short else result.sentence, citations.add(result.cited), "supported")
    computed = Computation(result.working, result.sql, result.rows)
    return Candidate([claim], citations, result.cited, notes=list(result.notes), computed=computed)


def goes_first(context: Context, table: Candidate, found: Found) -> bool:
    """It does, unless a sentence plainly answers: "the rent" is the lease's, and no sum of payments."""
    if not table.claims:  # Its reason is given only where rows came first.
        return best_of(found.passages[0]).block.kind == "row"
    reader = context.models.reader()
    for units in found.passages[:READ]:
        if all(unit.block.kind != "row" for unit in units) and reader.knows(text := text_of(units)):
            return reader.relevance(found.question.text, text) <= SURE
    return True


def beside_table(
    context: Context, table: Candidate | None, found: Found, way: Callable[[Context, Found], Candidate]
) -> Candidate | None:
    """The passages' candidate. Where the question needs a whole table, a few of its rows must not answer it."""
    if not table or (context.options.always and not table.claims):
        return way(context, found)
    prose = [units for units in found.passages if not is_spreadsheet(units[0].passage.path)]
    candidate = way(context, replace(found, passages=prose)) if prose else None
    if candidate and context.profile == "small" and any(unit.block.kind == "row" for unit in candidate.evidence):
        return None
    return candidate
