"""The candidate that a table gives. Its claim is supported by its query and its rows."""

from collections.abc import Callable
from dataclasses import replace

from rag_cli.answer.candidate import Candidate, Context
from rag_cli.answer.gather import Found, best_of
from rag_cli.answer.read import READ, SURE, text_of
from rag_cli.errors import RagError
from rag_cli.formats.registry import is_spreadsheet
from rag_cli.records import Claim, Computation, TableReading
from rag_cli.search.scope import allowed_documents
from rag_cli.tables.compute import compute
from rag_cli.verify.cite import Citations


def from_table(context: Context, found: Found) -> Candidate | None:
    view, question, options = context.view, found.question, context.options
    if found.is_overview:
        return None
    allowed, write_sql = question.focus.among(allowed_documents(view.catalog, options)), context.profile == "full"
    worked = compute(question.text, view, context.models, found.further, allowed=allowed, write_sql=write_sql)
    results = worked.found if worked else ()
    readings = tuple(TableReading(result.working, result.sql, result.value) for result in results)
    if options.reading and options.reading > len(readings):
        raise RagError(f"There is no reading {options.reading}: this question has {len(readings) or 'none'}.")
    if worked and worked.doubt and not options.reading:
        # A report is of one company and year. A spreadsheet's dates are figures, and name no month.
        doubt = (not is_spreadsheet(found.nearest[0].path) and found.mismatch) or worked.doubt
        is_off_subject = found.seems_off_subject and worked.is_unrelated
        return (
            None if is_off_subject else Candidate(evidence=[best_of(found.passages[0])], doubt=doubt, readings=readings)
        )
    if not results or ((result := results[(options.reading or 1) - 1]).is_lookup and options.needs_logits):
        return None
    citations = Citations()
    claim = Claim(result.value if options.short else result.sentence, citations.add(result.cited), "supported")
    computed = Computation(result.working, result.sql, result.rows)
    return Candidate([claim], citations, result.cited, notes=list(result.notes), computed=computed, readings=readings)


def goes_first(context: Context, table: Candidate, found: Found) -> bool:
    """It does, unless a sentence plainly answers: "the rent" is the lease's, and no sum of payments."""
    if not table.claims:  # Its reason is given only where rows came first.
        return best_of(found.passages[0]).block.kind == "row"
    reader = context.models.reader()
    for units in found.passages[: 0 if context.options.reading else READ]:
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
